"""An image is stored in images/ and in the training rows. A journal or trace that held it would dwarf the rest."""

import base64
import json

from tests.runs import rows, run_stages, write_jsonl
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import draw_table


class Reversing(Teacher):
    def Backward(self, asked):
        return {"reasoning": "It is covered.", "answer": "0", "only_answer": False}


def holds(stored, image):
    """Whether a piece of the image is there: raw, as Python prints it, in hex or in base64 at any offset."""
    piece = image[len(image) // 2 :][:32]
    spelled = [piece, repr(piece)[2:-1].encode(), piece.hex().encode()]
    spelled += [
        encode(piece[at : at + 30]) for at in range(3) for encode in (base64.b64encode, base64.urlsafe_b64encode)
    ]
    return any(each in stored for each in spelled)


def test_no_image_is_in_the_journal_or_the_traces(tmp_path):
    table, out = draw_table(1), tmp_path / "out"
    embedded = f"data:image/png;base64,{base64.b64encode(table.png).decode()}"
    seed = {"question": f"What is the stock of {next(iter(table.values))}?", "image": embedded}
    config = {"evolve": numbers_only()["evolve"] | {"reverse": True}}
    with Server(Reversing({"seed": table})) as server:
        run_stages("run", write_jsonl(tmp_path / "s.jsonl", [seed]), out, config, **server.flags)
    sent = {image for asked in server.asked for image in asked.images}
    assert table.png in sent and len(sent) > 1  # the covered views too

    stored = {name: repr(rows(out, name)).encode() for name in ("traces", "outcomes", "seeds")}
    stored["journal"] = b"".join(file.read_bytes() for file in (out / "journal").iterdir())
    assert b"It is covered." in stored["journal"] and b"It is covered." in stored["traces"]
    assert [name for name, data in stored.items() if any(holds(data, image) for image in sent)] == []

    # The search does find an image where there is one.
    assert holds(rows(out, "sft")[0]["images"][0]["bytes"], table.png)
    assert holds(json.dumps(server.asked[-1].body).encode(), server.asked[-1].images[0])
