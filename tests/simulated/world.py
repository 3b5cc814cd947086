"""Small tables with known values, and questions about them whose answers can be recomputed from their text."""

import io
import json
import random
import re
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont

NAMES = ["Alder", "Birch", "Cedar", "Hazel", "Larch", "Maple", "Rowan", "Spruce", "Walnut", "Willow", "Poplar", "Aspen"]
_NAME = re.compile("|".join(NAMES))


@dataclass
class Table:
    values: dict
    png: bytes

    def truth(self, question):
        first, *others = names_in(question)
        return str(
            sum(self.values[name] for name in others[:1])
            + self.values[first]
            - sum(self.values[name] for name in others[1:])
        )


def names_in(question):
    return _NAME.findall(question)


def evolved_question(a, b, c):
    return f"Add the stock of {a} and {b}, then take away that of {c}. What is left?"


def program_for(names):
    return "answer = " + " + ".join(names[:2]).lower() + "".join(f" - {name.lower()}" for name in names[2:])


def draw_table(number):
    rng = random.Random(number)
    values = dict(zip(rng.sample(NAMES, 5), rng.sample(range(11, 99), 5), strict=True))
    image = Image.new("RGB", (300, 230), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    for row, cells in enumerate([("Tree", "Stock"), *values.items()]):
        for column, cell in enumerate(cells):
            left, top = 10 + column * 140, 7 + row * 36
            draw.rectangle((left, top, left + 140, top + 36), outline="gray")
            draw.text((left + 14, top + 7), str(cell), fill="black", font=font)
    png = io.BytesIO()
    image.save(png, "PNG")
    return Table(values, png.getvalue())


def write_seeds(folder, count, *, evolved=False):
    """Returns the seed file, and each seed's table by id. With `evolved`, the seeds ask the harder kind of question."""
    folder.mkdir(parents=True, exist_ok=True)
    tables, lines = {}, []
    for number in range(count):
        table = tables[f"seed-{number}"] = draw_table(number)
        (folder / f"{number}.png").write_bytes(table.png)
        names = list(table.values)
        question = evolved_question(*names[:3]) if evolved else f"What is the stock of {names[0]}?"
        row = {"id": f"seed-{number}", "image": f"{number}.png", "question": question, "answer": table.truth(question)}
        lines.append(json.dumps(row) + "\n")
    (folder / "seeds.jsonl").write_text("".join(lines))
    return folder / "seeds.jsonl", tables
