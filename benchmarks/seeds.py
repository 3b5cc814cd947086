"""Reading seeds, normalising images, and the duplicate and exclusion checks.

python -m benchmarks.seeds read
python -m benchmarks.seeds scale [--rows 10000 100000]
python -m benchmarks.seeds images FOLDER     # any seed source with images
python -m benchmarks.seeds matches FOLDER
"""

import argparse
import csv
import io
import json
import random
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, islice
from multiprocessing import get_context
from pathlib import Path

import psutil
from PIL import Image, ImageDraw, ImageFont

from verimill.seeds.exclusion import Exclusions
from verimill.seeds.images import load_image, normalise, pixels
from verimill.seeds.read import read_seeds
from verimill.seeds.similar import near_duplicate


def _encoded(image: Image.Image, kind: str = "PNG", **settings: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **({"compress_level": 1} | settings))
    return buffer.getvalue()


def _scaled(image: Image.Image, factor: float, method: Image.Resampling) -> Image.Image:
    return image.resize((round(image.width * factor), round(image.height * factor)), method)


COPIES: dict[str, Callable[[Image.Image], bytes]] = {
    "JPEG, quality 50": lambda image: _encoded(image, "JPEG", quality=50),
    "half size": lambda image: _encoded(_scaled(image, 0.5, Image.Resampling.LANCZOS)),
    "70%, JPEG": lambda image: _encoded(_scaled(image, 0.7, Image.Resampling.BILINEAR), "JPEG"),
    "70%, nearest": lambda image: _encoded(_scaled(image, 0.7, Image.Resampling.NEAREST)),
    "150%": lambda image: _encoded(_scaled(image, 1.5, Image.Resampling.BICUBIC)),
    "336 x 336, WebP": lambda image: _encoded(image.resize((336, 336)), "WEBP", method=0),
}


def _question(number: int) -> str:
    town = "".join(random.Random(number).choices("bdgklmnprt", k=7))
    return f"By how much did barley exports from {town} exceed those from Peru in {1900 + number % 120}?"


def _read_all(path: Path) -> tuple[int, float, float]:
    process, peak, count, start = psutil.Process(), 0, 0, time.process_time()
    for count, row in enumerate(read_seeds(str(path)), 1):
        assert not row.problem, row.problem
        if count % 10_000 == 0:
            peak = max(peak, process.memory_info().rss)
    return count, time.process_time() - start, peak / 2**20


def read(folder: Path, sizes: list[int]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    (folder / "a.png").write_bytes(_encoded(Image.new("RGB", (32, 32))))
    question = _question(0)

    def rows(size: int) -> Iterator[dict[str, str]]:
        return ({"id": f"s{n}", "question": f"{question} {n}", "answer": str(n), "image": "a.png"} for n in range(size))

    for size in sizes:
        with (folder / "s.jsonl").open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows(size))
        with (folder / "s.json").open("w") as file, (folder / "s.jsonl").open() as source:
            file.write('{"data": [' + next(source))
            file.writelines("," + line for line in source)
            file.write("]}")
        with (folder / "s.csv").open("w", newline="") as file:
            csv.writer(file).writerow(next(rows(1)))
            csv.writer(file).writerows(row.values() for row in rows(size))
        pq.write_table(pa.Table.from_pylist(list(rows(size))), folder / "s.parquet")
        for path in sorted(folder.glob("s.*")):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                count, seconds, memory = fresh.submit(_read_all, path).result()
            print(f"{path.suffix:9}{count:>10,} rows {count / seconds:>8,.0f} rows/CPU-s {memory:>5.0f} MiB")


def _template_chart(number: int) -> Image.Image:
    """Small charts from one template: the hard case for an index."""
    image, rng = Image.new("RGB", (128, 96), "white"), random.Random(number)
    draw = ImageDraw.Draw(image)
    for bar in range(6):
        draw.rectangle((8 + 20 * bar, rng.randrange(8, 80), 22 + 20 * bar, 90), "steelblue")
    return image


