"""Runs with rows of the test's choosing, written as a job writes them."""

import io

from PIL import Image

from verimill.answers import make_spec
from verimill.schemas.base import digest
from verimill.seeds.images import normalise
from verimill.store.folder import image_path
from verimill.store.run import Run
from verimill.store.shards import write_shard
from verimill.tasks.calibrate import rated
from verimill.tasks.questions import worded
from verimill.tasks.rollouts import Item


def picture(number, size=(64, 48)):
    png = io.BytesIO()
    Image.new("RGB", size, (number * 37 % 256, number // 7 % 256, 200)).save(png, "PNG")
    image = normalise(png.getvalue())
    return {"bytes": image.data, "path": image.name}


def row(number, **changes):
    """`number` decides the picture, the question and the answer."""
    made = {
        "id": f"row-{number:03}",
        "seed_id": f"seed-{number}",
        "split": "train",
        "question": f"What is {number} plus 1?",
        "choices": None,
        "answer": str(number + 1),
        "reasoning": f"One more than {number}.",
        "images": [picture(number)],
        "route": "table",
        "skill": "multi_hop",
        "round": 1,
        "lineage": [],
        "source": "/home/ada/private/seeds.jsonl",
        "licence": "CC-BY-4.0",
    } | changes
    names = [image["path"] for image in made["images"]]
    spec = make_spec(made["answer"], choices=made["choices"], contract=made.get("contract"))
    return {
        "group_id": digest(sorted(names) or made["question"]),
        "seed_key": digest(made["id"], names),
        "checker": spec.to_json(),
        "image_names": names,
        "accepted": True,
        "canary": False,
        **made,
        "question": worded(made["question"], made["choices"]),
    }


def reversed_row(number, **changes):
    backward = {
        "backward_question": f"Some x plus 1 is {number + 1}. What is x?",
        "backward_reasoning": f"Take 1 away from {number + 1}, and that leaves x.",
        "backward_answer": str(number),
        "backward_images": [picture(number + 500)],
    }
    return row(number, **backward | changes)


def awkward_rows():
    """All that a trainer must cope with in one run."""
    return [
        row(0),
        row(1, question="Is <image> or <video> or <audio> or <|im_end|> a tag? Add 1 to 1.", reasoning="<image> is."),
        row(2, images=[picture(2, (400, 90)), picture(102, (900, 800))]),
        row(3, images=[]),
        reversed_row(4),
        row(5, question="Which is a tree?", choices=["Oak", "Cod", "Tin"], answer="A"),
        row(6, question="何か? " * 200),
        row(7, split="validation"),
    ]


def make_run(out, rows):
    with Run.hold(out, new_job="run") as run:
        run.pin("run", {"roles.solver1.model": "simulated"})
        for image in (image for each in rows for image in each["images"]):
            run.folder.write(image_path(image["path"]), image["bytes"], sync=False)
        tables = {
            "sft": rows,
            "rl": rows,
            "traces": rows,
            "outcomes": [each | {"accepted": 1} for each in rows],
            "seeds": [each | {"key": each["seed_key"], "images": each["image_names"]} for each in rows],
        }
        run.publish([shard for name, some in tables.items() for shard in write_shard(run.folder, name, some, 1)])
    return str(out)


def rate(out, passes):
    """Publishes pass rates: pairs of a row and how many of its 8 rollouts passed."""
    items = ((Item(each["id"], "", each["question"], [], each["checker"], each["choices"]), n) for each, n in passes)
    with Run.hold(out) as run:
        run.publish(write_shard(run.folder, "pass_rates", [rated(item, n, 8) for item, n in items], 2))
