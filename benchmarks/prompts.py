"""What verifying one easy sample sends, and how much of a run's prompt text a prefix cache could serve.

    python -m benchmarks.prompts

The teacher is simulated; the prompts and schemas are the real ones.
"""

import json
import tempfile
from pathlib import Path

from rapidfuzz.distance import Prefix

from tests.runs import run_stages
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import write_seeds

_IMAGE_TOKENS = 640 * 480 // 28**2  # a usual chart, as Qwen2.5-VL counts it
_CHARACTERS_A_TOKEN = 4


def requests_of(job: str, count: int) -> list:
    with tempfile.TemporaryDirectory() as scratch:
        seeds, tables = write_seeds(Path(scratch), count, evolved=job == "verify")
        with Server(Teacher(tables)) as server:
            run_stages(job, seeds, Path(scratch, "out"), numbers_only(), **server.flags)
    return server.asked


def prompt_of(asked) -> str:
    """The prompt in the order that the model reads it, each image standing as a run of its token count."""
    images = "".join(f"{hash(image):x}".ljust(_IMAGE_TOKENS * _CHARACTERS_A_TOKEN) for image in asked.images)
    return asked.body["messages"][0]["content"] + images + asked.text


def main() -> None:
    easy = requests_of("verify", 1)
    characters = sum(len(each.body["messages"][0]["content"] + each.text + json.dumps(each.format)) for each in easy)
    images = sum(len(each.images) for each in easy)
    print(f"One easy sample: {len(easy)} calls, {images} images, {characters:,} prompt characters with schemas")

    prompts = [prompt_of(each) for each in requests_of("run", 20)]
    served = sum(
        max((Prefix.similarity(text, earlier) for earlier in prompts[:index]), default=0)
        for index, text in enumerate(prompts)
    )
    print(f"A prefix cache that forgets nothing serves {served / sum(map(len, prompts)):.0%} of a run's prompts")


if __name__ == "__main__":
    main()
