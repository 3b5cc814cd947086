"""The three-call workload on NeMo Data Designer, in the environment of data-designer.txt.

    PYTHON -P on_data_designer.py FOLDER URL SLOTS [throttled]

`throttled` tunes its limiter for an endpoint that refuses requests at random.
"""

import json
import os
import sys
from pathlib import Path

os.environ.update(
    DATA_DESIGNER_HOME=f"{sys.argv[1]}/home",
    HF_HUB_OFFLINE="1",
    NEMO_TELEMETRY_ENABLED="false",
)

import data_designer.config as dd
import pandas as pd
import tiktoken
from data_designer.interface import DataDesigner

# Its closing statistics count tokens with a vocabulary that tiktoken would download. Counting bytes is only quicker.
tiktoken.registry.ENCODINGS["cl100k_base"] = tiktoken.Encoding(
    "bytes", pat_str=r"[\s\S]", mergeable_ranks={bytes([byte]): byte for byte in range(256)}, special_tokens={}
)


def main(folder: Path, url: str, slots: int, throttled: bool) -> None:
    seeds = map(json.loads, (folder / "seeds.jsonl").read_text().splitlines())
    # Rows hold an image's path, which keeps its bytes out of the tables and checkpoints.
    rows = pd.DataFrame([{"image": str(folder / seed["image"]), "text0": seed["question"]} for seed in seeds])
    model = dd.ModelConfig(
        alias="teacher",
        model="simulated",
        provider="local",
        inference_parameters=dd.ChatCompletionInferenceParams(max_parallel_requests=slots),
        skip_health_check=True,  # the endpoint would count it as a call, and might refuse it
    )
    config = dd.DataDesignerConfigBuilder(model_configs=[model])
    config.with_seed_dataset(dd.DataFrameSeedSource(df=rows))
    image = dd.ImageContext(column_name="image", image_format=dd.ImageFormat.PNG)  # saves decoding it to find out
    for call in range(3):
        config.add_column(
            dd.LLMTextColumnConfig(
                name=f"text{call + 1}",
                prompt="{{ text" + str(call) + " }}",
                model_alias="teacher",
                multi_modal_context=[image],
            )
        )
    # Random refusals say nothing of capacity, and by default they drive the limit down to one request. This gives up
    # one slot at a refusal and takes all back at the next success.
    limiter = dd.RequestAdmissionTuningConfig(
        multiplicative_decrease_factor=0.999, additive_increase_step=slots, successes_until_increase=1
    )
    provider = dd.ModelProvider(name="local", endpoint=url, api_key="none")
    designer = DataDesigner(artifact_path=folder / "data-designer", model_providers=[provider])
    designer.set_run_config(
        dd.RunConfig(
            otel_metrics_port=None,  # no metrics server
            jinja_rendering_engine=dd.JinjaRenderingEngine.NATIVE,  # our own templates need no hardened sandbox
            request_admission=limiter if throttled else None,
        )
    )
    designer.create(config, num_records=len(rows), resume=dd.ResumeMode.IF_POSSIBLE)  # by default it starts afresh


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2], int(sys.argv[3]), sys.argv[4:] == ["throttled"])
