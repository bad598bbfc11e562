import json
from collections import Counter

import pytest
from hypothesis import given

import tfredit
from tests.inspect import odd_records
from tests.support import FIXTURES, entry, example, integers, pets, spawn, steps, texts, write
from tfredit.kernel import twin
from tfredit.kernel.wire import delimited
from tfredit.records.content import content_of


def by_name(found):
    return {feature.name: feature for feature in found.features}


@given(odd_records.records)
@pytest.mark.parametrize("with_numpy", [False, True])
def test_agrees_with_a_model_on_both_kernels(here, small_chunks, monkeypatch, with_numpy, records):
    if with_numpy:
        monkeypatch.setattr("tfredit.inspect.schema.survey._BYTES_WORTH_NUMPY", 0)
        monkeypatch.setattr("tfredit.inspect.schema.tally._LISTS_WORTH_NUMPY", 0)
    write("a.tfrecord", map(odd_records.payload, records))
    found = tfredit.schema("a.tfrecord")
    assert found.records == len(records)
    assert {(each.is_list, each.name) for each in found.features} == {
        (bool(section), name) for record in records for section in (0, 1) for name in record[section] or ()
    }
    for feature in found.features:
        seen = odd_records.features_named(records, feature.name, feature.is_list)
        lengths = [len(values) for _, values in seen if values]
        blobs = [value for kind, values in seen if kind == "bytes" for value in values]
        assert feature.types == Counter(kind for kind, _ in seen if kind)
        assert (feature.min_length, feature.max_length) == (min(lengths, default=None), max(lengths, default=None))
        assert feature.present == len(lengths)
        assert feature.no_type == seen.count((None, []))
        assert feature.empty_list == sum(bool(kind) and not values for kind, values in seen)
        assert feature.no_key == sum(feature.name not in (record[feature.is_list] or ()) for record in records)
        assert feature.content == Counter(content_of(blob) if blob else "empty" for blob in blobs)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tfredit.kernel.Layout", twin.Layout)
        assert tfredit.schema("a.tfrecord") == found


def test_keeps_the_kinds_of_missing_apart(cli):
    values = [texts(b"a", b"b"), texts(b""), texts(), b"", b""]
    lists = [entry("frames", steps(integers(1, 2), integers(3)))]
    write("a.tfrecord", [*(example(entry("x", value)) for value in values), example(lists=lists)], compression="gzip")
    assert cli("schema a.tfrecord").out.splitlines() == [
        "6 records (gzip)",
        "feature  type   length         present                                content",
        "x        bytes  1–2            2 (no key 1, no type 2, empty list 1)  text 2, empty 1",
        "frames   int64  2 steps × 1–2  2 steps (no key 5)",
    ]


def test_odd_wire_forms_count_with_the_others(here):
    unpacked = example(entry("x", delimited(3, b"\x08\x01" * 3)))
    write("a.tfrecord", [{"x": 1}, unpacked, {"x": [1, 2]}, unpacked])
    for where, expected in [(None, (4, 1, 3)), ("index() > 0", (3, 2, 3))]:
        (feature,) = tfredit.schema("a.tfrecord", where=where).features
        assert (feature.present, feature.min_length, feature.max_length) == expected


def test_sees_the_last_record_unless_limited(cli, small_chunks):
    write("a.tfrecord", [*pets(1500), tfredit.Record({"label": "late"})])
    result = cli("schema a.tfrecord")
    assert "int64 1,500, bytes 1" in result.out
    assert "cannot parse 'label': it is int64 and bytes" in result.err
    sample = cli("schema --limit 1500 a.tfrecord").out
    assert "1,500 records; the others were left out" in sample and "bytes 1 " not in sample
    assert not tfredit.schema("a.tfrecord", limit=1501).is_partial


def test_where_and_json(cli, small_chunks):
    write("d/a.tfrecord", pets(30))
    write("d/b.tfrecord", [{"label": 1, "extra": 1.5}], compression="zlib")
    found = json.loads(cli("schema --json --where label=1 d").out)
    assert (found["records"], found["is_partial"]) == (11, True)
    assert found["compressions"] == {"d/a.tfrecord": "none", "d/b.tfrecord": "zlib"}
    assert [(each["name"], each["no_key"]) for each in found["features"]][:2] == [("extra", 10), ("filename", 1)]
    assert list(by_name(tfredit.schema("d", where="index() = 30"))) == ["extra", "label"]
    assert "Did you mean 'label'" in cli("schema --where lable=1 d", code=2).err


def test_names_content(here, tf):
    write("a.tfrecord", [{"tensor": tf.io.serialize_tensor([1, 2]).numpy(), "raw": b"\1\0\0\0"}])
    found = by_name(tfredit.schema(["a.tfrecord", FIXTURES / "a.tfrecord"]))
    assert [found[name].content for name in ("tensor", "raw", "image")] == [{"tensor": 1}, {"binary": 1}, {"JPEG": 12}]


def test_reads_a_pipe(here):
    with open(FIXTURES / "a.tfrecord", "rb") as file:
        out, err = spawn("schema --code --where label=2", stdin=file).communicate()
    assert b"only 4 records" in out and b'"label": tf.io.FixedLenFeature([], tf.int64)' in out, err


def test_bad_input(cli, monkeypatch):
    write("a.tfrecord", [*pets(2), b"plain text"])
    assert "a.tfrecord, record 2" in cli("schema --where 'index() > 0' a.tfrecord", code=2).err
    assert "Give one" in cli("schema --code --json a.tfrecord", code=2).err
    monkeypatch.setattr("tfredit.inspect.summary.MAX_FEATURES", 2)
    assert "more than 2 different features" in cli("schema --limit 1 a.tfrecord", code=2).err
