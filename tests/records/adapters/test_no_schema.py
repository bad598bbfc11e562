import json
import struct

import numpy as np
import pytest

import tfredit
from tests.support import payloads, pets, read, write
from tfredit import ops
from tfredit.kernel.wire import delimited
from tfredit.records.arrays.codec import pack
from tfredit.records.display import ANY_TENSOR


def message(number):
    """It starts with a double, as an event does."""
    return b"\x09" + struct.pack("<d", 0.1) + delimited(5, b"s0001") + delimited(6, bytes([8, number]))


def test_head_and_diff_show_any_record(cli):
    write("a", [message(1), b"hello", b"\xff\x00", pack(np.float32([1, 2]), ANY_TENSOR), pets()[0]])
    shown = cli("head a").out
    for line in ["1: 0.1", '5: "s0001"', "6/1: 1", '(record): "hello"', "(record): <binary, 2 B>", "label: 0"]:
        assert f"  {line}\n" in shown
    assert "(record): float32[2] [1.0, 2.0]" in shown
    write("b", [message(2), *payloads("a")[1:]])
    assert "6/1: 1 → 2" in cli("diff a b", code=1).out
    said = cli("set x=1 a -i", code=2).err
    assert "another kind of protobuf message" in said and "--proto" in said


def test_head_shows_every_public_file(cli, corpus):
    for file in json.loads((corpus / "manifest.json").read_text()):
        if file["records"]:
            assert "\n  " in cli(["head", corpus / file["path"]]).out, file["path"]


def test_raw_records_are_read_and_mapped(here):
    write("a", [b"one", b"two", b"\xff"])
    assert list(tfredit.read("a", raw=True, where="index() > 0")) == [b"two", b"\xff"]
    upper = ops.MapBytes(lambda data: tfredit.DELETE if data == b"two" else data.upper())
    report = tfredit.edit("a", upper, output="b", save_patch="p")
    assert (payloads("b"), report.changed, report.deleted) == ([b"ONE", b"\xff"], 1, 1)
    tfredit.patch("p", "b", reverse=True, in_place=True)
    assert payloads("b") == payloads("a")
    with pytest.raises(tfredit.Error, match="returned 'one'"):
        tfredit.edit("a", ops.MapBytes(bytes.decode), dry_run=True)


def test_the_bytes_of_a_tfds_dataset_are_not_mapped(here):
    tfredit.reshard(write("a", pets(3)), "d/1.0.0/", tfds="d", split="train")
    rename = ops.MapBytes(lambda data: data.replace(b"label", b"class"))
    for destination in ({"in_place": True}, {"output": "out/1.0.0/"}):
        with pytest.raises(tfredit.Error, match="metadata cannot follow"):
            tfredit.edit("d/1.0.0", rename, **destination)
    assert tfredit.verify("d/1.0.0").ok


def test_the_bytes_of_examples_are_mapped_by_a_condition(here):
    write("a", pets(3))
    tfredit.edit("a", ops.MapBytes(lambda data: data.replace(b"jpg", b"png"), where="label=1"), in_place=True)
    assert [each["filename"] for each in read("a")] == [[b"0.jpg"], [b"1.png"], [b"2.jpg"]]
