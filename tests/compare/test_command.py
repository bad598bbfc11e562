import json
import os
import subprocess
from pathlib import Path

import pytest

import tfredit
from tests.support import payloads, pets, snapshot, spawn, write


@pytest.fixture(autouse=True)
def datasets(here):
    write("a", pets())
    write("b", [pet | {"label": 3} if pet["filename"] == "2.jpg" else pet for pet in pets()])


def test_one_change(cli):
    assert cli("diff a b", code=1).out.splitlines() == [
        "a, record 2 → b, record 2",
        "  label: 2 → 3",
        "",
        "label differs in 1 record",
        "  1 × 2 → 3",
        "1 changed, 0 added, 0 removed, 5 unchanged.",
    ]
    assert cli("diff a b --summary", code=1).out.startswith("label differs")
    assert cli("diff a b --limit 0", code=1).out.startswith("… and 1 more.")
    assert cli("diff a b --quiet", code=1) == ("", "")
    assert cli("diff a b --ignore label,score").out == "No differences in 6 records.\n"


def test_json(cli):
    report = json.loads(cli("diff a b --key filename --json", code=1).out)
    assert [report[name] for name in ("unchanged", "changed", "added", "removed")] == [5, 1, 0, 0]
    assert report["features"] == {"label": 1}
    assert report["differences"][0]["changes"] == {"label": ["2", "3"]}


def test_colour_and_control_characters(cli, monkeypatch):
    write("c", [{"\x1b[2Jname": "[bold]\x1b]0;title\x07"}])
    assert "\x1b" not in cli("diff a c", code=1).out
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[31m2\x1b[0m → \x1b[32m3\x1b[0m" in cli("diff a b", code=1).out


@pytest.mark.parametrize("mode", ["", "--key filename", "--unordered"])
def test_shards_and_compression_do_not_count(cli, mode):
    write("set/0.tfrecord", pets()[:1], compression="gzip")
    write("set/1.tfrecord", [])
    write("set/2.tfrecord", pets()[1:], compression="zlib")
    cli(f"diff a set {mode}")
    write("empty", [])
    assert "0 changed, 0 added, 6 removed" in cli(f"diff set empty {mode}", code=1).out
    cli(f"diff empty empty {mode}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a b --key filname", "Did you mean 'filename'?"),
        ("a a --ignore lable", "Did you mean 'label'?"),
        ("a a --unordered --ignore 'debug/*'", "The features are 'filename', 'label', 'score'."),
        ("a b --key ''", "not a feature name"),
        ("a b --atol -1", "0 or more"),
        ("a b --rtol nan", "0 or more"),
        ("a", "got 1"),
        ("a b b", "Put a glob in quotes"),
        ("a missing", "no such file"),
        ("- -", "only one side"),
        ("a b --html b --force", "also an input"),
        ("a a --save-patch b", "--force"),
        ("a b --html x --save-patch ./x", "one file"),
        ("a b --key nope --html page.html --save-patch x", "no record has"),
    ],
)
def test_slips_are_errors_that_leave_nothing(cli, line, message):
    before = snapshot()
    out, err = cli(f"diff {line}", code=2)
    assert message in err and not out
    assert snapshot() == before


def test_a_key_must_be_on_both_sides(cli):
    write("c", [{"name": "0.jpg"}])
    assert "c: --key: no record has a feature 'filename'" in cli("diff a c --key filename", code=2).err


@pytest.mark.parametrize("mode", ["", "--key filename"])
def test_the_same_damage_on_both_sides_is_an_error(cli, mode):
    damaged = bytearray(Path("a").read_bytes())
    damaged[-10] ^= 1
    Path("c").write_bytes(damaged)
    assert "c, record 5" in cli(f"diff c c {mode}", code=2).err


@pytest.mark.parametrize("line", ["- b", "b - --key filename"])
def test_standard_input_and_no_temporary_file(line):
    os.mkdir("temporary")
    process = spawn(f"diff {line}", stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": "temporary"})
    out, err = process.communicate(Path("a").read_bytes())
    assert (process.returncode, err) == (1, b"")
    assert b"standard input, record 2" in out and b"1 changed" in out
    assert os.listdir("temporary") == []


def test_a_closed_pipe_keeps_the_verdict():
    with spawn("diff a b") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_file_that_changes_between_the_passes_is_an_error():
    def rewrite(done, total):
        if done == total:
            write("a", pets(9))

    with pytest.raises(tfredit.Error, match="another program changed"):
        tfredit.diff("a", "b", key="filename", progress=rewrite)


@pytest.mark.parametrize("folder", ["tfx-taxi", "roboflow-chess"])
def test_one_edit_of_a_public_file(cli, corpus, folder):
    source = max((corpus / folder).rglob("*tfrecord*"), key=lambda path: path.stat().st_size)
    cli(["set", "checked=1", "--where", "index()=3", source, "-o", "c"])
    result = tfredit.diff(source, "c")
    assert (result.unchanged, result.features) == (len(payloads(source)) - 1, {"checked": 1})
    assert [each.changes for each in result.differences] == [{"checked": ("(absent)", "1")}]
