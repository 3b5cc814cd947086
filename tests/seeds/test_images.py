import io
import os
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tests.seeds.helpers import PNG, encoded
from verimill.seeds import images
from verimill.seeds.images import InvalidImage, load_image, normalise

WHITE, BLACK, RED = (255, 255, 255), (0, 0, 0), (255, 0, 0)


def marked(mode="RGB", paper="white", ink="red"):
    image = Image.new(mode, (64, 48), paper)
    image.paste(ink, (0, 0, 16, 16))
    return image


def deep(paper, ink, kind=np.uint16):
    values = np.full((48, 64), paper, kind)
    values[:16, :16] = ink
    return Image.fromarray(values)


def opened(raw):
    return Image.open(io.BytesIO(normalise(raw).data))


@pytest.mark.parametrize(
    ("raw", "ink", "paper"),
    [
        (encoded(marked("RGBA", (0, 0, 0, 0), "black")), BLACK, WHITE),
        (encoded(marked("RGBA", (0, 0, 0, 0), "white")), WHITE, BLACK),
        (encoded(marked("LA", (0, 0), (0, 255))), BLACK, WHITE),
        (encoded(marked(paper="black"), transparency=BLACK), RED, WHITE),
        (encoded(marked("RGBA", (0, 0, 0, 0)), "GIF"), RED, WHITE),
        (encoded(marked().quantize()), RED, WHITE),
        (encoded(marked("1", 1, 0)), BLACK, WHITE),
        (encoded(marked().convert("CMYK"), "JPEG"), RED, WHITE),
        (encoded(marked().convert("CMYK"), "JPEG", icc_profile=b"damaged"), RED, WHITE),
        (encoded(marked(), "WEBP"), RED, WHITE),
        (encoded(marked(), "BMP"), RED, WHITE),
        (encoded(deep(65535, 32768)), (128, 128, 128), WHITE),
        (encoded(deep(4095, 0), "TIFF"), BLACK, WHITE),
        (encoded(deep(1, 0.5, np.float32), "TIFF"), (128, 128, 128), WHITE),
    ],
    ids=lambda value: "",
)
def test_any_image_becomes_plain_rgb(raw, ink, paper):
    image = opened(raw)
    assert (image.mode, image.size) == ("RGB", (64, 48))
    assert image.getpixel((6, 6)) == pytest.approx(ink, abs=6)
    assert image.getpixel((50, 40)) == pytest.approx(paper, abs=6)
    once = normalise(raw)
    assert normalise(once.data) == once


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_rotation_is_applied_once(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    image = opened(encoded(marked(), kind, exif=exif))
    assert image.size == (48, 64)
    assert image.getpixel((42, 6)) == pytest.approx(RED, abs=6)
    assert not image.getexif()


def test_clean_files_pass_through_and_equal_pixels_share_a_name():
    for kind, suffix in (("PNG", ".png"), ("JPEG", ".jpg")):
        name, data = normalise(raw := encoded(marked(), kind))
        assert (data, name[-4:]) == (raw, suffix)
    same = [encoded(marked()), encoded(marked(), compress_level=0), encoded(marked("RGBA")), encoded(marked(), "BMP")]
    assert len({normalise(raw).name for raw in same}) == 1
    assert normalise(encoded(marked(ink="blue"))).name != normalise(same[0]).name


def test_only_pixels_are_sent():
    note = PngInfo()
    note.add_text("Comment", "secret")
    for raw in (encoded(marked(), pnginfo=note), encoded(marked(), "JPEG", comment="secret"), PNG + b"secret" + PNG):
        assert b"secret" in raw
        assert b"secret" not in normalise(raw).data


@pytest.mark.parametrize(
    ("size", "kept"), [((1, 1), (28, 28)), ((6000, 10), (6000, 60)), ((16000, 200), (8000, 100))], ids=str
)
def test_odd_sizes_suit_trainers(size, kept):
    assert opened(encoded(Image.new("RGB", size))).size == kept


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9000, 12_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    header = b"IHDR" + struct.pack(">II", side, side) + PNG[24:29]
    with pytest.raises(InvalidImage, match="80 megapixels"):
        normalise(PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:])


@pytest.mark.parametrize("raw", [b"", b"password=1", b"<svg/>", b"%!PS-Adobe-3.0 EPSF-3.0\n", PNG[:60]])
def test_other_files_are_refused(raw):
    with pytest.raises(InvalidImage):
        normalise(raw)


@given(st.sampled_from(["PNG", "JPEG", "GIF", "WEBP"]), st.integers(30, 150), st.binary(min_size=1, max_size=2))
def test_damage_gives_an_image_or_invalid_image(kind, at, junk):
    raw = encoded(marked(), kind)
    try:
        image = opened(raw[:at] + junk + raw[at + len(junk) :])
    except InvalidImage:
        return
    image.load()
    assert image.mode == "RGB"


def test_loading_has_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", len(PNG))
    (tmp_path / "fits").write_bytes(PNG)
    (tmp_path / "large").write_bytes(PNG + b"x")
    os.mkfifo(tmp_path / "pipe")
    assert load_image(str(tmp_path / "fits")) == PNG
    for name, cause in (("large", "over the limit"), ("pipe", "not a regular file"), ("gone", "no such file")):
        with pytest.raises(InvalidImage, match=cause):
            load_image(str(tmp_path / name))
