"""What verifying one easy sample sends.

    python -m benchmarks.prompts

The teacher is simulated; the prompts and schemas are the real ones.
"""

import json
import tempfile
from pathlib import Path

from tests.runs import run_stages
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher
from tests.simulated.world import write_seeds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seeds, tables = write_seeds(Path(scratch), 1, evolved=True)
        with Server(Teacher(tables)) as server:
            run_stages("verify", seeds, Path(scratch, "out"), **server.flags)
    easy = server.asked
    characters = sum(len(each.body["messages"][0]["content"] + each.text + json.dumps(each.format)) for each in easy)
    images = sum(len(each.images) for each in easy)
    print(f"One easy sample: {len(easy)} calls, {images} images, {characters:,} prompt characters with schemas")


if __name__ == "__main__":
    main()
