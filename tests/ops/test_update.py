import math
import pickle
from pathlib import Path

import pytest

import tfredit
from tests.support import entry, example, integers, payloads, pets, read, snapshot, steps, texts, write
from tfredit import ops
from tfredit.errors import Error, NotCommitted

UPDATE = "update --from t.csv --key filename a.tfrecord -i"


@pytest.fixture
def a(here):
    return write("a.tfrecord", pets())


def table(text):
    Path("t.csv").write_text(text)


def column(name):
    return [record.get(name) for record in read("a.tfrecord")]


def update(*arguments, **options):
    return tfredit.edit("a.tfrecord", ops.Update(*arguments, **options), in_place=True)


def test_sets_cells_and_leaves_the_rest_byte_for_byte(a, cli):
    before = payloads(a)
    table("Fixes\n\n Filename ;LABEL;score\n1.jpg;7,0;\n4.jpg;;0,5\n5.jpg;;\n")
    assert "3 matched, 2 changed" in cli(UPDATE).err
    assert column("label") == [[0], [7], [2], [0], [1], [2]]
    assert column("score")[1::3] == [[0.25], [0.5]]
    assert [old == new for old, new in zip(before, payloads(a), strict=True)] == [True, False, True, True, False, True]


def test_the_feature_types_the_key(here, cli):
    table("id,label\n007,5\n")
    write("a.tfrecord", [{"id": "7", "label": 0}, {"id": "007", "label": 0}, {"label": 0}])
    cli("update --from t.csv --key id a.tfrecord -i")
    assert column("label") == [[0], [5], [0]]
    keys = (integers(7), integers(8), texts(b"007"))
    write("a.tfrecord", [example(entry("id", key), entry("label", integers(0))) for key in keys])
    cli("update --from t.csv --key id a.tfrecord -i")
    assert column("label") == [[5], [0], [5]]


def test_rows_with_one_key_must_agree(here, cli):
    write("a.tfrecord", [{"id": 7, "label": 0, "x": 0.0}])
    table("id,label,x\n7,1,\n007,2,\n")
    err = cli("update --from t.csv --key id a.tfrecord -i", 2).err
    assert "rows 2 and 3 have the same key, but disagree in column 'label'" in err
    table("id,label,x\n7,1,\n007,1.0,nan\n7,,nan\n")
    cli("update --from t.csv --key id a.tfrecord -i")
    assert column("label") == [[1]] and math.isnan(column("x")[0][0])


def test_unmatched_rows_are_listed_and_fail_the_edit(a, cli):
    table("filename,label\n1.jpg,9\n2.JPG,9\n" + "".join(f"x{number},1\n" for number in range(30)))
    before = snapshot()
    err = cli(UPDATE, 1).err
    assert "31 rows match no record: row 3 ('2.JPG'); row 4 ('x0')" in err and "11 more: 23–33" in err
    assert 'Did you mean filename="2.jpg"?' in err
    assert snapshot() == before
    assert "31 rows match no record" in cli(f"{UPDATE} --allow-no-match").err
    assert column("label")[1] == [9]


def test_no_row_matches(a, cli):
    table("filename,label\nimages/1.jpg,9\n")
    err = cli(UPDATE, 1).err
    assert "row 2 ('images/1.jpg')" in err and 'filename="1.jpg"' in err
    table("filename,label\n")
    assert "it has no rows" in cli(UPDATE, 1).err
    with pytest.raises(NotCommitted) as caught:
        update({"1.jpg": 5, "no": 5}, "filename", "label")
    assert caught.value.report.matched == 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("filename,label\n1.jpg,1\n2.jpg,cat\n", "", "row 3, column 'label': 'cat' does not fit int64"),
        ("filename,label\n1.jpg,1.5\n", "", "row 2, column 'label': 1.5 does not fit int64"),
        ("filename,label\n,1\n", "", "row 2, column 'filename': the key is empty"),
        ("filename,label\n1.23E+15,1\n", "", "row 2, column 'filename': '1.23E+15' looks like an id"),
        ("file,label\n1.jpg,1\n", "", "--key 'filename=COLUMN'"),
        ("filename\n1.jpg\n", "", "no column but the key"),
        ("filename,label\n1.jpg,1\n", "--columns lable", "Did you mean 'label'?"),
        ("filename,label,Label\n1.jpg,1,2\n", "", "two columns would set 'label'"),
        ("filename,label\n1.jpg,1\n", "--key lable=label --columns x=label", "no record has a feature 'lable'"),
    ],
)
def test_bad_tables_change_nothing(a, cli, text, options, message):
    table(text)
    before = snapshot()
    assert message in cli(f"{UPDATE} {options}", 2).err
    assert snapshot() == before


