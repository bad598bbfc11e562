"""Arrays, classes, steps, pictures and sound, as head, schema, stats and view show them."""

import io
import json
import re
import wave
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import tfredit
from tests.inspect.test_view import thumbnails
from tests.support import entry, example, payloads, pets, read, spawn, steps, texts, write
from tfredit.records.arrays.codec import pack
from tfredit.records.display import ANY_TENSOR
from tfredit.records.images import pixel_size


def tensor(values, dtype):
    return pack(np.array(values, dtype), ANY_TENSOR)


def picture(size=(6, 4), mode="RGB", format="PNG", **options):
    Image.new(mode, size).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def parser(inputs, **options):
    exec(tfredit.schema(inputs, **options).code(), namespace := {})
    return namespace["dataset"]


@pytest.fixture
def robot(here):
    def step(number):
        action, state = np.float32([number, 0.5]), np.float64([0.1, number])
        return {"action": action, "state": state, "is_last": number == 2, "image": np.zeros((4, 6, 3), np.uint8)}

    tfredit.import_([{"steps": [step(at) for at in range(length)]} for length in (3, 1)], "robot/", tfds="robot")
    return "robot"


def test_tensors_of_two_dtypes(cli):
    values = [tensor([[1, 2.5]], "float32"), tensor([[0.1, 3]], "float64"), tensor([[4, 5], [6, np.nan]], "float64")]
    write("a.tfrecord", [{"t": value} for value in values])
    assert "float64[1–2,2] tensor (2), float32[1,2] tensor (1)" in cli("schema a.tfrecord").out
    shown = cli("head a.tfrecord").out.splitlines()[1::2]
    assert shown[:2] == ["  t: float32[1,2] [[1.0, 2.5]]", "  t: float64[1,2] [[0.1, 3.0]]"]
    single, double = tfredit.stats("a.tfrecord").features
    assert (single.dtype, single.values, single.max) == ("float32", 2, 2.5)
    assert (double.dtype, double.values, double.min, double.not_finite) == ("float64", 6, 0.1, {"nan": 1})
    assert cli("head -n 1 --as t=bytes a.tfrecord").out.endswith(" B>\n")
    assert tfredit.stats("a.tfrecord", as_={"t": "bytes"}).features[0].values == 3


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "uint32", "int64", "uint64", "float16"])
def test_stats_of_every_dtype(here, dtype):
    limits = np.array([0, 1], bool) if dtype == "bool" else (np.finfo if dtype[0] == "f" else np.iinfo)(dtype)
    low, high = (0, 1) if dtype == "bool" else (np.array(each, dtype).item() for each in (limits.min, limits.max))
    write("a.tfrecord", [{"t": tensor([low] * 100 + [high], dtype)}, {"t": tensor([high], dtype)}])
    (feature,) = tfredit.stats("a.tfrecord").features
    assert [(each.value, each.count) for each in feature.top] == [(low, 100), (high, 2)]
    assert (feature.quantiles[50], feature.mean) == (low, pytest.approx((100 * low + 2 * high) / 102))


def test_as_describes_lists_and_raw_bytes(cli):
    raw = np.arange(6, dtype="<i2").tobytes()
    write("a.tfrecord", [{"list": [1.0, 2, 3, 4], "raw": raw, "zipped": zlib.compress(raw)}])
    described = "--as 'list=float32[2,2],raw=int16[?,3],zipped=int16[6]' a.tfrecord"
    assert cli(f"head {described}").out.splitlines()[1:] == [
        "  list: float32[2,2] [[1.0, 2.0], [3.0, 4.0]]",
        "  raw: int16[2,3] [[0, 1, 2], [3, 4, 5]]",
        "  zipped: int16[6] [0, 1, 2, 3, 4, 5]",
    ]
    contents = [line.partition("all ")[2].strip() for line in cli(f"schema {described}").out.splitlines()[2:]]
    assert contents == ["float32[2,2]", "int16[2,3] raw", "int16[6] zlib"]
    assert [each["max"] for each in json.loads(cli(f"stats --json {described}").out)["features"]] == [4, 5, 5]


def test_what_does_not_fit_its_description_says_so(cli):
    write("a.tfrecord", [{"list": [1.0, 2, 3], "raw": bytes(8)}, {"list": [1.0, 2], "raw": bytes(7)}])
    described = "--as 'list=float32[?,2],raw=float32[2]' a.tfrecord"
    shown = cli(f"head {described}").out
    assert "[1.0, 2.0, 3.0] (3 values do not make a float32[?,2])" in shown and "<binary, 7 B> (7 bytes" in shown
    printed = cli(f"schema --code {described}")
    assert "a multiple of 2 values" in printed.err and "it holds binary" in printed.err
    assert printed.out.count("left as it is stored") == 2
    found = tfredit.stats("a.tfrecord", of="raw", as_={"raw": "float32[2]"})
    assert [(each.dtype, each.values) for each in found.features] == [("float32", 2), (None, 1)]
    assert "described as float32[2], but not every record" in cli("stats --as 'list=float32[2]' a.tfrecord").err
    for command in ("head", "schema", "stats", "view -o page.html"):
        assert "Did you mean 'list'" in cli(f"{command} --as lisst=float32 a.tfrecord", code=2).err


