import io
import random
import struct
import warnings
import zlib

import pytest
from PIL import Image, ImageFile, PngImagePlugin

from tfredit.records.images import MAX_PIXELS, ImageTooLarge, UnreadableImage, image_format, open_image
from tfredit.records.images.decoding import decodes

FORMATS = ["JPEG", "PNG", "GIF", "BMP", "WebP", "TIFF"]


def encoded(name, **options):
    buffer = io.BytesIO()
    Image.frombytes("RGB", (40, 30), random.Random(0).randbytes(3600)).save(buffer, name, **options)
    return buffer.getvalue()


def png_claiming(width, height):
    data = encoded("PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("name", FORMATS)
def test_a_whole_image_is_recognised_and_decoded(name):
    data = encoded(name)
    assert image_format(data) == name
    image = open_image(data)
    assert (image.size, image.format) == ((40, 30), name.upper())
    assert image.tobytes() == Image.open(io.BytesIO(data)).tobytes()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", FORMATS)
def test_an_image_that_is_cut_short_does_not_decode(name):
    data = encoded(name)
    assert not any(decodes(data[:end]) for end in range(0, len(data) - 8, 37))


def test_a_png_needs_its_end():
    assert not decodes(encoded("PNG")[:-12])


def test_a_good_image_in_a_rarer_format_decodes():
    assert image_format(encoded("PPM")) is None
    assert decodes(encoded("PPM"))


@pytest.mark.parametrize("data", [b"", b"cat", b"BMW 320i, a saloon car", b"RIFF\0\0\0\0WAVE", b"%!PS-Adobe-3.0"])
def test_other_bytes_are_no_image(data):
    assert image_format(data) is None
    with pytest.raises(UnreadableImage):
        open_image(data)


@pytest.mark.parametrize(
    "data", [png_claiming(MAX_PIXELS + 1, 1), png_claiming(60_000, 60_000), b"P5 60000 60000 255 "]
)
def test_an_image_past_the_limit_is_never_called_damaged(data):
    with pytest.raises(ImageTooLarge):
        decodes(data)


def test_large_metadata_is_not_called_damage():
    info = PngImagePlugin.PngInfo()
    info.add_text("note", "x" * 2 * PngImagePlugin.MAX_TEXT_CHUNK, zip=True)
    assert open_image(encoded("PNG", pnginfo=info)).size == (40, 30)


def test_a_large_image_opens_without_a_warning_or_a_changed_setting():
    buffer = io.BytesIO()
    Image.new("1", (10_000, 9_500)).save(buffer, "PNG")
    settings = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
    with warnings.catch_warnings(action="error"):
        assert decodes(buffer.getvalue())
    assert settings == (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES)
