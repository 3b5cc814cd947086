"""Rectangles and small array helpers."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Colour = tuple[int, int, int]
T = TypeVar("T")

cv2.setNumThreads(1)  # work is spread over images, not within one


class Rect(NamedTuple):
    """In pixel edges: a rectangle that holds only the first pixel is (0, 0, 1, 1)."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, rects: Iterable["Rect"]) -> "Rect":
        lefts, tops, rights, bottoms = zip(*rects, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        left, top, right, bottom = (max(0, round(edge)) for edge in self)
        return slice(top, bottom), slice(left, right)

    def flipped(self, flip: bool = True) -> "Rect":
        """With x and y exchanged, so that one piece of code serves both directions."""
        return Rect(self.top, self.left, self.bottom, self.right) if flip else self

    def grown(self, by: float) -> "Rect":
        return Rect(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def holds(self, other: "Rect") -> bool:
        """Whether the other's centre is inside."""
        return self.left <= other.x <= self.right and self.top <= other.y <= self.bottom

    def gap_x(self, other: "Rect") -> float:
        """Negative where the two overlap."""
        return max(self.left, other.left) - min(self.right, other.right)

    def gap_y(self, other: "Rect") -> float:
        return max(self.top, other.top) - min(self.bottom, other.bottom)


def difference(pixels: Array, colour: Colour | Array) -> Array:
    """Each pixel's largest difference from a colour in any channel."""
    red, green, blue = cv2.split(cv2.absdiff(pixels, np.array([*colour, 0], dtype=float)))
    return np.asarray(cv2.max(cv2.max(red, green), blue))


def apart(a: Colour, b: Colour) -> int:
    return max(abs(x - y) for x, y in zip(a, b, strict=True))


def runs(flags: Array) -> list[tuple[int, int]]:
    """Start and end of each stretch of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def components(mask: Array, min_area: int = 1) -> list[tuple[Rect, int]]:
    """The box and pixel count of each connected component."""
    marks = mask.astype(np.uint8)
    left, top, width, height = cv2.boundingRect(marks)  # most masks are nearly empty
    if not width:
        return []
    corner = left - left % 2, top - top % 2  # OpenCV numbers components by blocks of two pixels
    stats = cv2.connectedComponentsWithStats(marks[corner[1] : top + height, corner[0] : left + width])[2][1:]
    stats[:, :2] += corner
    return [(Rect(x, y, x + w, y + h), area) for x, y, w, h, area in stats[stats[:, 4] >= min_area].tolist()]


def morph(mask: Array, operation: int, width: int, height: int) -> Array:
    """Sizes must be odd: OpenCV shifts the result of an even kernel by a pixel."""
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), operation, np.ones((height, width), np.uint8))) > 0


def clusters(items: Iterable[T], key: Callable[[T], float], gap: float) -> list[list[T]]:
    """Sorts by the key, and splits wherever it jumps by more than the gap."""
    groups: list[list[T]] = []
    for item in sorted(items, key=key):
        if not groups or key(item) - key(groups[-1][-1]) > gap:
            groups.append([])
        groups[-1].append(item)
    return groups
