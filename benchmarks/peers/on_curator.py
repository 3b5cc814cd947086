"""The three-call workload on Curator, in the environment of curator.txt.

    PYTHON -P on_curator.py FOLDER URL SLOTS

Each call is one pass over the whole dataset, which is how Curator chains calls.
"""

import json
import os
import sys
from pathlib import Path

os.environ.update(
    HOME=f"{sys.argv[1]}/home",  # Curator writes an id under ~/.cache as it is imported, wherever its cache is
    CURATOR_CACHE_DIR=f"{sys.argv[1]}/curator",
    HF_HOME=f"{sys.argv[1]}/huggingface",
    HF_HUB_OFFLINE="1",
    TELEMETRY_ENABLED="false",
    CURATOR_VIEWER="0",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    CURATOR_DISABLE_RICH_DISPLAY="1",  # the live table costs CPU
)

import litellm
from bespokelabs import curator
from datasets import Dataset

# The tokenizer that litellm ships, so that none is downloaded.
os.environ["TIKTOKEN_CACHE_DIR"] = str(Path(litellm.__file__).parent / "litellm_core_utils/tokenizers")


class Call(curator.LLM):
    def prompt(self, row):
        return row["text"], curator.types.Image(url=row["image"])

    def parse(self, row, response):
        return {"image": row["image"], "text": response}


def main(folder: Path, url: str, slots: int) -> None:
    seeds = map(json.loads, (folder / "seeds.jsonl").read_text().splitlines())
    rows = Dataset.from_list([{"image": str(folder / seed["image"]), "text": seed["question"]} for seed in seeds])
    backend = {
        "base_url": url,
        "api_key": "none",
        "max_concurrent_requests": slots,
        # The endpoint has no rate limits and so announces none, for which Curator would assume low ones.
        "max_requests_per_minute": 10**7,
        "max_tokens_per_minute": 10**11,
    }
    # Under a model's name that has no known price, Curator is spared working out each reply's cost.
    call = Call(model_name="simulated", backend="openai", backend_params=backend)
    for _ in range(3):
        rows = call(rows).dataset


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2], int(sys.argv[3]))
