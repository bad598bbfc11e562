"""What tfredit takes for decodable is what TensorFlow decodes."""

import random
import struct

import pytest

from tests.records.images.odd_images import damaged, encoded, intact
from tfredit.errors import Error
from tfredit.records.images import open_image, pixel_size
from tfredit.records.images.decoding import decodes, foreign_format

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

INTACT = intact()


def tensorflow_shape(tf, data):
    try:
        return tuple(tf.raw_ops.DecodeImage(contents=data).shape[-3:])
    except tf.errors.InvalidArgumentError:
        return None


def is_accepted(data):
    try:
        return foreign_format(data) is None
    except Error:
        return False


@pytest.mark.parametrize("kind", INTACT)
def test_damaged_images_are_judged_as_tensorflow_judges_them(tf, kind):
    draw = random.Random(kind)
    for data in [INTACT[kind], *(damaged(INTACT[kind], draw) for _ in range(100))]:
        if max(pixel_size(data) or [0]) < 2000 or data is INTACT[kind]:
            assert is_accepted(data) == bool(tensorflow_shape(tf, data)), data


@pytest.mark.parametrize("kind", INTACT)
def test_an_intact_image_decodes_whatever_its_format(tf, kind):
    data = INTACT[kind]
    assert decodes(data)
    if (shape := tensorflow_shape(tf, data)) and kind != "webp animated":
        width, height, channels = pixel_size(data)
        assert shape == (height, width, channels)


@pytest.mark.parametrize("kind", ["jpeg RGB", "jpeg progressive", "png in parts", "gif small", "gif animated"])
def test_every_cut_near_the_end(tf, kind):
    for data in (INTACT[kind][:-cut] for cut in range(1, 40)):
        assert decodes(data) == bool(tensorflow_shape(tf, data))


def test_what_pillow_alone_would_get_wrong(tf):
    jpeg, text = INTACT["jpeg RGB"], INTACT["png text"]
    assert not decodes(jpeg[:-200] + bytes(200))
    assert open_image(text.replace(b"xxxx", b"xyxx", 1)).size == (9, 7)
    assert foreign_format(encoded("BMP") + b"\0") == "this kind of BMP"
    jxl = bytes.fromhex("ff0aff070883040c004b2018")
    assert tensorflow_shape(tf, jxl) and decodes(jxl)
    assert tensorflow_shape(tf, jpeg[:-6] + b"\xff\xc2\0\x11") and decodes(jpeg[:-6] + b"\xff\xc2\0\x11")


def gif(*frames, before=b""):
    """With two colours. A frame is its place, its size and its pixels, each after a code that clears the table."""
    data = b"GIF89a" + struct.pack("<HH3B", 2, 1, 0x80, 0, 0) + bytes(6) + before
    for left, width, pixels in frames:
        codes = sum((4 | pixel << 3) << 6 * at for at, pixel in enumerate([*pixels, 5])).to_bytes(3, "little")
        data += b"," + struct.pack("<4HB", left, 0, width, 1, 0) + b"\2\3" + codes + b"\0"
    return data + b";"


@pytest.mark.parametrize(
    "data",
    [
        gif((0, 2, [0, 1]), (0, 9, [0, 1])),
        gif((0, 9, [0, 1]), (0, 2, [0, 1])),
        gif((0, 2, [0, 1]), (1, 2, [0, 3])),
        gif((0, 2, [0, 1]), (0, 2, [0, 3])),
        gif((0, 2, [0, 3]), before=b"!\xf9\4\1\0\0\3\0"),
    ],
    ids=["later frame ends early", "first ends early", "odd colour cut off", "odd colour", "odd colour transparent"],
)
def test_damaged_frames_of_a_gif(tf, data):
    assert decodes(data) == bool(tensorflow_shape(tf, data))
