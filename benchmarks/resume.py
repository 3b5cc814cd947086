"""How long a rerun takes to open its journal, which it must before its first call.

    python -m benchmarks.resume [REPLIES ...]

The journal is synthetic, with replies of the usual length.
"""

import random
import sys
import tempfile
import time

from verimill.schemas.base import digest
from verimill.schemas.calls import Entry, Reply, Usage
from verimill.store.folder import Folder
from verimill.store.journal import Journal, append_entries

_SEGMENT = 2000  # replies
_CHARACTERS = 700


def main() -> None:
    rng, usage = random.Random(0), Usage(calls=1, prompt_tokens=900, completion_tokens=200)
    print("| Replies | Seconds | CPU-s | Microseconds to find a reply |\n| --- | --- | --- | --- |")
    for count in map(int, sys.argv[1:] or (150_000, 1_500_000)):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Folder(scratch)
            for start in range(0, count, _SEGMENT):
                reply = Reply(text=rng.randbytes(_CHARACTERS // 2).hex(), usage=usage)
                keys = map(digest, range(start, min(count, start + _SEGMENT)))
                append_entries(folder, [Entry(key=key, role="solver1", model="m", reply=reply) for key in keys])
            started, cpu = time.monotonic(), time.process_time()
            journal = Journal(folder)
            opened, cpu = time.monotonic(), time.process_time() - cpu
            assert all(journal.get(digest(rng.randrange(count))) for _ in range(10_000))
            finding = (time.monotonic() - opened) * 100
            print(f"| {count:,} | {opened - started:.1f} | {cpu:.1f} | {finding:.0f} |", flush=True)


if __name__ == "__main__":
    main()
