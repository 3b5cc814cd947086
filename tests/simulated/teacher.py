"""What the simulated teacher says. Each method answers the reply shape of its name."""

import base64
import random
import re
from dataclasses import dataclass, field
from functools import cached_property

from tests.simulated.world import evolved_question, names_in, program_for
from verimill.tasks.operators import load_catalogue


def numbers_only():
    """Settings that ask for the one kind of answer that this teacher writes."""
    weights = {f"contract.{name}": 0 for name in load_catalogue().contracts if name != "number"}
    return {"evolve": {"weights": weights}}


class Asked:
    """A chat request, taken apart."""

    def __init__(self, body):
        self.body = body
        content = body["messages"][-1]["content"]
        self.parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
        self.text = self.parts[-1]["text"]
        self.format = body.get("response_format", {}).get("json_schema", {"name": "Prose"})
        self.shape = self.format["name"]
        self.question = self.text.partition("\n")[0]
        self.rng = random.Random(body.get("seed"))

    @cached_property
    def images(self):
        return [base64.b64decode(part["image_url"]["url"].partition(",")[2]) for part in self.parts[:-1]]


@dataclass
class Teacher:
    tables: dict = field(default_factory=dict)  # by seed id
    misread: float = 0  # of one branch by itself
    shared_misread: float = 0  # of every branch and the refuter alike
    slip: float = 0  # an answer that its own program does not give
    refuter_slip: float = 0

    def __call__(self, asked):
        return getattr(self, asked.shape)(asked)

    def table(self, asked):
        if not hasattr(self, "_by_png") or len(self._by_png) != len(self.tables):
            self._by_png = {table.png: table for table in self.tables.values()}
        return self._by_png[asked.images[0]]

    def Ready(self, asked):
        return {"ready": True}

    def Tag(self, asked):
        return {"sketch": "Stock by tree.", "routes": ["table"], "confidence": 0.9}

    def Candidates(self, asked):
        scores = {"image_dependence": 5, "lift": 4, "answerability": 5, "verifiability": 5, "text_only_risk": 1}
        count = len(re.findall(r"^\d+\. ", asked.text, re.MULTILINE))  # one for each operator
        return {"candidates": [{"operator": number + 1, **self.Wording(asked), **scores} for number in range(count)]}

    def Wording(self, asked):
        names = asked.rng.sample(list(self.table(asked).values), 3)
        return {"plan": "three cells", "question": evolved_question(*names), "choices": []}

    def Reviews(self, asked):
        fine = {"problem": "", "grounded": True, "consistent": True, "one_answer": True}
        listed = re.findall(r"^(\d+)\. (.*)", asked.text, re.MULTILINE)
        reviews = [
            {"number": int(number), **fine, "facts": len(names_in(text)), "steps": len(names_in(text)) - 1}
            for number, text in listed
        ]
        return {"seed_facts": 1, "seed_steps": 0, "reviews": reviews}

    def Probe(self, asked):
        return {"missing": "the stocks", "answer": "cannot tell"}

    def Solved(self, asked):
        facts, answer = self.read(asked, self.misread)
        answer += asked.rng.randint(1, 9) * (asked.rng.random() < self.slip)
        program = program_for(names_in(asked.question))
        reasoning = "The table gives " + ", ".join(f"{fact['label']} {fact['value']}" for fact in facts) + "."
        return {"facts": facts, "reasoning": reasoning, "program": program, "answer": str(answer)}

    def DerivedOrLooking(self, asked):
        return {"looks": [], **self.Derived(asked)}

    def Derived(self, asked):
        facts, answer = self.read(asked, 0)
        answer += asked.rng.randint(1, 9) * (asked.rng.random() < self.refuter_slip)
        assertion = program_for(names_in(asked.question)).replace("=", "==")
        return {"facts": facts, "reasoning": "Counted again.", "assertions": [assertion], "answer": str(answer)}

    def Objection(self, asked):
        return {"objection": "I added up again.", "withdrawn": self.Ruling(asked)["verdict"] == "keep"}

    def Ruling(self, asked):
        truth = self.table(asked).truth(asked.question)
        right = re.search(r"The solvers' answer: (.*)", asked.text)[1] == truth
        return {"rationale": "See the table.", "verdict": "keep" if right else "revise", "answer": truth}

    def Reading(self, asked):
        return {"code": "", "values": []}  # it knows tables only as drawn, so another view confirms nothing

    def read(self, asked, misread):
        values, names = dict(self.table(asked).values), names_in(asked.question)
        if random.Random(asked.question).random() < self.shared_misread:
            values[names[0]] += 10
        elif asked.rng.random() < misread:
            values[names[0]] += asked.rng.randint(1, 9)
        read = [values[name] for name in names]
        return [fact(name.lower(), name, value) for name, value in zip(names, read, strict=True)], sum(read[:2]) - sum(
            read[2:]
        )


def fact(name, label, value, source="image", kind="number"):
    return {"name": name, "source": source, "kind": kind, "label": label, "value": str(value)}


def nonsense(asked):
    """Any reply that fits the schema."""
    rng = asked.rng

    def fill(schema):
        if "anyOf" in schema:
            return fill(rng.choice(schema["anyOf"]))
        if "enum" in schema:
            return rng.choice(schema["enum"])
        return {
            "object": lambda: {name: fill(inner) for name, inner in schema["properties"].items()},
            "array": lambda: [fill(schema["items"]) for _ in range(rng.randint(0, 3))],
            "string": lambda: rng.choice(["", "7", "blue", "answer = 7", "x", "{{ 7*7 }}", "\x1b[2J", "A", "é" * 300]),
            "integer": lambda: rng.choice([-1, 0, 1, 1, 2, 7, 10**12]),
            "number": lambda: rng.uniform(-1, 2),
            "boolean": lambda: rng.random() < 0.8,
            "null": lambda: None,
        }[schema["type"]]()

    return fill(asked.format["schema"])
