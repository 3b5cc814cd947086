"""Find re-encoded and resized copies of an image among many, without taking look-alikes for copies.

Charts from one template agree in any small fingerprint. So fingerprints only propose a few candidates, and
the images themselves decide.
"""

import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy.fft import dctn
from scipy.spatial import KDTree

from verimill.seeds.images import load_image, pixels

_SKETCH_RADIUS = 6.0  # root-mean-square grey levels
_NEIGHBOURS = 100
_THUMBNAIL = 128  # large enough to tell apart charts that differ in one number
_MAX_THUMBNAIL_GAP = 24.0  # root-mean-square grey levels
_COMPARED = 3
_COMPARED_SIDE = 1024
_BASE_GAP, _MAX_GAP, _HOPELESS_GAP = 18, 44, 140  # grey levels
_MAX_COLOUR_GAP = 32

_Span = tuple[int, int]  # offset and length in the spool


class _Entry(NamedTuple):
    label: str
    thumbnail: _Span
    original: str | _Span  # a local path needs no copy


class ImageIndex:
    """Call `add` for every image, then `seal`; after that `find` is safe in any number of threads."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._sketches: list[NDArray[np.float32]] = []
        self._tree: KDTree | None = None
        # Thumbnails and embedded or remote images wait on disk.
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the index)
        weakref.finalize(self, self._spool.close)
        self._lock = threading.Lock()

    def add(self, label: str, raw: bytes, path: str | None = None) -> None:
        thumbnail = _thumbnail(pixels(raw))
        packed = self._keep(zlib.compress(thumbnail.tobytes(), 1))
        self._entries.append(_Entry(label, packed, path or self._keep(raw)))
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
        grey = np.asarray(thumbnail, np.float32).ravel()
        ranked = sorted((self._gap(grey, int(at)), int(at)) for at in near[np.isfinite(distances)])
        for gap, at in ranked[:_COMPARED]:
            # A copy's gap is noise, and a candidate far behind the best one cannot be hiding in that.
            if gap > min(_MAX_THUMBNAIL_GAP, 1.25 * ranked[0][0]):
                break
            original = self._load(self._entries[at].original)
            if original == raw or same_picture(image, pixels(original)):
                return self._entries[at].label
        return None

    def _gap(self, grey: NDArray[np.float32], at: int) -> float:
        gap = grey - np.frombuffer(zlib.decompress(self._load(self._entries[at].thumbnail)), np.uint8)
        return float(np.sqrt(gap @ gap / gap.size))

    def _keep(self, data: bytes) -> _Span:
        return self._spool.tell(), self._spool.write(data)

    def _load(self, stored: str | _Span) -> bytes:
        if isinstance(stored, str):
            return load_image(stored)
        with self._lock:
            self._spool.seek(stored[0])
            return self._spool.read(stored[1])


def _thumbnail(image: Image.Image) -> Image.Image:
    return image.convert("L").resize((_THUMBNAIL, _THUMBNAIL), Image.Resampling.BILINEAR)


def _sketch(thumbnail: Image.Image) -> NDArray[np.float32]:
    """The coarsest frequencies, which resizing and compression leave alone."""
    coarse = np.asarray(thumbnail.reduce(4), np.float32)
    return np.array(dctn(coarse, norm="ortho")[:5, :5].ravel() / len(coarse))


def same_picture(a: Image.Image, b: Image.Image) -> bool:
    """Whether two images agree in every spot. An average difference would hide one changed digit."""
    small, large = sorted((a, b), key=lambda image: image.width * image.height)
    scale = min(1, _COMPARED_SIDE / max(small.size))
    size = round(min(a.width, b.width) * scale), round(min(a.height, b.height) * scale)
    grey = small.convert("L").resize(size)
    smooth = _blurred(grey)
    edges = np.abs(smooth - np.asarray(grey)) > 8
    gaps = (np.abs(smooth - _blurred(scaled)) for scaled in _scalings(large.convert("L"), size))
    gap = next(gaps)
    if _BASE_GAP < gap.max() <= _HOPELESS_GAP:
        gap = min([gap, *gaps], key=np.sum)  # the method that made a copy reproduces it best
    # Compression disturbs all edges a little, whereas an edit disturbs a few edges a lot.
    noise = float(np.percentile(gap[edges], 80)) if edges.any() else 0
    limit = min(_BASE_GAP + 4 * noise, _MAX_GAP)
    return bool(gap.max() <= limit) and _colour_gap(small, large, size) <= _MAX_COLOUR_GAP


def _scalings(grey: Image.Image, size: tuple[int, int]) -> Iterator[Image.Image]:
    """An image at another size, by each of the usual methods."""
    yield grey.resize(size, Image.Resampling.BICUBIC)
    if grey.size != size:
        yield grey.resize(size, Image.Resampling.BILINEAR)
        yield grey.resize(size, Image.Resampling.NEAREST)
        yield grey.resize(size, Image.Resampling.LANCZOS)
        # Bilinear without smoothing, which is OpenCV's default.
        yield grey.transform(size, Image.Transform.EXTENT, (0, 0, *grey.size), Image.Resampling.BILINEAR)


def _blurred(grey: Image.Image) -> NDArray[np.int16]:
    return np.asarray(grey.filter(ImageFilter.GaussianBlur(0.8)), np.int16)


def _colour_gap(a: Image.Image, b: Image.Image, size: tuple[int, int]) -> int:
    coarse = max(1, size[0] // 8), max(1, size[1] // 8)  # JPEG keeps colour at a lower resolution
    first, second = (np.asarray(image.resize(coarse).convert("YCbCr"), np.int16)[..., 1:] for image in (a, b))
    if min(np.abs(first - 128).max(), np.abs(second - 128).max()) <= 2:
        return 0  # a greyscale copy
    return int(np.abs(first - second).max())
