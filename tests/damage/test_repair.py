import gzip
import json
from pathlib import Path

import pytest

import tfredit
from tests.damage.damaged import PAGE, PETS, crlf, flipped, framed, noise
from tests.support import payloads, snapshot, spawn

pytestmark = pytest.mark.usefixtures("here")

WHOLE = framed(PETS)
SECOND, THIRD = len(framed(PETS[:1])), len(framed(PETS[:2]))


def test_the_report_accounts_for_every_byte(cli):
    damaged = flipped(WHOLE, SECOND) + PAGE
    Path("a.tfrecord").write_bytes(damaged)
    (file,) = json.loads(cli("repair a.tfrecord -o b.tfrecord --json").out)["files"]
    assert payloads("b.tfrecord") == PETS[:1] + PETS[2:]
    assert Path("a.tfrecord").read_bytes() == damaged
    lost = [(each["kind"], each["start"], each["end"]) for each in file["lost"]]
    assert lost == [("header", SECOND, THIRD), ("page", len(WHOLE), len(damaged))]
    assert file["searched"] == [{"first": 1, "records": 6, "start": THIRD, "end": len(WHOLE)}]
    assert file["bytes_kept"] == Path("b.tfrecord").stat().st_size == len(damaged) - file["bytes_lost"]
    out, err = cli("repair a.tfrecord -o b.tfrecord --force")
    assert f"lost bytes {SECOND} to {THIRD}" in out and "found by searching" in out and "Saved 7 records" in err


@pytest.mark.parametrize(
    ("content", "unpack"),
    [(WHOLE, bytes), (crlf(WHOLE), bytes), (gzip.compress(gzip.compress(WHOLE)), gzip.decompress)],
)
def test_the_original_comes_back_where_nothing_was_lost(content, unpack):
    Path("a").write_bytes(content)
    assert tfredit.repair("a", "b").bytes_lost == 0
    assert unpack(Path("b").read_bytes()) == WHOLE


@pytest.mark.parametrize("content", [b"", PAGE, noise(5000), WHOLE[:20], gzip.compress(b"text, not records")])
@pytest.mark.parametrize("output", ["b", "out/", "-"])
def test_with_nothing_to_save_nothing_is_written(cli, content, output):
    Path("a").write_bytes(content)
    assert cli(f"repair a -o {output}", code=1).out == ""
    assert snapshot() == {"a": content}


def test_the_input_and_other_files_are_never_replaced(cli):
    Path("a").write_bytes(WHOLE[:-1])
    Path("b").write_bytes(b"mine")
    before = snapshot()
    assert "also an input" in cli("repair a -o a --force", code=2).err
    assert "already exists" in cli("repair a -o b", code=2).err
    assert "-o OUT" in cli("repair a", code=2).err
    assert snapshot() == before


def test_it_works_in_a_pipe():
    process = spawn("repair", stdin=-1)
    out, err = process.communicate(WHOLE + PAGE)
    assert (out, process.returncode) == (WHOLE, 0)
    assert b"standard input: lost bytes" in err


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_dataset_comes_out_whole_with_true_sidecars(cli, jobs):
    Path("data").mkdir()
    names = [f"pets-train.tfrecord-0000{number}-of-00003" for number in range(3)]
    for name in names:
        Path("data", name).write_bytes(WHOLE)
    split = {"name": "train", "shardLengths": ["8"] * 3, "numBytes": str(3 * sum(map(len, PETS)))}
    Path("data/dataset_info.json").write_text(json.dumps({"name": "pets", "splits": [split]}))
    Path("data/README.md").write_text("Pets")
    cli("index data")
    cli("verify data")
    Path("data", names[0]).write_bytes(flipped(WHOLE, 20))
    Path("data", names[1]).write_bytes(PAGE)
    Path("data", f".{names[0]}.crc").write_bytes(b"crc\0\0\0\2\0stale")
    before = snapshot("data")
    assert "has no intact record" in cli(f"repair data -o fixed -j {jobs}").err
    assert snapshot("data") == before
    assert snapshot("fixed").keys() == before.keys() - {f".{names[0]}.crc"}
    assert json.loads(Path("fixed/dataset_info.json").read_text())["splits"][0]["shardLengths"] == ["7", "0", "8"]
    assert "15 records in 3 files" in cli("verify fixed").out


def test_no_output_is_an_error():
    Path("a").write_bytes(WHOLE)
    for call in (tfredit.repair, tfredit.reshard, tfredit.export, tfredit.import_):
        with pytest.raises(tfredit.Error, match="the output must be a path, not None"):
            call("a", None)
