import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfredit
from tests.support import read, write
from tfredit.curate.similar import fingerprint, look_alike


def scene(seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (18, 24, 3), np.uint8)
    return Image.fromarray(pixels).resize((200, 150), Image.Resampling.BICUBIC)


def encoded(image, format="png", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def write_pictures(path, pictures):
    write(path, [{"n": number, "image": picture} for number, picture in enumerate(pictures)])


def numbers(path):
    return [record["n"][0] for record in read(path)]


@pytest.mark.parametrize(("keep", "left"), [("first", [0, 1, 2]), ("last", [2, 4, 5]), ("none", [2])])
def test_copies_are_found_only_when_asked_for(here, keep, left):
    copies = [encoded(scene(0), "jpeg"), encoded(scene(0).resize((90, 90)), "webp"), encoded(scene(1).convert("RGBA"))]
    write_pictures("a", [*(encoded(scene(seed)) for seed in range(3)), *copies])
    assert not tfredit.dedupe("a", key="image", dry_run=True).deleted
    with pytest.raises(tfredit.NotCommitted, match="3 similar pictures"):
        tfredit.dedupe("a", similar="image", in_place=True)
    tfredit.dedupe("a", similar="image", keep=keep, in_place=True)
    assert numbers("a") == left


def test_a_leak_is_shown_and_removed(cli):
    write_pictures("<b>", [encoded(scene(seed)) for seed in (0, 1, 1, 2)])
    write_pictures("test", [encoded(scene(seed).resize((99, 80)), "jpeg") for seed in (2, 3)])
    assert "1 of 4 records" in cli("overlap <b> test --similar image --html page.html", code=1).out
    page = Path("page.html").read_text()
    assert page.count('<img src="data:') == 2 and "&lt;b&gt;, record 3" in page
    cli("dedupe <b> --against test --similar image -i")
    assert numbers("<b>") == [0, 1, 2]
    cli("overlap <b> test --similar image")


def test_flat_dark_and_lookalike_pictures_stay_apart(here):
    generator, pictures = np.random.default_rng(0), []
    for number in range(1, 25):
        speck, stripes = np.zeros((2, 96, 96), np.uint8)
        speck[number * 3, number * 37 % 90], stripes[:, :: number + 1] = 200, 255
        cutout = Image.new("RGBA", (200, 150))
        cutout.putalpha(scene(number).convert("L"))
        visited = scene(0)
        visited.paste("white", (x := number % 6 * 30, y := number // 6 * 28, x + 24, y + 24))
        pictures += [
            *map(encoded, [speck, stripes, cutout, visited, np.full((96, 96), number, np.uint8)]),
            encoded(generator.integers(0, 3, (96, 96), np.uint8)),
            encoded(np.asarray(scene(number).convert("L"), np.uint16) * 16 + 300),
            encoded(scene(0), "gif", save_all=True, append_images=[scene(number)]) if number < 3 else b"",
        ]
    tinted = [encoded((np.asarray(scene(0).convert("L"))[..., None] * tint).astype(np.uint8)) for tint in np.eye(3)]
    pictures = [*filter(None, pictures), *tinted]
    write_pictures("a", pictures * 2)
    tfredit.dedupe("a", similar="image", keep="first", in_place=True)
    assert numbers("a") == list(range(len(pictures)))


def test_a_slow_change_does_not_become_one_group(here):
    frames = [encoded(Image.blend(scene(0), scene(1), step / 40)) for step in range(41)]
    write_pictures("a", frames)
    tfredit.dedupe("a", similar="image", keep="first", in_place=True)
    kept = [fingerprint(frames[number]) for number in numbers("a")]
    assert 2 < len(kept) < 20
    assert all(any(look_alike(fingerprint(frame), each) for each in kept) for frame in frames)
