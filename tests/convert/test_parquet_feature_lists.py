import json

import pyarrow.parquet
import pytest

import tfredit
from tests.support import entry, example, floats, integers, payloads, read, snapshot, steps, texts, write
from tfredit.records.ordering import sorted_by_name

PNG = b"\x89PNG\r\n\x1a\n..."
SEQUENCES = [
    example(
        entry("id", integers(1)),
        entry("plain", integers(1, 2)),
        lists=[
            entry("frames", steps(texts(PNG), texts(PNG + b"2"))),
            entry("one", steps(integers(1), b"", integers(-2))),
            entry("several", steps(floats(0.5, 1), floats())),
            entry("untyped", steps(b"")),
            entry("words", steps(texts("é".encode(), b"b"))),
        ],
    ),
    example(entry("id", integers(2)), lists=[entry("one", b"")]),
    example(entry("id", integers(3))),
]


@pytest.mark.parametrize(("blobs", "root"), [(None, None), ("images", None), ("images", "images")])
def test_feature_lists_come_back_as_such(here, blobs, root):
    tfredit.export(write("a", SEQUENCES), "a.parquet", blobs=blobs)
    assert tfredit.import_("a.parquet", "b", root=root).types["several"] == "float"
    assert list(map(sorted_by_name, payloads("b"))) == SEQUENCES


def test_the_mark_is_in_the_metadata_and_stays_with_an_arrow_table(here):
    tfredit.export(write("a", SEQUENCES), "a.parquet", columns="id,one,plain")
    table = pyarrow.parquet.read_table("a.parquet")
    assert json.loads(table.schema.metadata[b"tfredit"]) == {"feature_lists": ["one"]}
    tfredit.import_(table.slice(1, 1).select(["id", "one"]), "b")
    assert payloads("b") == SEQUENCES[1:2]


def test_columns_pick_and_rename(cli):
    tfredit.export(write("a", SEQUENCES[1:2]), "a.parquet")
    cli("import a.parquet -o lists --columns x=one")
    cli("import a.parquet -o both --columns n=id,one --type n=float")
    cli("import a.parquet -o plain --columns id")
    assert [record.keys() for record in read("lists")] == [{"x"}]
    assert payloads("both") == [example(entry("n", floats(2)), lists=[entry("one", b"")])]
    assert payloads("plain") == [example(entry("id", integers(2)))]


def test_an_export_without_the_mark_imports_as_a_table(here):
    pyarrow.parquet.write_table(pyarrow.table({"one": [[1, 2]]}), "a.parquet")
    tfredit.import_("a.parquet", "a")
    assert payloads("a") == [example(entry("one", integers(1, 2)))]


@pytest.mark.parametrize(
    ("cells", "mark", "options", "said"),
    [
        ([1], '{"feature_lists": ["s"]}', "", "is marked as a feature list, but is int64"),
        ([[[1, None]]], '{"feature_lists": ["s"]}', "", "row 1, column 's'"),
        ([[1]], '{"feature_lists": ["s"]}', "--type s=float", "keeps its type"),
        ([[1]], '{"feature_lists": ["s"]}', "--group-by s", "does not apply"),
        ([[1]], "[", "", "cannot be read"),
    ],
)
def test_refusals_change_nothing(cli, cells, mark, options, said):
    pyarrow.parquet.write_table(pyarrow.table({"s": cells}, metadata={"tfredit": mark}), "a.parquet")
    before = snapshot()
    assert said in cli(f"import a.parquet -o a {options}", code=2).err
    assert snapshot() == before
