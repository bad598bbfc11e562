import json
import os
from pathlib import Path

import pytest

from tests.support import pets, read, snapshot, write
from tfredit.cli.app import COMMANDS

RECORD = {"id": [b"12"], "label": [1], "w": [0.5], "box": [1.0, 2.0], "name": [b"cat"], "d/a": [1], "d/b": [2]}
GONE = None


@pytest.mark.parametrize(
    ("edit", "changes"),
    [
        ("set id=007 w=3 label=3.0", {"id": [b"007"], "w": [3.0], "label": [3]}),
        (
            """set a=3 b=3.0 c=007 'v="3"' 'e=""' 't="@[x"'""",
            {"a": [3], "b": [3.0], "c": [b"007"], "v": [b"3"], "e": [b""], "t": [b"@[x"]},
        ),
        (
            "set box=[0.5,1,2] 'tags=[a, \"b, c\"]' n=[1,2.5]",
            {"box": [0.5, 1.0, 2.0], "tags": [b"a", b"b, c"], "n": [1.0, 2.5]},
        ),
        ("set box[0]=0.5 box[-1]=7", {"box": [0.5, 7.0]}),
        ("set box[*]=0", {"box": [0.0, 0.0]}),
        ("set box=[0] name=[]", {"box": [0.0], "name": []}),
        ("set name=@blob url=a=b", {"name": [b"\0\1"], "url": [b"a=b"]}),
        ("set label:='label + 1' box:='box * w' n:=label", {"label": [2], "box": [0.5, 1.0], "n": [1]}),
        ("set 'box[:]:=max(box)'", {"box": [2.0]}),
        ("set label=5 n=5 --if-missing", {"n": [5]}),
        ("set n=3 label=cat --type n=float --type label=bytes", {"n": [3.0], "label": [b"cat"]}),
        ("set {a=b}=1", {"a=b": [1]}),
        ("rename id=name name=id", {"id": [b"cat"], "name": [b"12"]}),
        ("rename 'd/*=e/*'", {"d/a": GONE, "d/b": GONE, "e/a": [1], "e/b": [2]}),
        ("rename id=label --overwrite", {"id": GONE, "label": [b"12"]}),
        ("drop id,'d/*'", {"id": GONE, "d/a": GONE, "d/b": GONE}),
        ("keep id,label,w,box,'d/*'", {"name": GONE}),
        ("retype id=int64 label=float w=bytes box=int64", {"id": [12], "label": [1.0], "w": [b"0.5"], "box": [1, 2]}),
        ("retype w=int64 --lossy", {"w": [0]}),
        ("retype box=bytes --to-raw uint8", {"box": [b"\1\2"]}),
        ("retype id=int64 --from-raw uint8", {"id": [49, 50]}),
        ("relabel box 1=2 2=1", {"box": [2.0, 1.0]}),
        ("relabel label -1=0 1=-1", {"label": [-1]}),
        ("relabel label --offset -2", {"label": [-1]}),
        ("relabel label --map map.csv", {"label": [9]}),
        ("relabel label --map map.json", {"label": [8]}),
        ("relabel name cat=0 dog=1 --type name=int64", {"name": [0]}),
        ("relabel label --to-one-hot 3", {"label": [0, 1, 0]}),
        ("relabel name cat=1 --to-one-hot 2 --type name=float", {"name": [0.0, 1.0]}),
        ("relabel label --from-one-hot", {"label": [0]}),
    ],
)
def test_edits(cli, edit, changes):
    write("a", [RECORD])
    for name, content in {"blob": "\0\1", "map.csv": "old,new\n1,9\n", "map.json": '{"1": "8"}'}.items():
        Path(name).write_text(content)
    cli(f"{edit} a -o b")
    expected = {name: values for name, values in sorted((RECORD | changes).items()) if values is not GONE}
    assert repr(read("b")) == repr([expected])  # as text, since 3 == 3.0


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("set label=3 a", 2, "-o OUT for a new file, -i to replace the input, or --dry-run"),
        ("set label=3 a -i -o b", 2, "cannot go together"),
        ("set label=3 a -o other", 2, "--force"),
        ("set label=3 a -o other --dry-run", 2, "--force"),
        ("set label=3 a -o ./a --force", 2, "also an input"),
        ("set label=3 missing -o b", 2, "missing"),
        ("set a -i", 2, "there is no edit"),
        ("set a label=3 -i", 2, "NAME=VALUE first"),
        ("set label = 3 a -i", 2, "no spaces"),
        ("set label= a -i", 2, "'label=\"\"'"),
        ("set label==3 a -i", 2, "Write label=3"),
        ("set label+=1 a -i", 2, "x:='x + 1'"),
        ("set label=1 label=2 a -i", 2, "set twice"),
        ("set label=cat a -i", 2, "a, record 0, offset 0: cannot set label: 'cat' does not fit int64"),
        ("set label=1.5 a -i", 2, "has a fraction"),
        ("set w=16777217 a -i", 2, "--type w=float"),
        ("set w=1e39 a -i", 2, "3.4e38"),
        ("set box=0 a -i", 2, "'box[*]=0' to set each of them, or 'box=[0]'"),
        ("set box[2]=0 a -i", 2, "box has 2 values"),
        ("set box=[1, a -i", 2, "is not a list"),
        ("set n=[] a -i", 2, "--type n=TYPE"),
        ("set name=@nowhere a -i", 2, "nowhere"),
        ("set label=3 --type lable=int64 a -i", 2, "Did you mean 'label'?"),
        ("set label=3 --type label=int a -i", 2, "Did you mean 'int64'?"),
        ("set label:='lable + 1' a -i", 2, "Did you mean 'label'?"),
        ("set label=3 --where nmae=cat a -i", 2, "Did you mean 'name'?"),
        ("set label=3 --where 'not has(nmae)' a -i", 2, "Did you mean 'name'?"),
        ("set label=3 --where name=id a -i", 2, "{id}"),
        ("set label=3 --where label a -i", 2, "uote"),
        ("set label=3 --where '' a -i", 2, ""),
        ("set label=3 --where name=CAT a -i", 1, 'Did you mean name="cat"?'),
        ("set label=3 --where name=pets/cat a -i", 1, 'Did you mean name="cat"?'),
        ("set label=3 --expect 2 a -i", 1, "1 record matched, but 2 were expected"),
        ("set label=3 --expect 0 a -i", 1, "but 0 were expected"),
        ("set label=3 a -i --compression brotli", 2, "none, gzip or zlib"),
        ("set label=3 a -i --level 12", 2, "0 to 9"),
        ("set label=3 a -i --wher x=1", 2, "--where"),
        ("merge a b", 2, "tfredit reshard a.tfrecord b.tfrecord -o"),
        ("sql a", 2, "duckdb.sql("),
        ("set label=3 a -i --jobs 0", 2, "Invalid value for '--jobs'"),
        ("set label=3 a -i --expect one", 2, "Invalid value for '--expect'"),
        ("set label=3 a -i --save-patch --dry-run", 2, "--save-patch needs a value"),
        ("set label=3 --where w=0.5 name=cat a -i", 2, "a second condition, or another edit"),
        ("set name=x,fold=2 a -i", 2, "Put spaces between them: name=x fold=2"),
        ("rename id=i,label=l a -i", 2, "looks like several edits"),
        ("set label=label+1 a -i", 2, "label:='label+1'"),
        ("set name=@other a -o other --force", 2, "also an input"),
        ("drop id label a -i", 2, "id,label"),
        ("drop ./a -o b", 2, "name the features before ./a"),
        ("rename id=name a -i", 2, "--overwrite"),
        ("rename id=x name=x a -i", 2, "would become 'x'"),
        ("rename 'd/*=e' a -i", 2, "same number of *"),
        ("rename ld=x a -i", 2, "no record has a feature 'ld'"),
        ("drop id,lable a -i", 2, "Did you mean 'label'?"),
        ("drop 'x/*' a -i", 2, "no record has a feature 'x/*'"),
        ("keep id,lable a -i", 2, "Did you mean 'label'?"),
        ("retype w=int64 a -i", 2, "--lossy"),
        ("retype name=int64 a -i", 2, "relabel"),
        ("retype id=float --from-raw float32 a -i", 2, "2 bytes are not a whole number"),
        ("retype w=bytes --to-raw uint8 a -i", 2, "would turn 0.5 into 0"),
        ("retype w=bytes --to-raw uint9 a -i", 2, "uint8"),
        ("relabel label a -i", 2, "nothing to do"),
        ("relabel 0=1 a -i", 2, "name the feature"),
        ("relabel label 7=8 a -i", 1, "no record has a value of label that is in the map"),
        ("relabel label 1=2 01=3 a -i", 2, "two new values"),
        ("relabel box 1=3 --unmapped error a -i", 2, "2.0 is not in the map"),
        ("relabel name dog=1 --type name=int64 a -i", 2, '"cat" is not in the map'),
        ("relabel label 1=cat a -i", 2, "--type label="),
        ("relabel label --to-one-hot 1 a -i", 2, "not a class from 0 to 0"),
        ("relabel box --from-one-hot a -i", 2, "not one-hot"),
        ("delete a -i", 2, "needs a condition"),
        ("delete --where label=1 a -i --rejects r", 1, "--allow-empty"),
        ("filter --where label=2 a -o new/folder/b", 1, "no record matches label=2"),
    ],
)
def test_mistakes_get_an_error_and_change_nothing(cli, line, code, said):
    write("a", [RECORD])
    Path("other").write_text("precious")
    before = snapshot()
    assert said in cli(line, code).err
    assert snapshot() == before