def test_a_new_feature_has_one_type_for_the_whole_column(a, cli):
    table("filename,n,w,tag,forced\n0.jpg,1,1,1,1\n1.jpg,2,2.5,007,2\n")
    assert "the column 'tag' became a new feature" in cli(f"{UPDATE} --type forced=bytes").err
    assert repr([column(name)[:3] for name in ("n", "w", "tag", "forced")]) == repr(
        [[[1], [2], None], [[1.0], [2.5], None], [[b"1"], [b"007"], None], [[b"1"], [b"2"], None]]
    )


def test_a_late_record_that_contradicts_the_type_fails_the_edit(here, cli):
    write("a.tfrecord", [*pets(1001), {"filename": "z", "tag": "x"}])
    table("filename,tag\n0.jpg,1\n")
    assert "--type tag=bytes" in cli(UPDATE, 2).err


def test_lists_and_their_parts(here, cli):
    write("a.tfrecord", [{"filename": "a", "box": [1.0, 2.0], "note": "x", "tags": "x"}])
    table('filename,box,note,tags,new\na,"[3, 4, 5]","[1, 2]","[""p"", ""q""]",[1 2]\n')
    cli(UPDATE)
    assert read("a.tfrecord") == [
        {"filename": [b"a"], "box": [3, 4, 5], "note": [b"[1, 2]"], "tags": [b"p", b"q"], "new": [1, 2]}
    ]
    table("filename,box\na,9\n")
    assert "row 2, column 'box': cannot set one value onto box" in cli(UPDATE, 2).err
    cli(f"{UPDATE} --columns 'box[*]'")
    table("filename,box[1]\na,0\n")
    cli(UPDATE)
    assert column("box") == [[9, 0, 9]]


def test_keys_of_several_parts_and_by_position(here, cli, small_chunks):
    write("a.tfrecord", pets(40))
    table("label,s,new\n1,0.25,x\n0,0.75,y\n")
    cli("update --from t.csv --key label --key score=s --columns tag=new a.tfrecord -i")
    assert column("tag")[:5] == [None, [b"x"], None, [b"y"], None]
    table("index,filename\n37,renamed\n")
    assert "1 matched" in cli("update --from t.csv --key 'index()' a.tfrecord -i").err
    assert column("filename")[37] == [b"renamed"]


def test_a_key_with_several_values_is_refused(here, cli):
    write("a.tfrecord", [{"filename": ["a", "b"]}, {"filename": ["c", "d"]}, {"filename": "a"}])
    table("filename,label\na,1\n")
    assert "record 0" in cli(UPDATE, 2).err
    cli(f"{UPDATE} --where 'len(filename) = 1'")
    assert column("label") == [None, None, [1]]


def test_each_step_of_a_feature_list_is_set(here):
    def sequence(*labels):
        return example(entry("filename", texts(b"a")), lists=[entry("label", steps(*map(integers, labels)))])

    write("a.tfrecord", [sequence(1, 2)])
    update({"a": 5}, "filename", "label")
    assert payloads("a.tfrecord") == [sequence(5, 5)]


@pytest.mark.parametrize("form", ["columns", "rows", "nested", "flat", "lists", "pandas", "arrow", "parquet", "xlsx"])
def test_every_kind_of_table(a, form):
    import pandas
    import pyarrow

    columns = {"filename": ["1.jpg", "3.jpg"], "label": [7, 8]}
    frame = pandas.DataFrame(columns)
    source = {
        "columns": lambda: columns,
        "rows": lambda: frame.to_dict("records"),
        "nested": lambda: {"1.jpg": {"label": 7}, "3.jpg": {"label": 8.0}},
        "flat": lambda: {"1.jpg": 7, b"3.jpg": 8},
        "lists": lambda: {"1.jpg": [7], "3.jpg": [8]},
        "pandas": lambda: frame.set_index("filename"),
        "arrow": lambda: pyarrow.table(columns),
        "parquet": lambda: frame.to_parquet("t") or "t",
        "xlsx": lambda: frame.to_excel("t.xlsx") or Path("t.xlsx"),
    }[form]()
    assert update(source, key="filename", columns="label").changed == 2
    assert column("label") == [[0], [7], [2], [8], [1], [2]]


