"""The three-call workload on distilabel, in the environment of distilabel.txt.

    PYTHON -P on_distilabel.py FOLDER URL SLOTS

Each call is a step of one pipeline.
"""

import base64
import json
import os
import sys
from pathlib import Path

os.environ.update(
    HF_HOME=f"{sys.argv[1]}/huggingface",
    HF_HUB_OFFLINE="1",  # or `datasets` reports each load of the results to the hub
    HF_HUB_DISABLE_TELEMETRY="1",
    DISTILABEL_LOG_LEVEL="WARNING",  # by default it renders a line for each request
)

import openai.resources.chat  # noqa: F401 (each forked worker would otherwise import it anew)
from distilabel.models import OpenAILLM
from distilabel.pipeline import Pipeline
from distilabel.steps import LoadDataFromDicts
from distilabel.steps.tasks import Task


# TextGenerationWithImage wants the image itself in the row, and rows are copied between processes and cached at
# every step. This task takes a path.
class Call(Task):
    @property
    def inputs(self):
        return ["image", "text"]

    @property
    def outputs(self):
        return ["text"]

    def format_input(self, input):
        url = "data:image/png;base64," + base64.b64encode(Path(input["image"]).read_bytes()).decode()
        parts = [{"type": "text", "text": input["text"]}, {"type": "image_url", "image_url": {"url": url}}]
        return [{"role": "user", "content": parts}]

    def format_output(self, output, input=None):
        return {"text": output}


def main(folder: Path, url: str, slots: int) -> None:
    seeds = map(json.loads, (folder / "seeds.jsonl").read_text().splitlines())
    rows = [{"image": str(folder / seed["image"]), "text": seed["question"]} for seed in seeds]
    with Pipeline(name="workload", cache_dir=folder / "distilabel") as pipeline:
        step = LoadDataFromDicts(name="seeds", data=rows, batch_size=slots)
        for call in range(3):
            step = step >> Call(
                name=f"call{call + 1}",
                # A call that runs out of retries (6 by default) loses its whole batch.
                llm=OpenAILLM(model="simulated", base_url=url, api_key="none", max_retries=10),
                # There is no limit across steps. Each sends a batch at once and waits for its slowest call, so up to
                # 3 x SLOTS can be in flight, which favours it. Smaller batches, with or without replicas, were slower.
                input_batch_size=slots,
                add_raw_input=False,  # it would put the image back in the row
            )
    pipeline.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2], int(sys.argv[3]))
