import gzip
import os
import zlib
from pathlib import Path

import pytest

import tfredit
from tests.support import pets, read, snapshot, write
from tfredit.storage.compression import detect_compression

COMMANDS = ["set label=1", "reshard", "repair"]


@pytest.fixture(autouse=True)
def inputs(here):
    plain = write("plain.tfrecord", pets()).read_bytes()
    Path("named.tfrecord.gz").write_bytes(gzip.compress(plain))
    Path("hidden.tfrecord").write_bytes(zlib.compress(plain))
    Path("table.csv").write_text("name,label\nrex,1\ntom,2\n")


def compression(path):
    return detect_compression(Path(path).read_bytes())


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("plain.tfrecord", "o.tfrecord.gz", "gzip"),
        ("plain.tfrecord", "o.zlib", "zlib"),
        ("hidden.tfrecord", "o.GZ", "gzip"),
        ("named.tfrecord.gz", "o.tfrecord", "none"),
        ("named.tfrecord.gz --compression gzip", "o.tfrecord", "gzip"),
        ("hidden.tfrecord", "o.tfrecord", "zlib"),
    ],
)
def test_the_name_chooses_the_compression(cli, command, source, output, expected):
    cli(f"{command} {source} -o {output}")
    assert (compression(output), len(read(output))) == (expected, 6)


def test_rejects_go_by_their_own_name(cli):
    cli("delete --where label=1 named.tfrecord.gz -i --rejects a.tfrecord")
    cli("delete --where label=1 plain.tfrecord -o b.tfrecord --rejects b.gz")
    assert list(map(compression, ["named.tfrecord.gz", "a.tfrecord", "b.tfrecord", "b.gz"])) == [
        "gzip", "none", "none", "gzip",
    ]  # fmt: skip


@pytest.mark.parametrize("command", COMMANDS)
def test_a_folder_gets_a_name_that_fits(cli, command):
    cli(f"{command} named.tfrecord.gz -o same/")
    cli(f"{command} named.tfrecord.gz -o plain/ --compression none")
    assert [compression("same/named.tfrecord.gz"), compression("plain/named.tfrecord")] == ["gzip", "none"]


def test_in_place_the_compression_stays(cli):
    os.rename("plain.tfrecord", "plain.gz")
    cli("set label=1 plain.gz -i")
    assert compression("plain.gz") == "none"
    assert "the name says gzip" in cli("set label=1 named.tfrecord.gz -i --compression none", code=2).err


@pytest.mark.parametrize(
    "line", [*(f"{command} plain.tfrecord" for command in COMMANDS), "import table.csv", "set a=1 'p*' 'h*'"]
)
@pytest.mark.parametrize("output", ["o.parquet", "o.CSV", "o.jsonl.gz", "o.array_record", "o.gz --compression none"])
def test_a_name_that_would_lie_is_refused(cli, line, output):
    before = snapshot()
    said = cli(f"{line} -o {output}", code=2).err
    assert ("--compression" if "none" in output else "tfredit export") in said
    assert snapshot() == before


@pytest.mark.parametrize("output", ["o.json", "o.xlsx", "o.tfrecord.zst", "o.tar.gz"])
def test_records_are_not_named_as_documents_or_archives(cli, output):
    assert "its name says" in cli(f"set label=1 plain.tfrecord -o {output}", code=2).err


@pytest.mark.parametrize("name", ["o.csv", "o.jsonl"])
@pytest.mark.parametrize(("ending", "decompress"), [(".gz", gzip.decompress), (".zlib", zlib.decompress)])
def test_an_export_is_compressed_as_named(cli, name, ending, decompress):
    for output in (name, name + ending):
        cli(f"export plain.tfrecord --columns label -o {output}")
    assert decompress(Path(name + ending).read_bytes()) == Path(name).read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "export plain.tfrecord --format parquet -o",
        "set label=1 plain.tfrecord -i --save-patch",
        "diff plain.tfrecord hidden.tfrecord --html",
        "diff plain.tfrecord hidden.tfrecord --save-patch",
        "view plain.tfrecord -o",
        "index plain.tfrecord -o",
    ],
)
def test_what_is_never_compressed_is_not_named_so(cli, line):
    before = snapshot()
    assert "the name says gzip" in cli(f"{line} o.gz", code=2).err
    assert snapshot() == before


def test_the_writer_follows_the_same_rule():
    assert compression(write("w.gz", pets())) == "gzip"
    with pytest.raises(tfredit.Error, match="export"):
        tfredit.Writer("w.parquet")
    with pytest.raises(tfredit.Error, match="the name says gzip"):
        tfredit.Writer("w.gz", compression="zlib")


def test_an_index_cannot_follow_into_a_name_that_says_gzip(cli):
    Path("o.gz.idx").write_text("0 16\n")
    assert "cannot point into a gzip file" in cli("set label=1 plain.tfrecord -o o.gz --dry-run", code=2).err
