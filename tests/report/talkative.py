"""A simulated teacher whose token counts vary, by image and by call, as a thinking model's do."""

import math
import random

from tests.simulated.server import completion

_USUAL = {"Tag": 150, "Candidates": 1400, "Reviews": 700, "Probe": 200}  # reply tokens; other shapes take 900


def talkative(teacher):
    def reply(asked):
        image = random.Random(asked.images[0] if asked.images else b"")
        pixels, hardness = image.lognormvariate(math.log(800), 0.6), image.lognormvariate(0, 0.6)
        effort = random.Random(asked.text + str(asked.body.get("seed"))).lognormvariate(0, 0.6)
        usage = {
            "prompt_tokens": len(asked.text) // 4 + round(pixels) * len(asked.images),
            "completion_tokens": min(8000, round(_USUAL.get(asked.shape, 900) * hardness * effort)),
        }
        return completion(teacher(asked)) | {"usage": usage}

    return reply
