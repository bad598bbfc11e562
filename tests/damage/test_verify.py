import gzip
import io
import json
import zlib
from pathlib import Path

import pytest
from PIL import Image

import tfredit
from tests.damage.damaged import PAGE, PETS, crlf, crlf_where_bare, flipped, framed, header, noise
from tests.support import FIXTURES, entry, example, floats, integers, pets, snapshot, steps, texts, write
from tfredit.kernel.wire import delimited

pytestmark = pytest.mark.usefixtures("here")

WHOLE = framed(PETS)
SECOND = len(framed(PETS[:1]))
# What TensorFlow wrote for the records hello0 and hello1, cut short.
SNAPPY = bytes.fromhex("000000396e0406000901347369d53768656c6c6f3051c7f11442160010318623ec164216001032e7")
TWO_RUNS = delimited(3, delimited(1, b"\x01") + delimited(1, b"\x02"))


def faults(inputs="a.tfrecord", **options):
    return [(each.kind, each.path, each.record, each.offset) for each in tfredit.verify(inputs, **options).faults]


def picture(format="JPEG"):
    Image.frombytes("L", (32, 32), noise(1024)).save(file := io.BytesIO(), format)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (WHOLE[: SECOND + 5], "ends inside a record's header"),
        (WHOLE[:-5], "ends 5 bytes before its last record does"),
        (gzip.compress(WHOLE)[:-5], "gzip stream is cut short"),
        (flipped(WHOLE, 20), "checksum of the record's data is wrong"),
        (flipped(WHOLE, SECOND), "checksum of the record's length is wrong"),
        (WHOLE + bytes(100), "zero bytes"),
        (WHOLE[:-20] + bytes(100), "zero bytes"),
        (WHOLE + PAGE, "HTML or XML page"),
        (WHOLE[:-20] + PAGE, "HTML or XML page"),
        (gzip.compress(WHOLE) + PAGE, "HTML or XML page"),
        (b"<!DOCTYPE html><html>Not found</html>", "HTML or XML page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull"),
        (gzip.compress(gzip.compress(WHOLE)), "gzip was applied twice"),
        (crlf(WHOLE), "CRLF"),
        (crlf_where_bare(framed([b"a\r\nb\n"])), "CRLF"),
        (crlf(framed([b"0123456789"])), "CRLF"),
        (crlf(framed([noise(3_000_000)])), "CRLF"),
        (gzip.compress(crlf(WHOLE)), "CRLF"),
        (crlf(gzip.compress(framed([noise(9000)]), mtime=0)), "CRLF"),
        (SNAPPY, "Snappy data as TensorFlow writes it"),
        (b"\0\0\0\x6e" + SNAPPY, "Snappy data as Hadoop writes it"),
        (b"\xff\x06\x00\x00sNaPpY" + noise(30), "snappy.stream_decompress"),
        (PETS[0], "one bare Example"),
        (header(2**40) + WHOLE, "claims a record of 1,099,511,627,776 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_by_verify_and_by_other_commands(cli, content, named):
    Path("a.tfrecord").write_bytes(content)
    assert named in cli("verify a.tfrecord", code=1).out
    assert named in cli("count a.tfrecord", code=2).err


def test_tensorflows_snappy_converts_as_the_hint_says(tf):
    from tensorflow.python.lib.io import _pywrap_record_io as record_io

    payloads = [noise(100_000, seed) for seed in range(5)]
    writer = record_io.RecordWriter("FILE", record_io.RecordWriterOptions("SNAPPY"))
    for payload in payloads:
        writer.write(payload)
    writer.close()
    (fault,) = tfredit.verify("FILE").faults
    exec(fault.hint.partition("\n")[2], {})
    assert Path("OUT").read_bytes() == framed(payloads)


@pytest.mark.parametrize("content", [b"", WHOLE, gzip.compress(WHOLE), gzip.compress(WHOLE) * 2, zlib.compress(WHOLE)])
@pytest.mark.parametrize("name", ["a.tfrecord", "a.gz"])
def test_an_intact_file_passes_whatever_its_name(cli, content, name):
    Path(name).write_bytes(content)
    assert cli(f"verify {name}").out.startswith("No faults")
    assert not cli(f"verify -q {name}").out


@pytest.mark.parametrize("jobs", [1, 2])
def test_it_goes_on_past_faults_and_counts_those_that_it_does_not_list(cli, jobs):
    Path("a.tfrecord").write_bytes(flipped(WHOLE, SECOND + 20) * 30)
    Path("b.tfrecord").write_bytes(WHOLE[:-1])
    found = json.loads(cli(f"verify . --json -j {jobs}", code=1).out)
    assert (found["ok"], found["records"], found["counts"]) == (False, 30 * 7 + 7, {"checksum": 30, "cut": 1})
    places = [(each["record"], each["offset"]) for each in found["faults"]]
    assert places[:-1] == [(1 + 8 * copy, SECOND + len(WHOLE) * copy) for copy in range(10)]
    assert "20 not listed" in cli("verify .", code=1).out


def test_mixed_types_are_placed_across_files(small_chunks):
    write("a.tfrecord", pets(20))
    late = [*PETS, example(entry("label", b"")), *[example(entry("label", floats(1)))] * 2]
    write("b.tfrecord", late)
    (fault,) = tfredit.verify(".").faults
    assert (Path(fault.path).name, fault.record, fault.offset) == ("b.tfrecord", 9, len(framed(late[:9])))
    assert fault.message.startswith("label is float in 2 records, but int64 in 28")


def test_steps_of_several_types_are_a_fault():
    write("a.tfrecord", [example(lists=[entry("x", steps(integers(1), floats(1)))])])
    assert faults() == [("mixed types", "a.tfrecord", 0, 0)]


@pytest.mark.parametrize(
    ("payload", "is_fault"),
    [
        (example(entry("n", TWO_RUNS)), True),
        (example(entry("n", integers(1) + floats(1))), True),
        (example(entry("n", integers(1)), delimited(1, delimited(1, b"no value"))), True),
        (example(entry("n", integers(1)), b"\x18\x01"), True),
        (example(entry(b"\xff", integers(1))), True),
        (example(entry("n", integers(1)), entry("n", integers(2))), False),
        (example(entry("n", delimited(3, b"\x08\x01\x08\x02"))), False),
    ],
)
def test_forms_that_tensorflow_rejects_or_misreads_are_faults(payload, is_fault):
    Path("a.tfrecord").write_bytes(framed([PETS[0], payload]))
    assert faults() == [("wire form", "a.tfrecord", 1, SECOND)] * is_fault


def test_other_records_are_a_fault_only_among_examples():
    for payloads, record in [([b"text", b"", b"more"], None), ([*PETS, b"text"], 8), ([b"a", PETS[0], b"b"], 1)]:
        Path("a.tfrecord").write_bytes(framed(payloads))
        assert [fault[::2] for fault in faults()] == ([] if record is None else [("mixed records", record)])


def member_ending_at(end):
    members = (gzip.compress(framed([noise(size)]), 0) for size in range(end - 100, end))
    return next(member for member in members if len(member) == end)


@pytest.mark.parametrize(
    ("start", "is_misread"),
    [
        (lambda: gzip.compress(WHOLE), False),
        (lambda: gzip.compress(WHOLE) + gzip.compress(b""), True),
        (lambda: member_ending_at(256 * 1024 + 4), True),
        (lambda: member_ending_at(256 * 1024 + 40), False),
        (lambda: zlib.compress(WHOLE), True),
    ],
)
def test_joined_streams_are_a_fault_where_tensorflow_reads_less(tf, start, is_misread):
    compress = gzip.compress if (content := start()).startswith(b"\x1f") else zlib.compress
    Path("a.tfrecord").write_bytes(content + compress(framed([b""])))
    assert [fault[0] for fault in faults(tensorflow=True)] == ["streams", "tensorflow"] * is_misread


def test_tensorflow_names_the_records_that_it_rejects(tf):
    rejected = example(entry("n", integers(1)), delimited(1, delimited(1, b"no value")))
    sequence = example(entry("label", integers(1)), lists=[entry("x", steps(floats(1), floats(2)))])
    for last in (PETS[0], sequence):
        Path("a.tfrecord").write_bytes(framed([*PETS, rejected, *PETS, example(entry("label", texts(b"\xff"))), last]))
        assert [fault[2] for fault in faults(tensorflow=True) if fault[0] == "tensorflow"] == [8, 17]


@pytest.mark.parametrize("jobs", [1, 2])
def test_images_are_found_by_content_even_if_another_file_shows_it(jobs):
    good = [{"photo": picture(format), "name": "x", "raw": noise(50)} for format in ("JPEG", "PNG", "GIF")]
    write("a.tfrecord", [*good, {"photo": picture()[:-200], "name": "", "raw": b"\xff\xd8\xff"}])
    write("b.tfrecord", [{"photo": b""}, {"photo": PAGE}])
    assert faults(".") == []
    found = tfredit.verify(".", images=True, jobs=jobs).faults
    assert [(Path(fault.path).stem, fault.record) for fault in found] == [("a", 3), ("b", 0), ("b", 1)]
    assert found[1].message == "photo: the image is empty"


def test_images_that_are_all_empty_are_known_by_their_name():
    write("a.tfrecord", [{"image/encoded": b"", "note": b""}])
    assert faults(images=True) == [("image", "a.tfrecord", 0, 0)]


def test_a_check_that_finds_nothing_to_check_says_so(cli):
    write("a.tfrecord", pets())
    assert cli("verify --images --boxes a.tfrecord").err.count("checked nothing") == 2


def test_boxes_are_checked_against_the_label_map(cli):
    cli(["verify", "--images", "--boxes", "--label-map", FIXTURES / "label_map.pbtxt", FIXTURES / "scenes.tfrecord"])
    box = {"o/bbox/xmin": 0.5, "o/bbox/xmax": 0.75, "o/bbox/ymin": 0.0, "o/bbox/ymax": 1.0}
    write("a.tfrecord", [box, box | {"o/bbox/xmax": 0.25}, box | {"o/class/label": 99}])
    assert [fault[2] for fault in faults(prefix="o/")] == [1]
    assert [fault[2] for fault in faults(prefix="o/", label_map=FIXTURES / "label_map.pbtxt")] == [1, 2]


def test_a_stale_index_is_named_and_mended_unless_its_shard_is_damaged(cli):
    Path("a.tfrecord").write_bytes(WHOLE)
    Path("a.tfrecord.idx").write_text(f"0 {SECOND}\n")
    assert "a.tfrecord.idx: this index does not fit" in cli("verify a.tfrecord", code=1).out
    assert "a.tfrecord.idx: mended" in cli("verify a.tfrecord --fix-sidecars").out
    assert len(Path("a.tfrecord.idx").read_text().splitlines()) == len(PETS)
    for damaged in (WHOLE[:-1], crlf(WHOLE)):
        Path("a.tfrecord").write_bytes(damaged)
        before = snapshot()
        assert "left as they are" in cli("verify a.tfrecord --fix-sidecars", code=1).err
        assert snapshot() == before


def test_the_counts_of_a_split_with_a_damaged_shard_are_not_mended(cli):
    Path("pets-train.tfrecord-00000-of-00002").write_bytes(WHOLE)
    Path("pets-train.tfrecord-00001-of-00002").write_bytes(WHOLE[:-30])
    split = {"name": "train", "shardLengths": ["8", "8"], "numBytes": str(2 * sum(map(len, PETS)))}
    Path("dataset_info.json").write_text(json.dumps({"name": "pets", "splits": [split]}))
    before = snapshot()
    cli("verify . --fix-sidecars", code=1)
    assert snapshot() == before
    Path("pets-train.tfrecord-00001-of-00002").write_bytes(WHOLE[:SECOND])
    assert "shardLengths says 8" in cli("verify .", code=1).out
    cli("verify . --fix-sidecars")
    assert json.loads(Path("dataset_info.json").read_text())["splits"][0]["shardLengths"] == ["8", "1"]


def test_every_public_file_gets_the_right_verdict(corpus, tf):
    manifest = json.loads((corpus / "manifest.json").read_text())
    for each in manifest if isinstance(manifest, list) else manifest["files"]:
        found = tfredit.verify(corpus / each["path"], images=True, boxes=True, tensorflow=True)
        assert (found.ok, found.records) == (each["records"] is not None, each["records"] or 0), found.faults


def test_mending_is_not_suggested_for_metadata_that_is_not_json():
    write("d/pets-train.tfrecord-00000-of-00001", pets())
    Path("d/dataset_info.json").write_text("{")
    assert [fault.hint for fault in tfredit.verify("d").faults] == ["Restore the file, or correct it by hand."]
