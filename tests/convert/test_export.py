import csv
import json
import os
import pty
import shlex
import subprocess
import tty
from pathlib import Path

import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfredit
from tests.support import (
    FIXTURES,
    entry,
    example,
    floats,
    integers,
    payloads,
    pets,
    read,
    snapshot,
    spawn,
    steps,
    texts,
    write,
)
from tfredit.kernel.wire import delimited
from tfredit.records.forms import examine, open_draft

PICTURES = FIXTURES / "a.tfrecord"
PNG = b"\x89PNG\r\n\x1a\n..."
TWO_RUNS = example(entry("n", delimited(3, delimited(1, b"\1") + delimited(1, b"\2"))), entry("ok", integers(1)))
# The records of fixtures/export_v1.jsonl.
ODD_RECORDS = [
    example(entry("z", b""), entry("typed", integers()), entry("blank", texts(b"")), entry("", floats())),
    example(entry("f", floats(0.1, -0.0, float("inf"), b"\x01\x00\xa0\x7f", b"\xfd\x43\xae\x15"))),
    example(entry("n", integers(-(2**63), 2**53 + 1, 3)), entry("b", texts(b"\0\xff", "é\u2028\n".encode()))),
    example(entry("x", integers(1)), lists=[entry("x", steps(floats(1.5), b"", texts(b"a"))), entry("none", b"")]),
    example(lists=[]),
    example(),
    b"",
    TWO_RUNS,
    delimited(1, entry("a", integers(1)) + b"\x10\x01"),
]


def round_trip(source, name, **options):
    tfredit.export(source, name, force=True, **options)
    tfredit.import_(name, "back.tfrecord", force=True)
    return "back.tfrecord"


def test_json_lines_restore_every_byte(here):
    write("a", ODD_RECORDS)
    assert "2 records that protobuf and TensorFlow read differently" in tfredit.export("a", "a.jsonl").warnings[0]
    tfredit.import_("a.jsonl", "b")
    assert payloads("b") == ODD_RECORDS
    assert len(Path("a.jsonl").read_text().splitlines()) == len(ODD_RECORDS)


def test_version_1_still_imports(here):
    tfredit.import_(FIXTURES / "export_v1.jsonl", "a")
    assert payloads("a") == ODD_RECORDS


def test_no_records(here):
    assert payloads(round_trip(write("a", []), "a.jsonl")) == []


def test_corpus_survives(corpus, here):
    def meaning(payload):
        entries = open_draft(payload).entries()
        return {(section, name): each.SerializeToString() for section, name, each in entries}, examine(payload)[1:]

    listed = json.loads((corpus / "manifest.json").read_text())
    paths = [corpus / each["path"] for each in listed if each["kind"] in ("example", "sequence_example")]
    assert paths
    for path in paths:
        for old, new in zip(payloads(path), payloads(round_trip(path, "a.jsonl")), strict=True):
            assert new == old or meaning(new) == meaning(old), path


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"tfredit":2,"features":{}}', "has version 2"),
        ('{"label":1}', "no line of an export"),
        ('{"tfredit":1,"feature":{}}', "'feature' is not"),
        ('{"tfredit":1,"features":{"a":[]}}', "feature 'a'"),
        ('{"tfredit":1,"features":{"a":{"int64":[0.5]}}}', "feature 'a': 0.5 does not fit"),
        ('{"tfredit":1,"features":{"a":{},"a":{}}}', "twice"),
        ('{"tfredit":1,"features":{"\\udc80":{}}}', "not valid Unicode"),
        ('{"tfredit":1,"features":{"a":{"bytes":[{"file":"../secret"}]}}}', "leads out"),
        ('{"tfredit":1,"features":{"a":{"int', "not valid JSON"),
    ],
)
def test_a_bad_line_is_named(cli, line, said):
    Path("a.jsonl").write_text('{"tfredit":1}\n' + line)
    error = cli("import a.jsonl -o b", code=2).err
    assert "line 2" in error and said in error
    assert os.listdir() == ["a.jsonl"]


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_through_pipes(here, format):
    write("a", pets())
    with open("a", "rb") as file:
        exporting = spawn(f"export -o - --format {format} --where label=1", stdin=file)
    importing = spawn("import - -o b", stdin=exporting.stdout, stdout=subprocess.DEVNULL)
    assert (importing.communicate()[1].count(b"Wrote 2 records"), exporting.wait()) == (1, 0)
    assert read("b") == read("a")[1::3]


AWKWARD = ["007", "123", "-3", "1.5", "1,234", "nan", "[1, 2]", "[]", "", " ", " a", "=1+1", "'=1", "a;b", 'a"\r\n,b']


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_text_comes_back_through_import_and_update(cli, format):
    record = {f"={at}": text for at, text in enumerate(AWKWARD)} | {"list": AWKWARD, "n": [1, 2], "f": [0.1, 3.0]}
    write("a", [record | {"id": 1}, record | {"id": 2, "n": [3], "list": ["x"]}])
    assert read(round_trip("a", f"a.{format}")) == read("a")
    write("blank", [dict.fromkeys(record, "?") | {"id": key, "n": [0, 0, 0], "f": 0.0} for key in (1, 2)])
    cli(f"update --from a.{format} --key id blank -i")
    assert read("blank") == read("a")


