import io
import json

from PIL import Image

from verimill.schemas.seeds import SeedOptions
from verimill.seeds.read import read_seeds


def encoded(image, kind="PNG", **settings):
    buffer = io.BytesIO()
    image.save(buffer, kind, **settings)
    return buffer.getvalue()


PNG = encoded(Image.new("RGB", (32, 32), "teal"))


def write(folder, files):
    """Makes files from {path: content}. None is an image; a list in a .jsonl file is its rows."""
    for name, content in files.items():
        if content is None:
            content = PNG
        elif isinstance(content, list) and name.endswith(".jsonl"):
            content = "".join(json.dumps(row) + "\n" for row in content)
        elif not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / next(iter(files))


def read(source, **options):
    return list(read_seeds(str(source), SeedOptions(**options)))


def seen(source, root, **options):
    """(question, answer, choices, images) for each row, with paths relative to `root`."""
    rows = read(source, **options)
    assert [row.problem for row in rows if row.problem] == []
    return [
        (
            row.question,
            row.answer,
            row.choices,
            [image.removeprefix(f"{root}/") if isinstance(image, str) else image for image in row.images],
        )
        for row in rows
    ]
