import datetime
import decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfredit
from tests.support import FIXTURES, entry, example, floats, integers, payloads, read, snapshot, texts
from tfredit.records.ordering import sorted_by_name

PNG = b"\x89PNG\r\n\x1a\n..."
EDGES = st.sampled_from([0, 1, 2**24, 2**24 + 1, 2**31 - 1, 2**53, 2**53 + 1, 2**63 - 1])
VALUES = {
    "int8": st.integers(-128, 127),
    "int64": EDGES | EDGES.map(lambda number: -number - 1),
    "uint64": EDGES | st.just(2**63),
    "bool": st.booleans(),
    "double": EDGES.map(float) | st.sampled_from([0.1, -2.5, 1e39, 16777216.5, float("inf"), float("nan")]),
    "string": st.sampled_from(["", "é", "7", "1.5"]),
    "large_binary": st.binary(max_size=3),
}


def outcome(source, output, **options):
    try:
        tfredit.import_(source, output, force=True, **options)
    except tfredit.Error as error:
        return error.message
    return payloads(output)


@settings(max_examples=150)
@given(st.data(), st.sampled_from(list(VALUES)), st.booleans(), st.sampled_from([None, "int64", "float", "bytes"]))
def test_arrow_gives_what_python_values_give(tmp_path_factory, data, name, as_lists, chosen):
    cell = st.lists(VALUES[name], min_size=1, max_size=2) if as_lists else VALUES[name]
    cells = data.draw(st.lists(cell | st.none(), min_size=2, max_size=4))
    type = pa.list_(pa.type_for_alias(name)) if as_lists else pa.type_for_alias(name)
    table = pa.table({"id": range(len(cells)), "x": pa.array(cells, type)}).slice(1)
    output, types = tmp_path_factory.mktemp("arrow") / "a", {"x": chosen} if chosen else None
    assert outcome(table, output, types=types) == outcome(table.to_pydict(), output, types=types)


def test_the_first_exports_still_import(here):
    tfredit.import_(FIXTURES / "export_v1.parquet", "a")
    first = example(
        entry("id", integers(1)),
        entry("image", texts(PNG)),
        entry("words", texts("é".encode(), b"b")),
        entry("x", floats(0.5, 2)),
    )
    assert list(map(sorted_by_name, payloads("a"))) == [first, example(entry("id", integers(2)), entry("x", floats()))]


def test_any_stream_imports(here):
    import duckdb
    import polars

    frame = polars.DataFrame({"n": [1, None], "s": ["a", None], "l": [None, ["x" * 20]], "c": ["u", "v"]})
    frame = frame.with_columns(polars.col("c").cast(polars.Categorical))
    once = pa.RecordBatchReader.from_stream(frame)
    for source in (frame, duckdb.sql("select * from frame"), once):
        tfredit.import_(source, "a", force=True)
        assert read("a") == [{"c": [b"u"], "n": [1], "s": [b"a"]}, {"c": [b"v"], "l": [b"x" * 20]}]


def test_types_that_lose_their_meaning_in_arrow_are_refused(here):
    import duckdb
    import polars

    values = ["md5_number('0')", "'0101'::bit", "['01'::bit]", "{'at': '12:00:00+02'::timetz}"]
    sources = [duckdb.sql(f"select 1 as n, {value} as x") for value in values]
    sources.append(polars.DataFrame({"n": [1], "x": polars.Series([object()], dtype=polars.Object)}))
    for source in sources:
        with pytest.raises(tfredit.Error, match=r"column 'x.*': a feature cannot hold this (UHUGE|BIT|TIME|Obj)"):
            tfredit.import_(source, "a", force=True)
        tfredit.import_(source, "a", columns=["n"], force=True)
    tfredit.import_(duckdb.sql("select 'BIT'::enum('BIT') as x, {'BIT': 1} as s"), "a", force=True)
    assert read("a") == [{"x": [b"BIT"], "s/BIT": [1]}]


def test_a_stream_that_fails_writes_nothing(here):
    def batches():
        yield pa.record_batch({"n": [1]})
        raise RuntimeError("the source is gone")

    with pytest.raises(tfredit.Error, match="the source is gone"):
        tfredit.import_(pa.RecordBatchReader.from_batches(pa.schema({"n": "int64"}), batches()), "a")
    assert not snapshot()


def test_a_map_is_two_lists(cli):
    table = pa.table({"m": pa.array([[("z", 0)], [("a", 1), ("b", 2)], None], pa.map_(pa.string(), pa.int32()))})
    pq.write_table(table[1:], "a.parquet")
    cli("import a.parquet -o a")
    tfredit.import_(table[1:].to_reader(), "b")
    assert read("a") == read("b") == [{"m/key": [b"a", b"b"], "m/value": [1, 2]}, {}]


def test_each_field_of_a_struct_is_a_column(cli):
    objects = pa.list_(pa.struct({"id": "int32", "box": pa.list_(pa.float32(), 2)}))
    table = {
        "image": [{"bytes": PNG, "path": "a.png"}, None, {"bytes": PNG + b"2", "path": None}],
        "objects": pa.array([[{"id": 1, "box": [0, 1]}, {"id": 2, "box": [2, 3]}], None, []], objects),
    }
    pq.write_table(pa.table(table), "a.parquet")
    cli("import a.parquet -o a")
    assert read("a") == [
        {"image/bytes": [PNG], "image/path": [b"a.png"], "objects/box": [0, 1, 2, 3], "objects/id": [1, 2]},
        {},
        {"image/bytes": [PNG + b"2"], "objects/box": [], "objects/id": []},
    ]
    cli("import a.parquet -o b --columns image=image/bytes,things=objects")
    assert read("b")[0] == {"image": [PNG], "things/box": [0, 1, 2, 3], "things/id": [1, 2]}


