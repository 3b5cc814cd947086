"""The assertion contract: any value that a stored program approves.

The program sees the stated value as `candidate`, and approves it by setting `answer` to True.
"""

from verimill.answers.mentions import finder_for
from verimill.answers.parse import read
from verimill.answers.prose import Judge
from verimill.answers.values import Group, Label, Quantity, Value, core


def _as_data(value: Value, example: Value) -> object:
    """`value` for a program, or None if it is not the same kind of thing as the spec's own answer."""
    value, example = core(value), core(example)
    if isinstance(value, Group) and isinstance(example, Group) and value.marks != "or" and example.items:
        examples = example.items if len(example.items) == len(value.items) else example.items[:1] * len(value.items)
        items = [_as_data(item, other) for item, other in zip(value.items, examples, strict=True)]
        return None if None in items else items
    if isinstance(value, Quantity) and isinstance(example, Quantity):
        if value.unit and example.unit and value.unit != example.unit:
            return None
        return value.number.value if value.number.exact else float(round(value.number.value, 30))
    if isinstance(value, Label) and isinstance(example, Label):
        return value.text or None
    return value if isinstance(value, bool) and isinstance(example, bool) else None


def assertion_judge(program: str, example: Value) -> Judge:
    from verimill.sandbox import ProgramError, run_program

    def approves(text: str) -> bool:
        try:
            candidate = _as_data(read(text), example)
            return candidate is not None and run_program(program, {"candidate": candidate}) is True
        except (ProgramError, OverflowError):
            return False

    return Judge(approves, finder_for(example), words=0)
