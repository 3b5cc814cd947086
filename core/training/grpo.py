"""What GRPO needs of ours: prompts, and each row's own checker as the reward."""

from typing import Any

from verimill.answers import reward
from verimill.export.examples import said
from verimill.training.models import pictures


def checker_reward(completions: list[list[dict[str, str]]], checker: list[str], **_: Any) -> list[float | None]:
    return [float(reward(reply[-1]["content"], spec)) for reply, spec in zip(completions, checker, strict=True)]


def prompts(rows: Any, *, vision: bool) -> Any:
    """Rows with a middling pass rate come twice an epoch, as their rollouts differ the most."""

    def decode(batch: dict[str, Any]) -> dict[str, Any]:
        examples = [examples[0] for examples in batch["examples"]]
        images = {"images": [pictures(example["images"]) for example in examples]} if vision else {}
        return {"prompt": [said("user", each["prompt"]) for each in examples], "checker": batch["checker"], **images}

    again = [number for number, middling in enumerate(rows.data["middling"].to_pylist()) if middling]
    return rows.select([*range(len(rows)), *again], keep_in_memory=True).with_transform(decode)