@settings(max_examples=60)
@given(st.lists(st.text("a17 .,;|\t\r\n\"'[]=-eE+é", max_size=6), min_size=1, max_size=4), st.booleans())
def test_any_text_comes_back_from_csv(tmp_path_factory, values, alone):
    folder = tmp_path_factory.mktemp("csv")
    source = write(folder / "a", [{"text": value} | ({} if alone else {"x": 1.234}) for value in values])
    tfredit.export(source, folder / "a.csv")
    tfredit.import_(folder / "a.csv", folder / "b")
    assert read(folder / "b") == read(source)


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("value", [123456792.0, -(2.0**40), 1e19, 1e30, float("inf")])
def test_large_floats_come_back(here, value, format):
    write("a", [example(entry("x", floats(value)), entry("list", floats(value, 0.5)))])
    assert read(round_trip("a", f"a.{format}")) == read("a")


def test_csv_holds_no_formula(here):
    tfredit.export(write("a", [{"=name": "@SUM(1)", "n": -3, "x": -0.5}]), "a.csv")
    assert Path("a.csv").read_text() == "'=name,n,x\n'@SUM(1),-3,-0.5\n"


@pytest.mark.parametrize(
    ("unfit", "said"),
    [({"image": PNG}, "binary values of 'image'"), ({"s": [[1], [2]]}, "steps of 's'"), ({" x": 1}, "name of ' x'")],
)
def test_csv_drops_only_what_the_user_leaves_out(cli, unfit, said):
    kept = {"id": 1, "a,b": 2, "it's *": 3}
    write("a", [kept | unfit])
    error = cli("export a -o a.csv", code=2).err
    assert said in error and os.listdir() == ["a"]
    cli(["export", "a", "-o", "a.csv", *shlex.split(error[error.index("--columns") :])])
    cli("import a.csv -o b")
    assert read("b") == read(write("c", [kept]))


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_columns_pick_features(here, format):
    second = example(entry("id", integers(2)), entry("mixed", floats(0.5)), lists=[entry("s", steps(integers(1)))])
    write("a", [{"id": 1, "box/x": 2, "box/y": 3, "image": PNG, "mixed": 1}, second])
    back = round_trip("a", f"a.{format}", columns=["id", "box/*"], where="has(mixed)")
    assert read(back) == [{"id": [1], "box/x": [2], "box/y": [3]}, {"id": [2]}]


def test_columns_come_in_the_order_named_and_every_record_has_a_row(cli):
    write("a", [{"id": 1, "b": 2, "a": 3}, {"a": 4}])
    assert cli("export a -o - --format csv --columns id,* --columns b").out == "id,a,b\n1,3,2\n,4,\n"
    assert list(csv.reader(cli("export a -o - --format csv --columns id").out.splitlines())) == [["id"], ["1"], [""]]


def test_a_feature_in_doubt_can_be_left_out(cli):
    write("a", [TWO_RUNS])
    assert cli("export a -o - --columns ok").out == '{"tfredit":1,"features":{"ok":{"int64":[1]}}}\n'


