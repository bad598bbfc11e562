import pickle

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tfredit.records.values import KINDS, ConversionError, common_kind, fit
from tfredit.tables.batches import RowBatch, fit_cell
from tfredit.tables.cells import Cell, Column
from tfredit.tables.table import read_table


@pytest.fixture
def last_cell(save):
    return lambda text: pickle.loads(pickle.dumps(list(read_table(save(text)).rows())[-1][1][-1]))


@pytest.mark.parametrize(
    ("table", "kind", "expected"),
    [
        ("k,v\nx,007", "bytes", b"007"),
        ("k,v\nx,007", "int64", 7),
        ("k,v\nx, 3.0 ", "int64", 3),
        ("k,v\nx,True", "int64", 1),
        ("k,v\nx,1e+05", "int64", 100_000),
        ("k,v\nx,1.125", "float", 1.125),
        ("k,v\nx,1.25E+15", "float", fit(1.25e15, "float")),
        ("k,v\nx,'1.23E+15", "bytes", b"1.23E+15"),
        ("k;v\nx;1,5", "bytes", b"1,5"),
        ("k;v\nx;3,0", "int64", 3),
        ("k;v\nx;0,125", "float", 0.125),
        ("k;v\n0,5;1,125", "float", 1.125),
        ("k;v\n0.5;1.125", "float", 1.125),
        ("k;v\nx;1.234,5", "float", 1234.5),
        ("k;v\n1.234,5;1.200", "int64", 1200),
        ("k\tv\nx\t1.234.567\nx\t1.200", "int64", 1200),
    ],
)
def test_values(last_cell, table, kind, expected):
    assert repr(last_cell(table).as_kind(kind)) == repr(expected)


@pytest.mark.parametrize(
    ("table", "kind", "message"),
    [
        ('k,v\nx,"1,234"', "float", "ambiguous"),
        ('k,v\nx,"1,000"', "int64", "ambiguous"),
        ('k,v\n0.5,"1,234"', "float", "ambiguous"),
        ('k,v\n"1,2","1,000"', "int64", "ambiguous"),
        ("k;v\nx;1,234", "float", "ambiguous"),
        ("k;v\nx;1.234", "float", "ambiguous"),
        ("k\tv\n0,5\t1.234", "float", "ambiguous"),
        ("k,v\nx,1.23E+15", "int64", "rounded"),
        ("k,v\nx,1.23e+15", "int64", "rounded"),
        ("k;v\nx;1,23457E+11", "bytes", "rounded"),
        ("k;v\nx;1,5", "int64", "fraction"),
        ("k;v\nx;cat", "float", "does not fit"),
    ],
)
def test_misfits_name_the_place(last_cell, table, kind, message):
    with pytest.raises(ConversionError, match=f"table.csv: row 2, column 'v': .*{message}"):
        last_cell(table).as_kind(kind)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("3", "int64"),
        ("\N{MINUS SIGN}3", "int64"),
        ("1\xa0200", "int64"),
        ("1,23E+15", "int64"),
        ("1,5", "float"),
        ("nan", "float"),
        ("007", "bytes"),
        ("192.168.100.200", "bytes"),
    ],
)
def test_spelled_kind(last_cell, text, kind):
    assert last_cell(f"k;v\nx;{text}").spelled_kind() == kind


def outcome(compute):
    try:
        return repr(compute())
    except ConversionError:
        return "conversion_error"


NUMBERS = st.from_regex(r"-?[0-9]{1,9}([.,][0-9]{1,4})?([eE][-+][0-9]{1,2})?", fullmatch=True)


@given(
    st.lists(st.none() | NUMBERS | st.text("01\n,.x ", max_size=4) | st.integers() | st.floats(), max_size=3),
    st.sampled_from([(".", ""), (",", ""), ("", ""), (",", ".")]),
    st.booleans(),
)
@example(["7.038531e-26"], (".", ""), False)
@example(["16777217", "0.5"], (".", ""), False)
@example(["1\n2"], (".", ""), False)
def test_whole_columns_agree_with_their_cells(data, marks, typed):
    batch = RowBatch([Column("t.csv", "v", *marks)], range(len(data)), [data], typed)
    cells = batch.cells(0)
    assert batch.kind(0) == common_kind(cell for cell in cells if cell is not None)
    for kind in KINDS:
        one_by_one = outcome(lambda kind=kind: [fit_cell(cell, kind, False, 1, batch.columns[0]) for cell in cells])
        assert outcome(lambda kind=kind: batch.values(0, kind)) == one_by_one


def test_cells_are_equal_by_text():
    assert {Cell("a", 1, Column("x", "v"))} == {Cell("a", 2, Column("y", "w"))}
