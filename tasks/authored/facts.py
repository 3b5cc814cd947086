"""Reply tokens are the dearest, so a model is spared those fields of its facts that nothing would read."""

from dataclasses import replace

from verimill.tasks.prompts import Prompt

_IDLE = {0: ("series", "image", "box"), 1: ("image",)}  # by the number of images


def sparing(prompt: Prompt, images: int, *also: str) -> Prompt:
    spared = tuple(dict.fromkeys((*_IDLE.get(images, ()), *also)))
    if not (spared and prompt.layout):
        return prompt
    fixed = f"{prompt.layout.fixed}\nLeave out of each fact: {', '.join(spared)}."
    return Prompt(prompt.text, replace(prompt.layout, fixed=fixed, spared=spared))