@pytest.fixture
def terminal():
    """The name of a terminal, and a function that gives what it has been sent."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)

    def shown():
        os.write(theirs, b"<end>")
        data = b""
        while not data.endswith(b"<end>"):
            data += os.read(ours, 4096)
        return data.decode().removesuffix("<end>")

    yield os.ttyname(theirs), shown
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_a_terminal_gets_no_control_characters(cli, terminal, format):
    name, shown = terminal
    text = "é \x1b[2J \x9b2J \x7f \u202e \r\n \U000e0001 and more"
    write("a", [{text: text, "list": [text, text]}])
    cli(f"export a -o {name} --format {format}")
    sent = shown()
    assert "é" in sent and sent.replace("\n", "").isprintable() and sent.count("\n") == 1 + (format == "csv")
    with open(name, "wb") as file:
        assert spawn(f"export a -o - --format {format} -q", stdout=file, stderr=file).wait() == 0
    assert shown() == sent
    assert read(round_trip("a", f"a.{format}")) == read("a")
    if format == "jsonl":
        assert json.loads(sent) == json.loads(Path("a.jsonl").read_text())


@pytest.mark.parametrize("line", ["export a --format PARQUET", "reshard a"])
def test_a_terminal_gets_nothing_binary(cli, terminal, line):
    name, shown = terminal
    write("a", pets())
    assert "is a terminal" in cli(f"{line} -o {name}", code=2).err
    assert shown() == ""
    cli(f"{line} -o /dev/null")


def test_parquet_types(here):
    first = {"n": 1, "x": 0.5, "text": "é", "raw": b"\0", "list": [1, 2], "steps": [["a"], ["b", "c"]]}
    write("a", [first, example(entry("list", integers()), entry("n", b""), entry("untyped", b""))])
    tfredit.export("a", "a.parquet")
    table = pyarrow.parquet.read_table("a.parquet")
    assert table.to_pylist() == [first | {"untyped": None}, dict.fromkeys([*first, "untyped"]) | {"list": []}]
    assert [str(table.schema.field(name).type) for name in ("n", "x", "text")] == ["int64", "float", "string"]


def test_parquet_row_groups_are_bounded(here, small_chunks, monkeypatch):
    monkeypatch.setattr("tfredit.convert.exports.parquet.ROW_GROUP_BYTES", 500)
    assert read(round_trip(write("a", pets(200)), "a.parquet")) == read("a")
    assert pyarrow.parquet.ParquetFile("a.parquet").num_row_groups > 5


@pytest.mark.parametrize(
    ("records", "output", "said"),
    [
        ([TWO_RUNS], "a.csv", "record 0: protobuf and TensorFlow read this record differently: in 'n'"),
        ([TWO_RUNS], "a.parquet", "differently"),
        ([example(entry("a", integers(1))), example(entry("a", floats(1)))], "a.csv", "float and int64"),
        ([example(entry("a", integers(1)), lists=[entry("a", b"")])], "a.parquet", "both be the column"),
        ([{"image": PNG}], "a.csv", "--blobs DIR"),
        ([{}], "a.csv", "no feature that a column could hold"),
        (pets(), "a.csv --columns lable", "Did you mean 'label'"),
        (pets(), "a.jsonl --columns label,x*", "names 'x*'"),
        ([TWO_RUNS], "a.jsonl --columns n", "differently"),
        ([], "a.csv", "no record"),
        ([{"image": PNG}, b"text"], "a.jsonl --blobs images", "not an Example"),
        (pets(), "a.txt", "no format"),
        (pets(), "a --format csv --force", "would replace an input"),
        (pets(), "a.csv --blobs a", "needs a folder"),
    ],
)
def test_refusals_change_nothing(cli, records, output, said):
    write("a", records)
    before = snapshot()
    assert said in cli(f"export a -o {output}", code=2).err
    assert snapshot() == before


@pytest.mark.parametrize("output", ["a.jsonl", "a.csv", "a.parquet", "elsewhere/a.jsonl"])
def test_blobs_import_again(here, output):
    assert read(round_trip(PICTURES, output, blobs="images")) == read(PICTURES)
    assert Path("images/000011-x-image.jpg").read_bytes() == read(PICTURES)[11]["image"][0]
    os.rename("images", "moved")
    tfredit.import_(output, "again", root="moved")
    assert read("again") == read(PICTURES)


def test_paths_in_csv_cannot_replace_images(here):
    write("a", [{"id": 1, "image": PNG}, {"id": 2, "image": b""}, {"id": 3}])
    assert read(round_trip("a", "a.csv", blobs="images")) == read("a")
    with open("a.csv") as file:
        assert list(csv.reader(file))[:2] == [["id", "image@file"], ["1", "images/000000-image.png"]]


def test_blobs_stay_in_their_folder(here):
    names = ["../../up.png", "/tmp/x.png", "..\\up", "..", "a\0b", "x" * 5000, "same", "same"]
    write("a", [{"filename": name, "../a": [PNG, PNG + b"2"], "/A": PNG + b"3", "s": [[PNG], [PNG]]} for name in names])
    assert tfredit.export("a", "out/a.jsonl", blobs="out/images").blobs == 5 * len(names)
    assert (sorted(os.listdir()), sorted(os.listdir("out"))) == (["a", "out"], ["a.jsonl", "images"])
    assert len({name.lower() for name in os.listdir("out/images")}) == 5 * len(names)
    first = json.loads(Path("out/a.jsonl").read_text().splitlines()[0])
    assert first["features"]["/A"] == {"bytes": [{"file": "images/000000-up-A.2.png"}]}
    tfredit.import_("out/a.jsonl", "b")
    assert payloads("b") == payloads("a")


@pytest.mark.parametrize("link", ["000011-x-image.jpg", ".tfredit"])
def test_blobs_follow_no_link(cli, link):
    os.mkdir("images")
    Path("precious").write_text("mine")
    os.symlink("../precious", f"images/{link}")
    before = snapshot()
    assert "is a link" in cli(f"export {PICTURES} -o a.jsonl --blobs images --force", code=2).err
    assert snapshot() == before


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_jobs_change_no_byte(here, small_chunks, format):
    write("a", pets(60))
    for jobs in (1, 2):
        tfredit.export("a", f"{jobs}.{format}", where="label!=1", columns="*", jobs=jobs)
        tfredit.import_(f"{jobs}.{format}", f"back{jobs}", jobs=jobs)
    assert Path(f"1.{format}").read_bytes() == Path(f"2.{format}").read_bytes()
    assert Path("back1").read_bytes() == Path("back2").read_bytes() and len(read("back2")) == 40