def test_the_report(cli):
    write("a", pets())
    report = json.loads(cli("set label=2 --where label!=0 a -o b --json").out)
    counts = {"matched": 4, "changed": 2, "deleted": 0}
    expected = {"read": 6, **counts, "written": 6, "files_changed": 1, "steps": [{"operation": "set", **counts}]}
    assert report.items() >= expected.items()
    assert json.loads(cli("set label=2 --where label=9 a -i --json", code=1).out)["matched"] == 0
    assert cli("set label=2 a -i --quiet") == ("", "")


def test_a_dry_run_shows_changes_and_writes_nothing(cli):
    write("a", pets())
    before = snapshot()
    assert cli("set label=7 --where filename=4.jpg a --dry-run -i").err.splitlines() == [
        "a, record 4",
        "  label: 1 → 7",
        "6 records read, 1 matched, 1 changed. Dry run: nothing was written.",
    ]
    assert snapshot() == before


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_in_place(cli, small_chunks, compression):
    write("real", pets(40), compression=compression).chmod(0o640)
    os.symlink("real", "link")
    untouched = os.stat("real")
    cli("set label=0 --where filename=39.jpg link -i")
    cli("set label=5 --where filename=none link -i --allow-no-match")
    assert (os.stat("real").st_ino, os.stat("real").st_mtime_ns) == (untouched.st_ino, untouched.st_mtime_ns)
    cli("set label=9 --where filename=30.jpg link -o expected")
    cli("set label=9 --where filename=30.jpg link -i")
    assert Path("real").read_bytes() == Path("expected").read_bytes()
    assert (os.readlink("link"), os.stat("real").st_mode & 0o777) == ("real", 0o640)
    assert sorted(os.listdir()) == ["expected", "link", "real"]


