"""Find re-encoded and resized copies of an image among many, without taking look-alikes for copies.

Charts from one template agree in any small fingerprint. So fingerprints only propose a few candidates, and
the images themselves decide.
"""

import tempfile
import threading
import weakref
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy.fft import dctn  # type: ignore[import-untyped,unused-ignore]
from scipy.spatial import KDTree  # type: ignore[import-untyped,unused-ignore]

from verimill.seeds.images import load_image, pixels

_THUMBNAIL = 32
_SKETCH_RADIUS = 6.0  # root-mean-square grey levels
_MAX_THUMBNAIL_GAP = 12.0
_NEIGHBOURS = 200
_COMPARED = 4
_COMPARED_SIDE = 1024
_RESAMPLINGS = (Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.NEAREST)
_BASE_GAP, _MAX_GAP, _HOPELESS_GAP = 14, 44, 140  # grey levels
_MAX_COLOUR_GAP = 32


class _Entry(NamedTuple):
    label: str
    stored: str | tuple[int, int]  # a local path, or the offset and length in the spool


class ImageIndex:
    """Call `add` for every image, then `seal`; after that `find` is safe in any number of threads."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._grey = bytearray()
        self._sketches: list[NDArray[np.float32]] = []
        self._tree: KDTree | None = None
        # Embedded and remote images wait on disk, so memory holds about 1.5 kB an image.
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the index)
        weakref.finalize(self, self._spool.close)
        self._lock = threading.Lock()

    def add(self, label: str, raw: bytes, path: str | None = None) -> None:
        thumbnail = _thumbnail(pixels(raw))
        self._entries.append(_Entry(label, path or (self._spool.tell(), self._spool.write(raw))))
        self._grey += thumbnail.tobytes()
        self._sketches.append(_sketch(thumbnail))

    def seal(self) -> None:
        if self._entries:
            self._tree = KDTree(np.array(self._sketches))
            self._sketches.clear()

    def find(self, raw: bytes) -> str | None:
        """The label of an image that `raw` is a copy of."""
        if self._tree is None:
            return None
        image = pixels(raw)
        thumbnail = _thumbnail(image)
        distances, near = self._tree.query(_sketch(thumbnail), _NEIGHBOURS, distance_upper_bound=_SKETCH_RADIUS)
        near = np.sort(near[np.isfinite(distances)])
        known = np.frombuffer(self._grey, np.uint8).reshape(-1, thumbnail.size)
        gaps = np.square(known[near].astype(np.float32) - thumbnail.ravel()).mean(axis=1)
        for at in np.argsort(gaps, kind="stable")[:_COMPARED]:
            entry = self._entries[int(near[at])]
            if gaps[at] <= _MAX_THUMBNAIL_GAP**2:
                original = self._load(entry.stored)
                if original == raw or same_picture(image, pixels(original)):
                    return entry.label
        return None

    def _load(self, stored: str | tuple[int, int]) -> bytes:
        if isinstance(stored, str):
            return load_image(stored)
        with self._lock:
            self._spool.seek(stored[0])
            return self._spool.read(stored[1])


def _thumbnail(image: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(image.convert("L").resize((_THUMBNAIL, _THUMBNAIL), Image.Resampling.BILINEAR))


def _sketch(thumbnail: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The coarsest frequencies, which resizing and compression leave alone."""
    return np.array(dctn(thumbnail.astype(np.float32), norm="ortho")[:5, :5].ravel() / _THUMBNAIL)


def same_picture(a: Image.Image, b: Image.Image) -> bool:
    """Whether two images agree in every spot. An average difference would hide one changed digit."""
    small, large = sorted((a, b), key=lambda image: image.width * image.height)
    scale = min(1, _COMPARED_SIDE / max(small.size))
    size = round(min(a.width, b.width) * scale), round(min(a.height, b.height) * scale)
    grey = small.convert("L").resize(size)
    smooth = _blurred(grey)
    edges = np.abs(smooth - np.asarray(grey)) > 8
    # The method that made a copy reproduces it best; nearest-neighbour copies match no other.
    for method in _RESAMPLINGS if large.size != size else _RESAMPLINGS[:1]:
        gap = np.abs(smooth - _blurred(large.convert("L").resize(size, method)))
        # Compression disturbs all edges a little, whereas an edit disturbs a few edges a lot.
        noise = float(np.percentile(gap[edges], 80)) if edges.any() else 0
        if gap.max() <= min(_BASE_GAP + 4 * noise, _MAX_GAP):
            return _colour_gap(small, large, size) <= _MAX_COLOUR_GAP
        if gap.max() > _HOPELESS_GAP:
            break
    return False


def _blurred(grey: Image.Image) -> NDArray[np.int16]:
    return np.asarray(grey.filter(ImageFilter.GaussianBlur(0.8)), np.int16)


def _colour_gap(a: Image.Image, b: Image.Image, size: tuple[int, int]) -> int:
    coarse = max(1, size[0] // 8), max(1, size[1] // 8)  # JPEG keeps colour at a lower resolution
    first, second = (np.asarray(image.resize(coarse).convert("YCbCr"), np.int16)[..., 1:] for image in (a, b))
    if min(np.abs(first - 128).max(), np.abs(second - 128).max()) <= 2:
        return 0  # a greyscale copy
    return int(np.abs(first - second).max())
