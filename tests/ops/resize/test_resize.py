import hashlib
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfredit
from tests.support import entry, example, payloads, read, snapshot, steps, texts, write
from tfredit import ops

pytestmark = pytest.mark.usefixtures("here")


def encoded(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def halves(mode="RGB", left="red", right="blue", size=(40, 20)):
    image = Image.new(mode, size, right)
    image.paste(Image.new(mode, (size[0] // 2, size[1]), left))
    return image


def opened(data):
    return Image.open(io.BytesIO(data))


def resized(record, *arguments, feature="image", **options):
    write("a.tfrecord", [record])
    report = tfredit.edit("a.tfrecord", ops.Resize(feature, *arguments, **options), in_place=True)
    return read("a.tfrecord")[0], " ".join(report.warnings)


def test_tensorflow_decodes_the_new_size(cli, tf):
    sources = [halves(), halves("L", 0, 255), halves("CMYK", (0, 255, 255, 0), (255, 255, 0, 0))]
    images = [encoded(image, "JPEG") for image in sources] + [encoded(halves(), form) for form in ("PNG", "GIF", "BMP")]
    write("a.tfrecord", [{"image": image} for image in images] + [{"other": 1}])
    assert "6 matched, 6 changed" in cli("resize image --to 16x12 --channels 3 a.tfrecord -i").err
    results = [record["image"][0] for record in read("a.tfrecord")[:-1]]
    assert [opened(data).format for data in results] == ["JPEG"] * 3 + ["PNG"] * 3
    for data, source in zip(results, [*sources, *[halves()] * 3], strict=True):
        pixels = tf.io.decode_image(data).numpy()
        assert pixels.shape == (12, 16, 3)
        assert np.allclose(pixels[6, 1], source.convert("RGB").getpixel((0, 0)), atol=12)


def test_max_side_shrinks_and_what_is_right_keeps_its_bytes(cli):
    small = {"image": encoded(halves(size=(8, 4)), "JPEG"), "height": 99}
    before = payloads(write("a.tfrecord", [small, {"image": encoded(halves(size=(20, 400)))}]))
    assert "2 matched, 1 changed" in cli("resize image --max-side 10 a.tfrecord -i").err
    assert payloads("a.tfrecord")[0] == before[0]
    assert opened(read("a.tfrecord")[1]["image"][0]).size == (1, 10)


def test_the_features_of_the_detection_layout_follow():
    data = encoded(halves(), "JPEG")
    described = {"height": 20, "width": 41, "format": "JPG", "channels": 3, "key/sha256": "stale", "colorspace": "RGB"}
    record = {f"image/{name}": value for name, value in {"encoded": data, **described}.items()}
    new, warnings = resized(record, (10, 6), feature="image/encoded", format="png", channels=1)
    digest = hashlib.sha256(new["image/encoded"][0]).hexdigest().encode()
    assert [new[f"image/{name}"] for name in described] == [[6], [10], [b"PNG"], [1], [digest], [b"GRAY"]]
    assert not warnings


def test_plain_names_follow_only_if_they_were_about_the_image():
    data = encoded(halves())
    record = {"image_raw": data, "height": 20, "width": "40", "depth": 3, "md5": hashlib.md5(data).digest()}
    new, _ = resized(record | {"image/shape": [20, 40, 3]}, "4x2", feature="image_raw", format="raw", channels=1)
    assert len(new["image_raw"][0]) == 8 and new["md5"] == [hashlib.md5(new["image_raw"][0]).digest()]
    assert [new[name] for name in ("height", "width", "depth", "image/shape")] == [[2], [b"4"], [1], [2, 4, 1]]
    new, warnings = resized({"image": data, "height": 20, "width": 55, "tree/height": 20}, "4x2")
    assert [new[name] for name in ("height", "width", "tree/height")] == [[20], [55], [20]]
    assert "height was left as it is" in warnings
    new, _ = resized({"image": data, "image/depth": data, "image/height": 1.5}, "4x2", channels=1)
    assert (opened(new["image/depth"][0]).size, new["image/height"]) == ((4, 2), [1.5])


def test_pixels_stay_under_their_boxes_whatever_the_orientation():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encoded(halves(), "JPEG", exif=exif)
    for before, after in (((20, 40), (10, 20)), ((40, 20), (20, 10))):
        new, _ = resized({"image": data, "height": before[0], "width": before[1]}, max_side=20)
        image = opened(new["image"][0])
        assert (image.size, image.getexif()[0x0112], (*new["height"], *new["width"])) == ((20, 10), 6, after)
        assert image.getpixel((2, 8))[0] > 200 > image.getpixel((18, 1))[0]
    assert "lost its EXIF orientation" in resized({"image": data}, "4x4", format="raw")[1]


def test_transparency_and_depth_survive_or_are_reported():
    clear = encoded(halves("RGBA", (255, 0, 0, 0), (0, 0, 255, 255)))
    assert opened(resized({"image": clear}, "8x4")[0]["image"][0]).getchannel("A").getextrema() == (0, 255)
    assert "lost its transparency" in resized({"image": clear}, "8x4", format="jpeg")[1]
    deep = encoded(Image.fromarray(np.full((20, 40), 0x8001, np.uint16)))
    assert opened(resized({"image": deep}, "8x4")[0]["image"][0]).getpixel((0, 0)) == 0x8001
    new, warnings = resized({"image": deep}, "2x1", format="raw")
    assert new["image"] == [b"\x80\x80"] and "from 16 bits to 8" in warnings


def test_masks_keep_their_classes():
    palette = halves("P", 1, 7)
    palette.putpalette(list(range(256)) * 3)
    masks = [encoded(halves("L", 0, 9)), encoded(palette)]
    record = {"image": encoded(halves(), "JPEG"), "image/object/mask": masks}
    assert [opened(mask).size for mask in resized(record, "7x5")[0]["image/object/mask"]] == [(7, 5)] * 2
    new, warnings = resized(record, "7x5", feature=["image", "*/mask"], format="jpeg", channels=3)
    assert [set(opened(mask).tobytes()) for mask in new["image/object/mask"]] == [{0, 9}, {1, 7}] and not warnings
    new, _ = resized({"image": masks}, "2x1", nearest=True, format="raw", channels=1)
    assert new["image"] == [b"\0\x09", b"\1\7"]


def test_a_warning_about_mixed_channels():
    record = {"image": [encoded(halves()), encoded(halves("L", 0, 9))]}
    warnings = resized(record, "2x2", format="raw")[1]
    assert "1 or 3 channels" in warnings


def test_each_frame_of_a_sequence_from_a_recipe(cli):
    write("a.tfrecord", [example(lists=[entry("frames", steps(*[texts(encoded(halves("L", 0, 9)))] * 2))])])
    Path("r.yaml").write_text("- resize: {feature: frames, to: 2x1, format: raw, nearest: true}\n")
    cli("apply r.yaml a.tfrecord -i")
    assert payloads("a.tfrecord") == [example(lists=[entry("frames", steps(*[texts(b"\0\x09")] * 2))])]


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (b"", "--to 2x2", "delete --where 'not decodes(image)'"),
        (encoded(halves())[:-20], "--to 40x20", "delete --where 'not decodes(image)'"),
        (bytes(range(48)), "--to 2x2", "For raw pixels, state their shape"),
        (3, "--to 2x2", "image is int64"),
        (encoded(halves(), "GIF", save_all=True, append_images=[halves(left="green")]), "--to 2x2", "several frames"),
        (encoded(halves(), "JPEG"), "--to 70000x1", "at most 65,500"),
        (encoded(halves(), "JPEG"), "--channels 4", "cannot have 4 channels"),
        (b"", "--to 20000x20000", "past the limit"),
        (b"", "--to 224", "WIDTHxHEIGHT"),
        (b"", "--to 0x5", "WIDTHxHEIGHT"),
        (b"", "--to 2x2 --max-side 2", "cannot go together"),
        (b"", "", "needs a size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_change_nothing(cli, value, options, message):
    write("a.tfrecord", [{"image": value}])
    before = snapshot()
    assert message in cli(f"resize image {options} a.tfrecord -i", 2).err
    assert snapshot() == before


def test_worker_processes_give_the_same_bytes(cli, small_chunks, monkeypatch):
    write("a.tfrecord", [{"image": encoded(halves(size=(40, 20 + number)), "JPEG")} for number in range(12)])
    cli("resize image --to 9x9 a.tfrecord -o one.tfrecord -j 1")
    monkeypatch.setattr("tfredit.engine.paths.pace.Pace.calls_for_workers", lambda pace: True)
    cli("resize image --to 9x9 a.tfrecord -o two.tfrecord -j 2")
    assert payloads("one.tfrecord") == payloads("two.tfrecord")


def test_the_user_says_what_is_a_mask(cli):
    ids = encoded(halves("L", 0, 20))
    write("a.tfrecord", [{"gt": ids, "seg_photo": ids, "seg": ids}])
    cli("resize '*' --to 15x7 --as gt=mask,seg_photo=image a.tfrecord -i")
    values = {name: set(opened(data).tobytes()) for name, (data,) in read("a.tfrecord")[0].items()}
    assert values["gt"] == values["seg"] == {0, 20} < values["seg_photo"]


@pytest.mark.parametrize("colour", [(38, 38, 38, 38), (200, 100, 50, 0)])
def test_a_fourth_channel_changes_no_other(colour):
    record, _ = resized({"image": encoded(Image.new("RGBA", (9, 9), colour))}, "4x4")
    assert opened(record["image"][0]).getcolors() == [(16, colour)]
