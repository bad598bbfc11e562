import base64
import io

import pytest
from PIL import Image

from tfredit.pages.thumbnails import thumbnail_of
from tfredit.records.images import open_image


def thumbnail(image, kind, max_side=100, **options):
    encoded = io.BytesIO()
    image.save(encoded, kind, **options)
    uri = thumbnail_of(open_image(encoded.getvalue()), max_side)
    return Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16", "I", "F"])
def test_any_mode_shrinks_and_keeps_its_aspect(mode):
    assert thumbnail(Image.new(mode, (400, 200)), "TIFF").size == (100, 50)


def test_deep_pixels_are_stretched():
    image = Image.frombytes("I;16", (2, 1), b"\0\1\0\2")
    assert thumbnail(image, "PNG").convert("L").tobytes() == b"\0\xff"


def test_the_orientation_tag_is_dropped():
    exif = Image.Exif()
    exif[0x0112] = 6
    small = thumbnail(Image.new("RGB", (400, 200)), "JPEG", 400, exif=exif)
    assert (small.size, dict(small.getexif())) == ((400, 200), {})
