import json
import os
from pathlib import Path

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfredit
from tests.support import FIXTURES, read, snapshot
from tfredit.convert.imports.request import Incoming
from tfredit.tables.batches import BATCH_ROWS

JPEG = b"\xff\xd8\xff"


def imported(text, name="t.csv", **options):
    Path(name).write_text(text)
    tfredit.import_(name, "out", force=True, **options)
    return read("out")


@pytest.fixture
def images(here):
    os.makedirs("images/sub")
    for name in ("a.jpg", "b.jpg", "sub/c.jpg"):
        Path("images", name).write_bytes(JPEG + name.encode())
    Path("images/empty.jpg").touch()
    Path("secret").write_text("secret")


SCALARS = {
    "int64": st.integers(-(2**63), 2**63 - 1),
    "float": st.floats(width=32, allow_nan=False),
    "bytes": st.binary(),
}


@given(st.data(), st.sampled_from(list(SCALARS)), st.sampled_from(["a", "é" * 70]))
def test_encoding_equals_tensorflows(tf, data, kind, name):
    scalar = SCALARS[kind] | (st.integers(100, 17000).map(bytes) if kind == "bytes" else st.nothing())
    cells = data.draw(st.lists(scalar) | st.lists(scalar | st.lists(scalar)))
    chunks = Incoming.of_rows({name: kind}, zip(cells)).chunks
    for cell, payload in zip(cells, (each.payload(at) for each in chunks for at in range(each.records)), strict=True):
        feature = {f"{kind}_list": {"value": cell if isinstance(cell, list) else [cell]}}
        assert payload == tf.train.Example(features={"feature": {name: feature}}).SerializeToString()


def test_types_hold_for_the_whole_table_and_are_printed(cli):
    Path("t.csv").write_text("n,x,code\n" + "1,2,3\n" * (BATCH_ROWS + 40) + "1,2.5,007\n")
    said = cli("import t.csv -o out/ --shards 2").err
    assert "n: int64\nx: float\ncode: bytes\n" in said
    assert repr(read("out")[0]) == repr({"code": [b"3"], "n": [1], "x": [2.0]})
    assert list(tfredit.count_per_file("out/t@2.tfrecord").values()) == [2069, 2068]


def test_columns_types_and_empty_cells(here):
    text = "Id,Score,unused\n007,1,x\n12,,y\n"
    records = imported(text, columns={"id": "id", "score": "Score"}, types={"id": "int64", "score": "float"})
    assert repr(records) == repr([{"id": [7], "score": [1.0]}, {"id": [12]}])


def test_lists_but_not_among_text(here):
    assert imported('a,b,c\n"[1, 2]",[1],"[""x""]"\n0.5,see above,[]\n') == [
        {"a": [1.0, 2.0], "b": [b"[1]"], "c": [b"x"]},
        {"a": [0.5], "b": [b"see above"], "c": []},
    ]
    assert imported('a,b\n"[1, 2]",1\n', types={"a": "bytes"})[0]["a"] == [b"[1, 2]"]


def test_ordinary_json_lines_and_python_tables(here):
    rows = [{"id": "1", "tokens": [1, 2], "x": 1}, {"id": "[2]", "tokens": [], "x": 0.5}]
    expected = [{"id": [b"1"], "tokens": [1, 2], "x": [1.0]}, {"id": [b"[2]"], "tokens": [], "x": [0.5]}]
    assert imported("\n".join(map(json.dumps, rows)), "t.jsonl") == expected
    for source in (rows, pandas.DataFrame(rows)):
        tfredit.import_(source, "out", force=True)
        assert read("out") == expected


def test_table_options(cli):
    Path("t.txt").write_bytes("ž:1\nb:2\n".encode("cp1250"))
    cli("import t.txt --names word,n --delimiter : --encoding cp1250 -o out")
    assert read("out")[0] == {"word": ["ž".encode()], "n": [1]}
    with pandas.ExcelWriter("t.xlsx") as workbook:
        for sheet in ("one", "two"):
            pandas.DataFrame({"name": [sheet], "n": [1]}).to_excel(workbook, sheet_name=sheet)
    cli("import t.xlsx --sheet two -o book")
    assert read("book") == [{"name": [b"two"], "n": [1]}]


