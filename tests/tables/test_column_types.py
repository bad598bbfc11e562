"""The type that a column gets in `import` and `update`, and the cells that fit none."""

from pathlib import Path

import pandas
import pytest

import tfredit
from tests.support import read, snapshot, write
from tfredit.errors import Error
from tfredit.tables.batches import BATCH_ROWS

UPDATE = "update --from t.csv --key k a.tfrecord -i"


def table(cells, name="t.csv"):
    Path(name).write_text("k,v\n" + "".join(f"r{at},{cell}\n" for at, cell in enumerate(cells)))


def values(path):
    return repr([record.get("v", [None])[0] for record in read(path)])


@pytest.fixture(params=["import", "update"])
def new_feature(request, cli):
    """Makes the feature v from some cells. Gives its values, or the refusal."""

    def make(cells, options="", code=0):
        table(cells)
        write("a.tfrecord", [{"k": f"r{at}"} for at in range(len(cells))])
        before = snapshot()
        said = cli(f"{UPDATE if request.param == 'update' else 'import t.csv -o a.tfrecord --force'} {options}", code)
        assert not code or snapshot() == before
        return said.err if code else values("a.tfrecord")

    return make


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.5", "NA", "N/A", "NULL"], [0.5, None, None, None]),
        pytest.param(["NA"] * BATCH_ROWS + ["1"], [None] * BATCH_ROWS + [1], id="a batch of NA"),
        (["DE", "NA"], [b"DE", b"NA"]),
        (["NA", "NA"], [b"NA", b"NA"]),
        (["1", "007", "NA"], [b"1", b"007", b"NA"]),
        (["123456789.0", "", "3.0"], [123456789, None, 3]),
        (["123456789", "3.0"], [123456789, 3]),
        (["3.0", "123456792.0"], [3.0, 123456792.0]),
        (["0.999999999", "16777216.25"], [1.0, 16777216.0]),
        (["#1", "#YOLO!", "'#N/A"], [b"#1", b"#YOLO!", b"#N/A"]),
        (["9", "10", "J"], [b"9", b"10", b"J"]),
        pytest.param(["1"] * 50 + ["X"] * 2, [b"1"] * 50 + [b"X"] * 2, id="a class among numbers"),
    ],
)
def test_the_type_of_a_column(new_feature, cells, expected):
    assert new_feature(cells) == repr(expected)


@pytest.mark.parametrize(
    ("cells", "kind", "last"),
    [
        (["0.5", "1700000001.5"], "float", 1700000000.0),
        (["0.5", "1700000001"], "float", 1700000000.0),
        (["1", "?"], "bytes", b"?"),
        (["0.5", "0.7", "<0.1"], "bytes", b"<0.1"),
        pytest.param(["1"] * 20 + ["1O"], "bytes", b"1O", id="a typo"),
    ],
)
def test_a_doubtful_column_needs_its_type(new_feature, cells, kind, last):
    said = new_feature(cells, code=2)
    assert f"row {len(cells) + 1}, column 'v'" in said and f"--type v={kind}" in said
    assert new_feature(cells, f"--type v={kind}").endswith(f"{last!r}]")


@pytest.mark.parametrize("cells", [["cat", "#N/A"], ["1", "#DIV/0!"], ["1", "#WERT!"]])
def test_an_error_value_is_refused(new_feature, cells):
    assert f"row 3, column 'v': the cell holds the error {cells[1]}" in new_feature(cells, code=2)


def test_a_million_digits_are_no_number(new_feature):
    assert "does not fit int64" in new_feature(["1" * 1_000_000], code=2)


def test_ids_that_pandas_holds_as_floats(here):
    tfredit.import_(pandas.DataFrame({"v": [123456789, None, 123456790], "k": list("abc")}), "out")
    assert values("out") == "[123456789, None, 123456790]"


def test_update_of_a_float_feature(cli):
    write("a.tfrecord", [{"k": "r0", "v": 0.5}, {"k": "r1", "v": 0.5}])
    table(["NA", "1700000001"])
    assert "--type v=float" in cli(UPDATE, 2).err
    cli(f"{UPDATE} --type v=float")
    assert values("a.tfrecord") == "[0.5, 1700000000.0]"


def test_a_misspelled_heading_is_refused(cli):
    write("a.tfrecord", [{"k": "a", "label": 0, "height": 1}])
    Path("t.csv").write_text("k,lable,weight\na,3,4\n")
    assert "'label'" in cli(UPDATE, 2).err
    cli(f"{UPDATE} --type lable=int64")
    assert read("a.tfrecord") == [{"k": [b"a"], "label": [0], "height": [1], "lable": [3], "weight": [4]}]


def import_split(name, cells, **options):
    table(cells)
    tfredit.import_("t.csv", f"data/{name}.tfrecord", force=True, **options)
    return values(f"data/{name}*")


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        (["3.5"], ["3", "4"], [3.0, 4.0]),
        (["A1"], ["7"], [b"7"]),
        (["3"], ["4.0", ""], [4, None]),
        (["3"], ["NA"], [None]),
    ],
)
def test_a_split_takes_the_types_of_those_beside_it(here, train, test, expected):
    import_split("train", train, shards=1)
    assert import_split("test", test) == repr(expected)


@pytest.mark.parametrize(("cell", "kind"), [("3.5", "float"), ("007", "bytes")])
def test_a_split_that_does_not_fit_them_is_refused(cli, cell, kind):
    import_split("train", ["3"])
    with pytest.raises(Error, match=f"is int64 in data/train.tfrecord.*types={{'v': '{kind}'}}.*retype v={kind}"):
        import_split("test", [cell])
    import_split("test", [cell], types={"v": kind})
    cli(f"retype v={kind} data/train.tfrecord -i")
    assert len({type(record["v"][0]) for record in read("data")}) == 1


def test_other_shards_have_no_say(here):
    import_split("test", ["3.5"])
    write("data/other.tfrecord", [{"k": "a", "v": 0.5, "more": 1}])
    Path("data/damaged.tfrecord").write_text("not frames at all")
    assert import_split("test", ["3"]) == "[3]"
    write("data/floats.tfrecord", [{"k": "a", "v": 0.5}])
    assert import_split("val", ["x"]) == "[b'x']"


def test_a_typed_number_that_no_float_holds_can_be_kept_as_text(cli):
    Path("t.jsonl").write_text('{"t": 1700000001.5}\n{"t": 2}\n')
    assert "--type t=bytes" in cli("import t.jsonl -o out", 2).err
    cli("import t.jsonl -o out --type t=bytes")
    assert [record["t"] for record in read("out")] == [[b"1700000001.5"], [b"2"]]