def test_a_query_over_the_records_goes_straight_back(a):
    duckdb, polars = map(pytest.importorskip, ["duckdb", "polars"])

    ds = tfredit.Dataset("a.tfrecord", columns=["filename", "label"])
    frame = polars.DataFrame(ds)
    assert update(duckdb.sql("select filename, label + 10 as label from ds"), key="filename").changed == 6
    assert column("label") == [[label + 10] for label in frame["label"]]
    update(frame, key="filename")
    assert column("label") == [[label] for label in frame["label"]]


def test_dicts_that_could_be_misread(a):
    with pytest.raises(Error, match="does not say which feature"):
        update({"1.jpg": 7}, "filename")
    with pytest.raises(Error, match="no column 'filename'"):
        update({"filenam": ["1.jpg"], "label": [7]}, "filename", "label", allow_no_match=True)
    with pytest.raises(Error, match="not a list of values"):
        update({"filename": {0: "1.jpg"}, "label": {0: 7}}, "filename")
    update({"1.jpg": "one.jpg"}, "filename", "filename")
    update({("one.jpg", 1): {"label": 9}}, ["filename", "label"])
    assert (column("filename")[1], column("label")[1]) == ([b"one.jpg"], [9])


def test_in_a_recipe_after_a_rename(a, cli):
    table("name,new\n1.jpg,7\n")
    Path("r.yaml").write_text(
        "steps:\n- rename: {filename: name}\n- update: {from: t.csv, key: name, columns: {label: new}}\n  expect: 1\n"
    )
    cli("apply r.yaml a.tfrecord -i")
    assert column("label")[1] == [7]


def test_rows_are_ticked_off_across_processes(here):
    Path("data").mkdir()
    write("data/a.tfrecord", pets()[:3])
    write("data/b.tfrecord", pets()[3:])
    table("filename,label\n0.jpg,7\n5.jpg,8\nx,1\n")
    operation = pickle.loads(pickle.dumps(ops.Update("t.csv", "filename")))
    with pytest.raises(NotCommitted, match=r"1 row matches no record: row 4 \('x'\)"):
        tfredit.edit("data", operation, in_place=True, jobs=2)


def test_a_spreadsheet_goes_into_the_taxi_rides_and_is_undone(corpus, cli, tf):
    import openpyxl

    Path("taxi.gz").write_bytes((corpus / "tfx-taxi/data_tfrecord-00001-of-00002.gz").read_bytes())
    before, book = payloads("taxi.gz"), openpyxl.Workbook()
    fixes = {row: (row / 4, f"Firm {row}") for row in range(0, len(before), 97)}
    for row in [["Corrections"], [], ["index", "Fare", "company"], *([at, *fix] for at, fix in fixes.items())]:
        book.active.append(row)
    book.save("fixes.xlsx")
    cli("update --from fixes.xlsx --key 'index()' taxi.gz -i --save-patch fixes.patch")
    for at, raw in enumerate(tf.data.TFRecordDataset("taxi.gz", "GZIP").as_numpy_iterator()):
        expected = tf.train.Example.FromString(before[at])
        if at in fixes:
            expected.features.feature["fare"].float_list.value[:] = [fixes[at][0]]
            expected.features.feature["company"].bytes_list.value[:] = [fixes[at][1].encode()]
        assert tf.train.Example.FromString(raw) == expected
    assert at == len(before) - 1
    cli("patch fixes.patch taxi.gz -i --reverse")
    assert payloads("taxi.gz") == before


def test_lists_whose_nesting_would_be_lost_are_refused(a):
    rows = {"record()": [0, 1], "x": [[[[1, 2]], [[3, 4, 5]]], [[[1], [2]], [[3, 4, 5]]]]}
    with pytest.raises(Error, match="inner lists of several lengths"):
        update(rows, key="record()")


def test_an_index_without_a_name_sets_no_feature(a):
    import pandas

    update(pandas.DataFrame({"record()": [0], "label": [9]}, index=["first"]), key="record()")
    assert (column("label")[0], column("__index_level_0__")[0]) == ([9], None)