def test_embed(images):
    os.symlink("a.jpg", "images/link.jpg")
    text = f"filename,label\nsub\\c.jpg,1\nlink.jpg,2\n{os.path.abspath('images/b.jpg')},3\n"
    records = imported(text, embed={"image": "filename"}, root="images")
    assert [record["image"][0][3:] for record in records] == [b"sub/c.jpg", b"a.jpg", b"b.jpg"]
    assert records[0]["filename"] == [b"sub\\c.jpg"]
    assert imported("f,n\na.jpg,1\n", "images/t.csv", embed={"f": "f"}) == [{"f": [JPEG + b"a.jpg"], "n": [1]}]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("gone.jpg", "does not exist"),
        ("empty.jpg", "is empty"),
        ("sub", "not a file"),
        ("pipe", "not a file"),
        ("", "no file"),
    ],
)
def test_a_bad_file_names_its_row_or_is_skipped(cli, images, path, said):
    os.mkfifo("images/pipe")
    Path("t.csv").write_text(f"filename,label\na.jpg,1\n{path},2\nb.jpg,3\n")
    line = "import t.csv --embed image=filename --root images -o out/t --shards 2"
    error = cli(line, code=2).err
    assert "row 3" in error and said in error
    assert not os.path.exists("out")
    assert "left out: row 3" in cli(f"{line} --skip-bad").err
    assert [read(shard)[0]["label"] for shard in sorted(Path("out").iterdir())] == [[1], [3]]


def test_skipping_every_row_commits_nothing(cli, images):
    Path("t.csv").write_text("filename,label\na.jpg,1\n")
    assert "--root" in cli("import t.csv --embed image=filename --skip-bad -o out", code=1).err
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    "path", ["../secret", "..\\secret", "{here}/secret", "link", "up/secret", "C:\\a.jpg", "../images2/a"]
)
def test_a_path_out_of_the_root_is_refused(cli, images, here, path):
    os.symlink("../secret", "images/link")
    os.symlink("..", "images/up")
    Path("t.csv").write_text(f"filename,label\na.jpg,0\n{path.format(here=here)},1\n")
    error = cli("import t.csv --embed image=filename --root images --skip-bad -o out", code=2).err
    assert "row 3" in error and "leads out of the root" in error
    assert not os.path.exists("out")


def test_group_by_gathers_rows_wherever_they_stand(images):
    text = "filename,tag,x\nb.jpg,cat,1\na.jpg,dog,\nb.jpg,cow,2\n"
    assert imported(text, group_by="filename", embed={"image": "filename"}, root="images") == [
        {"filename": [b"b.jpg"], "image": [JPEG + b"b.jpg"], "tag": [b"cat", b"cow"], "x": [1, 2]},
        {"filename": [b"a.jpg"], "image": [JPEG + b"a.jpg"], "tag": [b"dog"]},
    ]
    assert imported(text, group_by="filename", columns=["tag"])[0] == {"tag": [b"cat", b"cow"]}


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("a,b\n", "", "no rows"),
        ("1.jpg,2\n", "", "--names"),
        ("a,b\n1,x\n", "--type b=int64", "row 2, column 'b'"),
        ("a,b\n123456789012345678901,1\n", "", "--type a=bytes"),
        ("a,label\n1,2\n", "--type lable=float", "Did you mean 'label'"),
        ("a,label\n1,2\n", "--columns lable", "Did you mean 'label'"),
        ("a,b\n1,2\n", "--embed b=a", "both be the feature 'b'"),
        ("a,b\n1,2\n", "--root .", "--embed"),
        ("a,b\n1,2\n", "--embed c=a --root nowhere", "not a folder"),
        ("a,b\n1,2\n", "--label-map map", "does not apply"),
        ("a,b\n1,2\n1,\n", "--group-by a", "row 3, column 'b': the cell is empty"),
        ("a,b\n1,2\n,3\n", "--group-by a", "row 3, column 'a'"),
        ('{"tfredit":1}\n', "--columns a", "does not apply to an export"),
    ],
)
def test_refusals_change_nothing(cli, text, options, said):
    Path("t.csv").write_text(text)
    before = snapshot()
    assert said in cli(f"import t.csv -o new/out {options}", code=2).err
    assert snapshot() == before


def test_other_slips(cli):
    Path("t").write_text("a,b\n1,2\n")
    assert "would replace an input" in cli("import t -o t --force", code=2).err
    assert "a TFRecord file already" in cli(f"import {FIXTURES}/a.tfrecord -o out", code=2).err
    assert "No such file" in cli("import gone.csv -o out", code=2).err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "t,u\n,0.99999999999\n1700000001.5,16777216.25\n1700000002.5,inf\n"),
        ("t.csv", "t;u\n0,5;1\n1.700.000.001,5;2\n"),
        ("t.csv", 't,u\n"[0.5, 1700000001.5]",1\n'),
        ("t.jsonl", '{"t": [0.5, 1700000001.5]}\n'),
    ],
)
def test_rounding_that_changes_the_whole_part_must_be_asked_for(here, name, text):
    with pytest.raises(tfredit.Error, match=r"1700000001.5 into 1700000000.*\n.*types={'t': 'float'}"):
        imported(text, name)
    assert imported(text, name, types={"t": "float"})[-1]["t"][-1] == 1700000000.0


@pytest.mark.parametrize("options", [{"embed": "image=a"}, {"types": "a=int64"}, {"columns": "b=a"}, {"columns": 3}])
def test_options_in_the_wrong_form(here, options):
    with pytest.raises(tfredit.Error, match="Write it as"):
        tfredit.import_([{"a": 1}], "out", **options)