def test_in_place_can_change_the_compression_alone(cli):
    write("a", pets())
    before = read("a")
    assert "Replaced 1 file" in cli("keep '*' a -i --compression gzip").err
    assert Path("a").read_bytes()[:2] == b"\x1f\x8b"
    assert read("a") == before


def test_words_that_are_inputs(cli):
    os.makedirs("data/day=3")
    for path in ("data/day=3/part-0", "x=1", "-odd"):
        write(path, pets(2))
    cli("set -i label=5 data/day=3/part-0 x=1 --where label=1 -- -odd")
    cli("set label=6 'data/day=*/part-*' -i --where label=0")
    assert [record["label"] for record in read(["data", "x=1", "-odd"])] == [[6], [5], [0], [5], [0], [5]]


def test_an_edit_with_the_name_of_a_folder_is_not_guessed_at(cli):
    for path in ("split=train/part-0", "new"):
        write(path, pets(1))
    assert "{split}=train" in cli("set v=2 split=train new -i", code=2).err
    cli("set {split}=train new -i")
    cli("set v=2 split=train -i")
    assert ("split" in read("new")[0], "v" in read("split=train")[0]) == (True, True)


def test_several_files_share_one_index_and_go_to_a_folder(cli):
    for name in "ab":
        write(name, pets(3))
    cli("delete --where 'index() in (0, 4)' a b -o out --rejects gone --jobs 2")
    kept = {path: [record["label"][0] for record in read(path)] for path in ("out/a", "out/b", "gone/a", "gone/b")}
    assert kept == {"out/a": [1, 2], "out/b": [0, 2], "gone/a": [0], "gone/b": [1]}