def test_only_the_columns_that_are_asked_for_are_converted(cli):
    table = {
        "id": [1, 2],
        "far": pa.array([2**62, None], pa.timestamp("us")),
        "at": pa.array([1_000_000_001, 0], pa.timestamp("ns")),
        "day": [datetime.date(2020, 1, 2), None],
        "price": [decimal.Decimal("1.50"), None],
    }
    pq.write_table(pa.table(table), "a.parquet")
    assert "row 1, column 'far': a feature cannot hold this timestamp[us]" in cli("import a.parquet -o a", code=2).err
    cli("import a.parquet -o a --columns id,at,day,price")
    assert read("a") == [
        {"at": [b"1970-01-01 00:00:01.000000001"], "day": [b"2020-01-02"], "id": [1], "price": [1.5]},
        {"at": [b"1970-01-01 00:00:00"], "id": [2]},
    ]


@pytest.mark.parametrize("cells", [[[1], [None]], [[[1]], [[None]]]])
def test_lists_that_no_feature_can_hold(here, cells):
    with pytest.raises(tfredit.Error, match=r"row 2, column 'x': a feature cannot hold .* within a list"):
        tfredit.import_(pa.table({"x": cells}), "a")


@pytest.mark.parametrize("form", [pa.table, dict], ids=["arrow", "python"])
def test_inner_lists_are_flat_if_they_have_one_length_and_else_steps(here, form):
    box, ragged = [0.5, 1, 2, 3], [[[1]], [], [[2, 3], []]]
    found = tfredit.import_(form({"bbox": [[box, box], [], [box]], "ids": ragged}), "a")
    assert read("a") == [{"bbox": box * count, "ids": ids} for count, ids in zip([2, 0, 1], ragged, strict=True)]
    assert found.warnings == ["'ids' is a feature list, because its inner lists differ in length"]


def test_detection_parquet_from_hugging_face(cli):
    objects = [{"bbox": [[1.0, 2, 3, 4]] * n, "segmentation": [[[0.5] * n, [1.0]]] * n} for n in (2, 0, 1)]
    pq.write_table(pa.table({"id": [0, 1, 2], "objects": objects}), "a.parquet", row_group_size=1)
    assert "--columns id,objects/bbox" in cli("import a.parquet -o a", code=2).err
    cli("import a.parquet -o a --columns id,objects/bbox")
    assert [record["objects/bbox"] for record in read("a")] == [[1, 2, 3, 4] * n for n in (2, 0, 1)]


def test_a_late_inner_list_of_another_length_makes_steps(here):
    tfredit.import_(pa.table({"x": pa.chunked_array([[[[0.5]]], [[[1.0, 2.0]]]])}), "a")
    assert read("a") == [{"x": [[0.5]]}, {"x": [[1, 2]]}]


PERIOD = pa.schema([pa.field("x", pa.int64(), metadata={"ARROW:extension:name": "pandas.period"})])


@pytest.mark.parametrize(
    "table",
    [
        pa.table({"x": [pa.MonthDayNano([0, 4, 0])]}),
        pa.table({"x": [[pa.MonthDayNano([0, 4, 0])]]}),
        pa.table({"x": pa.array([4], pa.duration("s"))}),
        pa.table({"x": [600]}, PERIOD),
        {"x": np.array([4], "m8[D]")},
    ],
    ids=range(5),
)
def test_spans_of_time_are_refused(here, table):
    with pytest.raises(tfredit.Error, match="row 1, column 'x': a feature cannot hold"):
        tfredit.import_(table, "a")


def test_times_keep_their_digits_and_their_places(here):
    days = [np.array(["2020-01-01", "2020-01-02"], "M8[D]")]
    tfredit.import_({"days": days, "none": np.array(["NaT"], "M8[D]")}, "a")
    tfredit.import_(pa.table({"at": pa.array([1001], pa.time64("ns"))}), "b")
    assert read("a") + read("b") == [{"days": [b"2020-01-01", b"2020-01-02"]}, {"at": [b"00:00:00.000001001"]}]


def test_sparks_times_do_not_wrap_around(here):
    times = pa.array([datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 1, microsecond=5)])
    pq.write_table(pa.table({"t": times}), "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    tfredit.import_("t.parquet", "a")
    assert read("a") == [{"t": [b"9999-12-31 00:00:00"]}, {"t": [b"1500-01-01 00:00:00.000005"]}]


def test_types_hold_for_all_batches(here):
    ids = pa.chunked_array([[1.0], [None], [2.0**24 + 1]])
    found = tfredit.import_(pa.table({"id": ids, "x": [2.0**24 + 2, 1, 0.5], "late": [None, None, "a"]}), "a")
    assert (found.types, read("a")[2]["id"]) == ({"id": "int64", "x": "float", "late": "bytes"}, [2**24 + 1])