def test_tensorflow_parses_the_arrays(here, tf):
    def record(at):
        arrays = {
            "mixed": np.full((at + 1, 2), 0.1, ["float32", "float64"][at]),
            "ranks": np.ones([(2,), (1, 2)][at], np.int32),
            "words": np.array([b"a", b"b"], object),
            "raw": np.float16([[at, 2]]),
            "zipped": np.uint16([at] * (at + 1)),
            "list": np.uint8([[at, 1], [2, 3]]),
            "several": [np.int8([[at]]), np.int8([[1, 2], [3, 4]])],
            "rows": [np.int8([at]), np.int8([1, 2])],
            "sometimes": [np.float32([1, 2])] * at,
        }
        stored = {"raw": arrays["raw"].tobytes(), "zipped": zlib.compress(arrays["zipped"].tobytes())}
        stored["list"] = arrays["list"].ravel().tolist()
        for name in arrays.keys() - stored.keys():
            values = arrays[name] if isinstance(arrays[name], list) else [arrays[name]]
            stored |= {name: [tf.io.serialize_tensor(value).numpy() for value in values]} if values else {}
        return arrays, stored | {"clash": tensor([1], ["int64", "float32"][at])}

    (first, one), (second, other) = record(0), record(1)
    as_ = {"raw": "float16[1,2]", "zipped": "uint16[?]", "list": "uint8[2,2]"}
    parsed = list(parser(write("a.tfrecord", [one, other]), as_=as_))
    for arrays, tensors in zip([first, second], parsed, strict=True):
        for name, array in arrays.items():
            found = tensors[name].to_list() if isinstance(tensors[name], tf.RaggedTensor) else tensors[name].numpy()
            assert [np.asarray(each).tolist() for each in found] == [np.asarray(each).tolist() for each in array], name
    dtypes = {name: parsed[0][name].dtype.name for name in ("mixed", "list", "raw", "clash")}
    assert dtypes == {"mixed": "float64", "list": "uint8", "raw": "float16", "clash": "string"}
    frames = entry("frames", steps(*(texts(tensor([at, 1], "int32")) for at in range(3))))
    [(_, sequences)] = parser(write("b.tfrecord", [example(lists=[frames])]))
    assert sequences["frames"].numpy().tolist() == [[0, 1], [1, 1], [2, 1]]


def test_steps(cli, robot, tf):
    place, *shown = cli("head -n 1 robot").out.splitlines()
    assert place.endswith("record 0: 3 steps")
    assert shown[0] == "  steps/action: 3 steps of float32[2] [[0.0, 0.5], [1.0, 0.5], [2.0, 0.5]]"
    assert shown[1].startswith("  steps/image: 3 steps [<PNG 6×4×3, ")
    assert shown[2] == "  steps/is_last: 3 steps [false, false, true]"
    assert "1–3 steps × 2  all      float32[2] for each step" in cli("schema robot").out
    assert "  false  3   75.0%" in cli("stats --of steps/is_last robot").out
    first, last = payloads(robot)
    for where, payload, length in [
        (None, first, 3),
        (None, last, 1),
        ("index() = 0", first, 3),
        ("index() = 1", last, 1),
    ]:
        exec(tfredit.schema(robot, where=where).code(), namespace := {})
        episode = namespace["parse"](payload)
        assert episode["steps/state"].numpy().tolist() == [[0.1, at] for at in range(length)]
        assert (episode["steps/action"].shape, episode["steps/image"].shape) == ((length, 2), (length,))
        assert episode["steps/is_last"].dtype == tf.bool
    cli("view robot -o page.html")
    offered = re.findall(r"data-target='(.*?)'", Path("page.html").read_text())
    assert offered and not any("steps/action" in each for each in offered)


def test_class_names(cli):
    for name in ("cat", "dog", "fox"):
        Path("pictures", name).mkdir(parents=True)
        Path("pictures", name, "a.png").write_bytes(picture())
    cli("import pictures -o pets/ --tfds pets")
    assert "  label: 2 (fox)\n" in cli("head --columns label pets").out
    assert "3 classes: cat, dog, fox" in cli("schema pets").out
    assert "  1 (dog)  1   33.3%" in cli("stats --of label pets").out
    assert [each.class_name for each in tfredit.stats("pets", of="label").features[0].top] == ["cat", "dog", "fox"]
    assert [each.shown for each in tfredit.stats("pets", by="label").groups] == ["0 (cat)", "1 (dog)", "2 (fox)"]
    cli("view pets -o page.html")
    assert '<span class="label">label: 2 (fox)</span>' in Path("page.html").read_text()