def scale(folder: Path, sizes: list[int]) -> None:
    for size in sizes:
        with (folder / "benchmark.jsonl").open("w") as file:
            for n in range(size):
                if not (folder / f"{n}.png").exists():
                    (folder / f"{n}.png").write_bytes(_encoded(_template_chart(n)))
                file.write(json.dumps({"question": _question(n), "image": f"{n}.png"}) + "\n")
        start = time.process_time()
        exclusions = Exclusions([str(folder / "benchmark.jsonl")])
        indexing = (time.process_time() - start) / size
        copies = [_encoded(_template_chart(n), "JPEG") for n in range(0, size, size // 500)]
        others = [_encoded(_template_chart(size + n)) for n in range(500)]
        start = time.process_time()
        found = [bool(exclusions.match(_question(size + n), [raw])) for n, raw in enumerate(copies + others)]
        matching = (time.process_time() - start) / len(found)
        start = time.process_time()
        for group in range(0, size, 10):  # duplicates are sought only among the questions on one image
            for a, b in combinations(map(_question, range(group, group + 10)), 2):
                near_duplicate(a, b)
        comparing = (time.process_time() - start) / size
        print(
            f"{size:,} rows, CPU-ms a row: index {indexing * 1e3:.2f}, match {matching * 1e3:.2f}, "
            f"duplicates {comparing * 1e3:.2f}; copies found {sum(found[:500])}/500, others {sum(found[500:])}/500"
        )


def _distinct_images(source: str) -> list[bytes]:
    refs = dict.fromkeys(image for row in read_seeds(source) for image in row.images)
    return list(dict.fromkeys(map(load_image, refs)))


def images(source: str) -> None:
    seconds, sizes = defaultdict(list), Counter[str]()
    for raw in _distinct_images(source):
        start = time.process_time()
        data = normalise(raw).data
        seconds["passed through" if data is raw else "encoded"].append(time.process_time() - start)
        sizes.update(before=len(raw), after=len(data))
    for kind, times in seconds.items():
        print(f"{kind}: {len(times)} images, {sum(times) / len(times) * 1e3:.1f} CPU-ms each")
    print(f"size: {sizes['after'] / sizes['before']:.2f} of the input")


def _numbered(image: Image.Image, number: str) -> Image.Image:
    image, (x, y) = image.copy(), (image.width // 2, image.height // 2)
    draw = ImageDraw.Draw(image)
    draw.rectangle((x, y, x + 24, y + 18), "white")
    draw.text((x + 2, y), number, "black", ImageFont.load_default(13))
    return image


def _index_of(folder: Path, originals: list[bytes]) -> Exclusions:
    folder.mkdir()
    for number, raw in enumerate(originals):
        (folder / f"{number}.png").write_bytes(raw)
    return Exclusions([str(folder)])


def matches(source: str, folder: Path) -> None:
    """Half of the images are the benchmark. Its copies should match, and the other half should not."""
    every = list({normalise(raw).name: raw for raw in _distinct_images(source)}.values())
    inside, outside = every[::2], every[1::2]
    exclusions = _index_of(folder / "half", inside)
    for name, copy in COPIES.items():
        found = sum(bool(exclusions.match("", [copy(pixels(raw))])) for raw in inside)
        print(f"{name}: {found}/{len(inside)} copies found")
    print(f"other images: {sum(bool(exclusions.match('', [raw])) for raw in outside)}/{len(outside)} match")
    edited = _index_of(folder / "edited", [_encoded(_numbered(pixels(raw), "35")) for raw in inside])
    found = sum(bool(edited.match("", [_encoded(_numbered(pixels(raw), "36"))])) for raw in inside)
    print(f"one digit changed: {found}/{len(inside)} match")
    groups = defaultdict(set)
    for row in read_seeds(source):
        groups[row.source].add(row.question)
    pairs = [pair for questions in groups.values() for pair in combinations(sorted(questions), 2)]
    same = [pair for pair in pairs if near_duplicate(*pair)]
    print(f"{len(same)} of {len(pairs):,} pairs of differently typed questions are near duplicates")
    print(*islice(same, 20), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["read", "scale", "images", "matches"])
    parser.add_argument("source", nargs="?")
    parser.add_argument("--rows", type=int, nargs="+")
    arguments = parser.parse_args()
    if arguments.what in ("images", "matches") and not arguments.source:
        parser.error(f"{arguments.what} needs a seed source")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "read":
            read(Path(scratch), arguments.rows or [100_000, 1_000_000])
        elif arguments.what == "scale":
            scale(Path(scratch), arguments.rows or [10_000, 100_000])
        elif arguments.what == "images":
            images(arguments.source)
        else:
            matches(arguments.source, Path(scratch))


if __name__ == "__main__":
    main()
