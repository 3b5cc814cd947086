"""The workload on Curator. It runs in an environment of its own: `python throttling_curator.py FOLDER URL`."""

import json
import os
import sys
from pathlib import Path

import litellm
from bespokelabs import curator
from datasets import Dataset


class Step(curator.LLM):
    def prompt(self, row):
        return row["question"], curator.types.Image(url=row["image"])

    def parse(self, row, response):
        return {"image": row["image"], "question": response}


def main(folder: Path, url: str) -> None:
    # The copy that litellm ships, so that nothing is downloaded.
    os.environ["TIKTOKEN_CACHE_DIR"] = str(Path(litellm.__file__).parent / "litellm_core_utils/tokenizers")
    seeds = map(json.loads, (folder / "seeds.jsonl").read_text().splitlines())
    rows = Dataset.from_list([{"image": str(folder / seed["image"]), "question": seed["question"]} for seed in seeds])
    limits = {"max_concurrent_requests": 64, "max_requests_per_minute": 10**7, "max_tokens_per_minute": 10**11}
    backend = {"base_url": url, "api_key": "none", **limits}
    for _ in range(3):
        rows = Step(model_name="gpt-4o-mini", backend="openai", backend_params=backend)(rows).dataset


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
