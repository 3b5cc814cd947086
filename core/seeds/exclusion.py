"""Find seeds that repeat an evaluation set."""

from verimill.seeds.images import load_image, normalise
from verimill.seeds.read import read_seeds


class Exclusions:
    def __init__(self, sources: list[str]) -> None:
        self._images = {
            normalise(load_image(image)).name: f"{row.source} {row.place}"
            for source in sources
            for row in read_seeds(source)
            for image in row.images
        }

    def match(self, question: str, images: list[bytes]) -> str | None:
        return next(filter(None, (self._images.get(normalise(raw).name) for raw in images)), None)