def test_a_missing_feature_takes_the_type_of_the_first_records(cli, monkeypatch):
    monkeypatch.setattr("tfredit.columns.sampling.SAMPLE_RECORDS", 2)
    write("a", [{"n": 0}, {"n": 1, "early": "x"}, {"n": 2, "late": "x"}])
    cli("set early=7 --where n=0 a -i")
    assert "--type late=bytes" in cli("set late=7 --where n=0 a -i", code=2).err
    cli("set late=7 --where n=0 a -i --type late=bytes")
    assert read("a")[0] == {"n": [0], "early": [b"7"], "late": [b"7"]}


@pytest.mark.parametrize(
    ("edit", "warning"),
    [
        ("relabel filename 0.png=x 1.jpg=y", "the map has 0.png, which no value of filename was"),
        ("relabel label 0=1", "not in the map in 4 records"),
        ("set score:='label * 2'", "score was left alone in 1 record"),
        ("filter --where label=0", "1 record went only because a feature was missing"),
        ("delete --where image/object/area=1", "tfredit boxes delete"),
    ],
)
def test_warnings(cli, edit, warning):
    write("a", [*pets(), {"image/object/area": [1, 2]}])
    assert warning in cli(f"{edit} a -o b").err


def test_an_unchanged_type_gets_no_warning(cli):
    write("a", pets())
    assert "warning" not in cli("retype label=float a -o b").err


def test_near_misses_in_another_unicode_form(cli):
    write("a", [{"name": "dir/cafe\u0301.jpg"}, {"name": "ЖИЛ"}])
    assert "dir/cafe\u0301.jpg" in cli("set n=1 --where name=caf\u00e9.jpg a -i", code=1).err
    assert "ЖИЛ" in cli("set n=1 --where name=жил a -i", code=1).err


def test_head_and_count(cli):
    write(
        "a", [{"\x1b[1mname": "[red]x[/red]\x1b[2J\a and more", "blob": b"\x89PNG\r\n\x1a\n\0", "x": float("nan")}] * 7
    )
    shown = ['  \\x1b[1mname: "[red]x[/red]\\x1b[2J\\x07 and more"', "  blob: <PNG, 9 B>", "  x: nan"]
    assert cli("head a --limit 1").out.splitlines() == ["a, record 0", *shown]
    rows = [json.loads(line) for line in cli("head a --json --where 'index() > 4'").out.splitlines()]
    assert [(row["blob"], row["x"]) for row in rows] == [([{"base64": "iVBORw0KGgoA"}], ["nan"])] * 2
    write("b", pets())
    assert cli("count a b").out == "13\n"
    assert cli("count a b --per-file --where label=1").out == "0 a\n2 b\n"
    assert "Did you mean 'label'?" in cli("count b --where lable=1", code=2).err


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(cli, command):
    assert f"  tfredit {command}" in cli(f"{command} --help").out.partition("Example")[2]
