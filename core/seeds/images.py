"""Load an image within limits, and bring it to the one form that teacher, verifier and student all see."""

import hashlib
import io
import math
import stat
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from urllib.request import Request, urlopen

import fsspec
import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from verimill.schemas.errors import VerimillError

MAX_BYTES = 64 * 2**20
MAX_PIXELS = 80_000_000
# Larger images are scaled down to these. Qwen's processor keeps 12.8 megapixels at most.
KEPT_PIXELS = 4096 * 3072
KEPT_SIDE = 8000
# Smaller or thinner images are padded to these. Trainers stretch a side under 28 and refuse a ratio over 200.
MIN_SIDE = 28
MAX_RATIO = 100

OBJECT_STORES = {"s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "hf", "oss", "hdfs", "memory"}
# An allow-list, because some of Pillow's other readers start outside programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_ENDINGS = {"PNG": b"IEND\xaeB`\x82", "JPEG": b"\xff\xd9"}
# Anything else in a file (EXIF positions, comments, a text copy of the image) is left behind.
_HARMLESS_METADATA = {
    *("Software", "adobe", "adobe_transform", "aspect", "chromaticity", "dpi", "gamma", "icc_profile"),
    *("interlace", "jfif", "jfif_density", "jfif_unit", "jfif_version", "progression", "progressive", "srgb"),
}


class InvalidImage(VerimillError):
    """An image that cannot be loaded or used."""


class NormalImage(NamedTuple):
    name: str
    data: bytes


def load_image(ref: str | bytes, *, fetch_urls: bool = False) -> bytes:
    """The raw bytes behind a path, a URI or an embedded image."""
    if isinstance(ref, bytes):
        raw, name = ref, "the embedded image"
    else:
        try:
            raw, name = _read(ref, fetch_urls), ref
        except (OSError, ValueError, ImportError, HTTPException) as error:
            cause = "no such file" if isinstance(error, FileNotFoundError) else error
            raise InvalidImage(f"cannot read the image {ref}: {cause}") from error
    if len(raw) > MAX_BYTES:
        raise InvalidImage(f"{name} is over the limit of {MAX_BYTES // 2**20} MiB; save it smaller")
    return raw


def _read(ref: str, fetch_urls: bool) -> bytes:
    scheme = ref.partition("://")[0].lower() if "://" in ref else None
    if scheme is None:
        found = Path(ref).stat()
        if not stat.S_ISREG(found.st_mode):  # a pipe would block for ever
            raise InvalidImage(f"the image {ref} is not a regular file")
        with Path(ref).open("rb") as file:
            return file.read(min(found.st_size, MAX_BYTES + 1))
    if scheme in ("http", "https"):
        if not fetch_urls:
            raise InvalidImage(f"the image {ref} is a URL; pass --fetch-urls to download it")
        request = Request(quote(ref, safe="%/:=&?~#+!$,;'@()*[]"), headers={"User-Agent": "verimill"})
        with urlopen(request, timeout=30) as response:
            return bytes(response.read(MAX_BYTES + 1))
    if scheme not in OBJECT_STORES or "::" in ref:  # "::" would chain to any other protocol
        raise InvalidImage(f"the image {ref} is not a path, an object-store URI or an http(s) URL")
    store, path = fsspec.url_to_fs(ref)
    with store.open(path, "rb") as file:
        return bytes(file.read(MAX_BYTES + 1))


def normalise(raw: bytes) -> NormalImage:
    """An upright, opaque, 8-bit RGB image as PNG or JPEG. Lossless images are named after their pixels."""
    image, kind, clean = _decode(raw)
    if kind == "JPEG":
        data = raw if clean else _encode(image, "JPEG", quality=95, subsampling=0)
        return NormalImage(hashlib.sha256(data).hexdigest()[:32] + ".jpg", data)
    name = hashlib.sha256(b"%dx%d" % image.size)
    name.update(image.tobytes())
    return NormalImage(name.hexdigest()[:32] + ".png", raw if clean else _encode(image, "PNG", compress_level=2))


def pixels(raw: bytes) -> Image.Image:
    """The picture that `normalise` would store, without the cost of encoding it."""
    return _decode(raw)[0]


def _decode(raw: bytes) -> tuple[Image.Image, str, bool]:
    """The normal pixels, the format to store them in, and whether `raw` is already that."""
    too_large = f"over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down"
    try:
        opened = Image.open(io.BytesIO(raw), formats=_FORMATS)
        if opened.width * opened.height > MAX_PIXELS:
            raise InvalidImage(f"the image has {opened.width} x {opened.height} pixels, {too_large}")
        opened.load()
        kind = "JPEG" if opened.format in ("JPEG", "MPO") else "PNG"
        _, ending, trailing = raw.partition(_ENDINGS[kind])
        plain = opened.info.keys() <= _HARMLESS_METADATA and bool(ending) and not trailing
        if kind == "PNG":
            plain = plain and opened.format == "PNG" and raw[24] == 8  # the bit depth
        ImageOps.exif_transpose(opened, in_place=True)
        image = _fit(_to_rgb(opened))
    except InvalidImage:
        raise
    except Image.DecompressionBombError as error:
        raise InvalidImage(f"the image is {too_large}") from error
    except UnidentifiedImageError as error:
        raise InvalidImage(f"the file is not an image in a known format ({', '.join(_FORMATS)})") from error
    except Exception as error:  # Pillow's decoders raise many types on damaged input
        raise InvalidImage(f"the image is damaged: {error}") from error
    return image, kind, plain and image is opened


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        return _to_eight_bits(image).convert("RGB")
    if image.has_transparency_data:
        return _flatten(image if image.mode == "RGBA" else image.convert("RGBA"))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):  # a damaged profile does not spoil the picture
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns most deep images white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    low, high = min(float(values.min()), 0), float(values.max())
    # Cameras and scanners often put 12 bits, or 8, into a 16-bit file.
    white = next((level for level in (1, 255, 4095, 65535) if high <= level), high)
    grey = np.rint((values - low) * (255 / (white - low))).astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _flatten(image: Image.Image) -> Image.Image:
    alpha = image.getchannel("A")
    if alpha.getextrema() == (255, 255):
        return image.convert("RGB")
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=alpha)
    # White strokes made for a dark theme would vanish on white.
    if alpha.getbbox() and not any(page.convert("L").histogram()[:240]):
        page.paste("black", (0, 0, *page.size))
        page.paste(image, mask=alpha)
    return page


def _fit(image: Image.Image) -> Image.Image:
    scale = min(math.sqrt(KEPT_PIXELS / (image.width * image.height)), KEPT_SIDE / max(image.size))
    if scale < 1:
        size = max(1, int(image.width * scale)), max(1, int(image.height * scale))
        image = image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
    least = max(MIN_SIDE, math.ceil(max(image.size) / MAX_RATIO))
    if min(image.size) >= least:
        return image
    page = Image.new("RGB", (max(image.width, least), max(image.height, least)), "white")
    page.paste(image)
    return page


def _encode(image: Image.Image, kind: str, **settings: int) -> bytes:
    image = image.copy()  # an image that was opened from a file may still need its own `info`
    image.info = {}
    buffer = io.BytesIO()
    image.save(buffer, kind, **settings)
    return buffer.getvalue()