def test_sound_and_pixel_sizes(cli):
    with wave.open(sound := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(bytes(56))
    write("a.tfrecord", [{"image": picture(size), "sound": sound.getvalue()} for size in [(6, 4), (3, 9)]])
    assert (
        "<PNG 6×4×3, " in (shown := cli("head a.tfrecord").out) and "<WAV int16, 1 channel, 16,000 Hz, 100 B>" in shown
    )
    for command in ("schema", "stats"):
        assert "PNG 3–6 × 4–9 × 3\n" in (out := cli(f"{command} a.tfrecord").out) and "WAV int16 mono 16000 Hz" in out


PICTURES = [
    ("JPEG", "L", 1, {}),
    ("JPEG", "RGB", 3, {"progressive": True, "comment": b"\xff\xc0 is no frame"}),
    ("JPEG", "CMYK", 3, {}),
    ("PNG", "I;16", 1, {}),
    ("PNG", "LA", 2, {}),
    ("PNG", "P", 3, {}),
    ("PNG", "P", 4, {"transparency": 0}),
    ("GIF", "P", 3, {}),
    ("BMP", "RGB", 3, {}),
    ("WEBP", "RGB", 3, {}),
    ("WEBP", "RGBA", 4, {}),
    ("WEBP", "RGBA", 4, {"lossless": True}),
    ("TIFF", "RGB", 3, {}),
    ("TIFF", "I;16B", 1, {}),
    ("TIFF", "L", 1, {"big_tiff": True}),
]


@given(st.sampled_from(PICTURES), st.integers(1, 300), st.integers(1, 9), st.integers(0, 200), st.integers(0, 255))
def test_headers_give_the_size_and_survive_damage(kind, width, height, place, byte):
    format, mode, channels, options = kind
    data = picture((width, height), mode, format, **options)
    assert pixel_size(data) == (width, height, channels)
    assert pixel_size(data[:place]) in (None, (width, height, channels), (width, height, channels - 1))
    assert min(pixel_size(data[:place] + bytes([byte]) + data[place + 1 :]) or [1]) > 0


def test_view_draws_arrays_and_puts_masks_last(cli):
    pixels = np.zeros((8, 10, 3), np.uint8)
    write("a.tfrecord", [{"a": picture((20, 20)), "b": tensor(pixels, "uint8"), "matrix": tensor(pixels[..., 0], "f")}])
    cli("view a.tfrecord -o page.html")
    assert [each.size for each in thumbnails()] == [(20, 20), (10, 8)]
    cli("view --as a=mask a.tfrecord -o page.html --force")
    assert [each.size for each in thumbnails()] == [(10, 8), (20, 20)]
    cli("view --as b=bytes a.tfrecord -o page.html --force")
    assert len(thumbnails()) == 1


def test_head_in_python_and_its_columns(cli):
    write("a.tfrecord", [*pets(), {"late": 1}])
    first = tfredit.head("a.tfrecord", 2, where="label > 0", columns=["label", "s*"])
    assert [(each.position, sorted(each)) for each in first] == [(1, ["label", "score"]), (2, ["label", "score"])]
    assert tfredit.Record(first[0].to_bytes()) == {name: read("a.tfrecord")[1][name] for name in ("label", "score")}
    assert f"{first}\n" == cli("head -n 2 --where 'label > 0' --columns 'label,s*' a.tfrecord").out
    assert cli("head -n 1 --json --columns label,late a.tfrecord").out == '{"label": [0]}\n'
    assert "Did you mean 'label'" in cli("head --columns lable a.tfrecord", code=2).err
    for function in (tfredit.head, tfredit.schema, tfredit.stats):
        assert f"{function('a.tfrecord')}\n" == cli(f"{function.__name__} a.tfrecord").out


def test_the_first_records_need_no_sound_ones_after_them(cli):
    Path(write("a.tfrecord", pets(50))).write_bytes(Path("a.tfrecord").read_bytes()[:-5])
    assert len(tfredit.head("a.tfrecord", columns="label")) == tfredit.schema("a.tfrecord", limit=5).records == 5
    assert tfredit.view("a.tfrecord", "page.html", limit=5).records == 5


def test_formulas_and_descriptions_on_a_pipe(here):
    write("a.tfrecord", [{"raw": bytes([at, 9])} for at in range(3)])
    with open("a.tfrecord", "rb") as file:
        out, err = spawn("stats --json --as raw=uint8 --of 'raw,size(raw)'", stdin=file).communicate()
    assert [(each["values"], each["max"]) for each in json.loads(out)["features"]] == [(6, 9), (3, 2)], err
