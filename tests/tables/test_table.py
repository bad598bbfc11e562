import datetime
import decimal
import gzip
import json
import os
import pickle
import zipfile

import numpy
import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest

from tfredit.documents.label_map import read_label_map
from tfredit.documents.yaml_and_json import read_document
from tfredit.errors import Error
from tfredit.records.values import ConversionError, Word, fit, natural_kind
from tfredit.tables.cells import split_list
from tfredit.tables.options import TableOptions
from tfredit.tables.table import read_table

CLEAN = "filename,label,score\ncafé.jpg,3,0.5\n007,12,1.125\n"
GERMAN = "filename;label;score\ncafé.jpg;3;0,5\n007;12;1,125\n"
COLUMNS = {"filename": ["café.jpg", "007"], "label": [3, 12], "score": [0.5, 1.125]}
SHEET = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]


def value(cell):
    if isinstance(cell, list):
        return [value(item) for item in cell]
    return None if cell is None else fit(cell, natural_kind(cell))


def contents(source, expect=(), **options):
    table = read_table(source, TableOptions(**options), expect=expect)
    return [table.columns, *(value(cells) for _, cells in table.rows())]


def assert_clean(source, expect=(), **options):
    names, *rows = contents(source, expect, **options)
    assert [name.lower() for name in names] == list(COLUMNS)
    assert repr(rows) == repr([["café.jpg".encode(), 3, 0.5], [b"007", 12, 1.125]])


@pytest.fixture
def workbook(tmp_path):
    def write(styles=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        for place, style in styles:
            sheet[place].number_format = style
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


SAVED = {
    "clean": CLEAN,
    "semicolons": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs, decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": 'filename,label,score\ncafé.jpg,3,"0,5"\n007,12,"1,125"\n',
    "spaces after commas": CLEAN.replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crlf twice translated": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "title": "Fixes\n" + CLEAN,
    "title over semicolons": "Fixes\n" + GERMAN,
    "padded title": "Fixes for March,,\n,,\n" + CLEAN,
    "title with commas": "Fixes, second pass, March\n\n" + CLEAN,
    "comma in a title over semicolons": "Fixes, March\n" + GERMAN,
    "notes": "Author:,x\nDate:,2024\n\n" + CLEAN,
    "empty rows and columns": "\n,filename,,label,score,\n,,,,,\n,café.jpg,,3,0.5,\n\n,007, ,12,1.125,\n \n",
    "index": ",filename,label,score\n7,café.jpg,3,0.5\n2,007,12,1.125\n",
    "index saved twice": ",Unnamed: 0,filename,label,score\n0,0,café.jpg,3,0.5\n1,1,007,12,1.125\n",
    "title and index": "Fixes\n,filename,label,score\n0,café.jpg,3,0.5\n1,007,12,1.125\n",
    "untidy header": CLEAN.replace("filename,label", " FileName ,LABEL\xa0"),
    "sep line": "sep=;\r\n" + GERMAN,
}


@pytest.mark.parametrize("expect", [(), ["filename"]])
@pytest.mark.parametrize("form", SAVED)
def test_reads_as_the_clean_file(save, form, expect):
    assert_clean(save(SAVED[form]), expect)


@pytest.mark.parametrize("stated", [None, "cp1250"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_names_the_encoding(save, encoding, stated):
    assert_clean(save("\ufeff" + GERMAN, encoding=encoding), encoding=stated)


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1252", "café"), ("cp1250", "kočka"), ("cp1251", "кот"), ("shift_jis", "ねこ"), ("utf-16-le", "cat")],
)
def test_other_encodings_must_be_named(save, encoding, word):
    path = save(f"a,b\n{word},1\n", encoding=encoding)
    with pytest.raises(Error, match=r"line [12].*\n.*--encoding (cp1252|utf-16-le)"):
        read_table(path)
    assert contents(path, encoding=encoding)[1] == [word.encode(), 1]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_names_the_line_of_an_accent_far_down(save, end):
    with pytest.raises(Error, match=r"line 1102 is not UTF-8 text: 'caf.,2'"):
        contents(save(("a,b\n" + ("x" * 1000 + ",1\n") * 1100 + "café,2").replace("\n", end), encoding="cp1252"))


@pytest.mark.parametrize(
    ("read", "content"),
    [(read_document, b"steps: caf\xe9"), (read_label_map, b"# caf\xe9"), (read_table, b"\xef\xbb\xbfa\n\xe9")],
)
def test_the_option_is_not_offered_where_it_would_not_help(save, read, content):
    with pytest.raises(Error, match="is not UTF-8") as caught:
        read(save(content))
    assert "--encoding" not in caught.value.hint


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("score\n0,5\n1,25\n", [["score"], [0.5], [1.25]]),
        ("text\na;b\nc\nd\n", [["text"], [b"a;b"], [b"c"], [b"d"]]),
        ("text\na\nb|c\n", [["text"], [b"a"], [b"b|c"]]),
        ("a,b\n\u3000,x\n", [["a", "b"], [None, b"x"]]),
        ("name,tags\nx,a;b\ny,c;d\n", [["name", "tags"], [b"x", b"a;b"], [b"y", b"c;d"]]),
        (",label\n0,cat\n1,dog\n", [["label"], [b"cat"], [b"dog"]]),
        ("a,b\n\nx,y\nz,w\n", [["a", "b"], [b"x", b"y"], [b"z", b"w"]]),
        ("a,b,c\n1,2\n", [["a", "b", "c"], [1, 2, None]]),
        ("0,1\n5,6\n", [["0", "1"], [5, 6]]),
        ('a,b\n"x\r\ny", z\n', [["a", "b"], [b"x\r\ny", b" z"]]),
        ('a\tb\n"Hi" she said\t1\n', [["a", "b"], [b'"Hi" she said', 1]]),
        ("a,b\nNA,None\n", [["a", "b"], [b"NA", b"None"]]),
        ("a,b\n", [["a", "b"]]),
    ],
)
def test_shapes_that_invite_a_misreading(save, text, expected):
    assert contents(save(text)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4,5\n", "row 3, column 3: '5' has no heading"),
        ("a,b\nx,y,z\nu,v,w\n", "row 2, column 3"),
        (",label\nx,cat\ny,dog\n", "row 2, column 1"),
        ("a,b\n1,2\n3;4\n5,6\n", "row 3 has 1 cell"),
        ("a,b, a\n1,2,3\n", "2 columns are named 'a'"),
        ('a,b\n1,2\n3,"x\n4,y\n', "row 3: a double quote is not closed"),
        ('a,b\n3,"x\n4,"y"\n', "row 2: a double quote is not closed"),
        ("a.jpg,cat\nb.jpg,dog\n", "row 1 looks like data"),
        ("0_5.jpg 5\n1_0.jpg 0\n", "--names"),
        ("tags\ncat;dog\nbird;cat\n", "may be a title"),
        ("\n\n", "empty"),
        ("<!DOCTYPE html>\n<p>Sign in", "web page"),
        ("a,b\né,1\n".encode() + b"\xe9,2\n", "line 3 is not UTF-8"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"old \.xls"),
        (gzip.compress(b"a,b\n"), "gzip"),
        (b"\n\0\0\0\0\0\0\0abcd", "binary"),
        (b"PK\x03\x04cut", "damaged"),
        (b"PAR1\0cut", "Parquet"),
        ('{"a": 1}\n{"a": }\n', "line 2, column 7"),
        ('{"a": 1, "a": 2}\n', "'a' is given twice"),
        ('{"a": 1}\n[2]\n', "row 2 does not name"),
    ],
)
def test_refuses_with_the_cause(save, content, message):
    path = save(content)
    with pytest.raises(Error, match=message) as caught:
        contents(path)
    assert caught.value.path == str(path)
    assert caught.value.hint


@pytest.mark.parametrize("options", [{"encoding": "hex"}, {"delimiter": ";;"}, {"sheet": "x"}, {"names": list("abcd")}])
def test_refuses_bad_options(save, options):
    with pytest.raises(Error):
        contents(save(CLEAN), **options)


def test_delimiter_overrides(save):
    path = save("tags\ncat;dog\nbird;cat\n")
    assert contents(path, delimiter=",") == contents(path, ["tags"]) == [["tags"], [b"cat;dog"], [b"bird;cat"]]
    assert contents(path, delimiter=";") == [["cat", "dog"], [b"bird", b"cat"]]


@pytest.mark.parametrize(
    "text",
    ["0_5.jpg 5\n1.jpg 0\n", "0_5.jpg   5 \r\n 1.jpg 0", "0_5.jpg,5\n1.jpg,0\n", "File;Label\n0_5.jpg;5\n1.jpg;0"],
)
def test_names_for_a_table_with_no_header(save, text):
    assert contents(save(text), names=["file", "label"]) == [["file", "label"], [b"0_5.jpg", 5], [b"1.jpg", 0]]


def test_rows_are_numbered_as_in_a_spreadsheet(save):
    table = read_table(save('sep=,\nTitle\n\na,b\n"x\ny",1\n\n' + "z,2\n" * 5000))
    assert [number for number, _ in table.rows()] == [4, *range(6, 5006)]


def test_long_cells_make_short_batches(save):
    table = read_table(save("a,b\n" + ("x" * 200_000 + ",1\n") * 100))
    assert max(len(batch.numbers) for batch in table.batches()) <= 32
    assert [len(cells[0].text) for _, cells in table.rows()] == [200_000] * 100


def test_a_pipe_can_be_read_twice():
    reading, writing = os.pipe()
    os.write(writing, GERMAN.encode())
    os.close(writing)
    table = read_table(f"/dev/fd/{reading}")
    os.close(reading)
    assert [number for number, _ in [*table.rows(), *table.rows()]] == [2, 3, 2, 3]


def test_column_lookup(save):
    table = read_table(save("Label,label,File Name\n1,2,3\n"))
    assert [table.column(name) for name in ("label", "Label", " file  name")] == [1, 0, 2]
    with pytest.raises(Error, match="Did you mean 'Label' or 'label'"):
        table.column("LABEL")


def test_typed_files_are_known_by_content(save, tmp_path, workbook):
    frame = pandas.DataFrame(COLUMNS, index=[9, 4])
    frame.to_parquet(tmp_path / "parquet.csv")
    assert_clean(tmp_path / "parquet.csv")
    assert_clean(save(frame.to_json(orient="records", lines=True), encoding="utf-16"))
    assert_clean(save(json.dumps(frame.to_dict("records"), indent=1), "array.jsonl"))
    assert_clean(save(workbook(data=SHEET).read_bytes()))
    assert_clean(save(CLEAN, "text.xlsx"))


def test_damaged_text_in_parquet(save, tmp_path):
    pyarrow.parquet.write_table(pyarrow.table(COLUMNS), tmp_path / "t.parquet", compression="none")
    with pytest.raises(Error, match="Parquet file cannot be read"):
        contents(save((tmp_path / "t.parquet").read_bytes().replace(b"caf", b"\xffaf")))


def test_python_tables():
    frame = pandas.DataFrame(COLUMNS)
    arrays = {name: numpy.array(values) for name, values in COLUMNS.items()}
    for source in COLUMNS, arrays, frame, frame.set_index("filename"), frame.to_dict("records"), pyarrow.table(COLUMNS):
        assert_clean(source)


def test_a_named_range_index_is_a_column(tmp_path):
    frame = pandas.DataFrame({"x": [0.5, 1.5]}, index=pandas.RangeIndex(5, 7, name="id"))
    frame.to_parquet(tmp_path / "t.parquet")
    assert contents(frame) == contents(tmp_path / "t.parquet") == [["id", "x"], [5, 0.5], [6, 1.5]]


def test_an_index_without_a_name_is_a_column_unless_it_numbers_the_rows(tmp_path):
    frame = pandas.DataFrame({"x": [1]}, index=pandas.MultiIndex.from_tuples([(7, "a.jpg")]))
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert dict(zip(*contents(source), strict=True)) == {"__index_level_1__": b"a.jpg", "x": 1}


def test_typed_values():
    row = {"t": "7", "b": b"\xff", "l": numpy.array([1, 2]), "y": True, "d": decimal.Decimal("1.5")}
    assert contents([row, {"later": datetime.date(2024, 1, 2)}])[1:] == [
        [b"7", b"\xff", [1, 2], 1, 1.5, None],
        [None] * 5 + [b"2024-01-02"],
    ]
    frame = pandas.DataFrame({"a": [1.5, None], "b": pandas.array([None, 2**62 + 1], dtype="Int64")})
    assert contents(frame)[1:] == [[1.5, None], [None, 2**62 + 1]]


@pytest.mark.parametrize("cell", [{"x": 1}, [[1]], [None], 1.2345678901234568e18])
def test_typed_values_that_fit_no_int64(cell):
    [batch] = read_table({"a": [1, cell]}).batches()
    with pytest.raises(ConversionError, match="row 2, column 'a'"):
        batch.values(0, "int64")


@pytest.mark.parametrize("source", [3, {"a": 1}, {"a": [1], "b": []}, [1, 2]])
def test_refuses_what_is_no_table(source):
    with pytest.raises(Error):
        read_table(source)


def test_chooses_the_sheet(workbook):
    assert_clean(workbook(notes=[["Read me"]], data=[["Fixes"], [], *([None, *row] for row in SHEET)], empty=[]))
    path = workbook(other=[["a", "b"], [1, 2]], data=SHEET)
    assert_clean(path, ["filename"])
    assert_clean(path, sheet="Data")
    assert_clean(path, sheet="2")
    with pytest.raises(Error, match=r"several sheets.*\n.*--sheet"):
        read_table(path)
    with pytest.raises(Error, match="Did you mean 'data'"):
        read_table(path, TableOptions(sheet="date"))


def test_workbook_cells_read_as_shown(workbook):
    row = [7, 1.5, True, datetime.date(2024, 1, 2), 123456789012345]
    [(_, cells)] = read_table(workbook([("A2", "000")], data=[list("abcde"), row])).rows()
    assert [fit(cell, "bytes") for cell in cells] == [b"007", b"1.5", b"TRUE", b"2024-01-02", b"123456789012345"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [("=1+1", "without its result"), ("#N/A", "error #N/A"), (datetime.time(1, 2), "date"), (2**62 + 1, "rounded")],
)
def test_unusable_workbook_cells_fail_only_when_used(workbook, cell, message):
    [(_, cells)] = read_table(workbook(data=[["a", "b"], [1, cell]])).rows()
    assert fit(cells[0], "int64") == 1
    with pytest.raises(ConversionError, match=f"book.xlsx: row 2, column 'b': .*{message}"):
        fit(pickle.loads(pickle.dumps(cells[1])), "bytes")


def test_formulas_give_their_results(workbook, tmp_path):
    path = workbook(data=[["a", "b"], [1, "=A2+1"], [2, 3], [3, '=""']])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "computed.xlsx", "w") as new:
        for name in old.namelist():
            xml = old.read(name).replace(b"<v></v>", b"<v />").replace(b"A2+1</f><v />", b"A2+1</f><v>2</v>")
            new.writestr(name, xml.replace(b'<c r="B4">', b'<c r="B4" t="str">'))
    assert contents(tmp_path / "computed.xlsx")[1:] == [[1, 2], [2, 3], [3, None]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[1,234]", [1, 234]),
        (" [ 0.5  1.  -2e-3 ] ", [0.5, 1.0, fit(-2e-3, "float")]),
        ('["a,b", "7", "\\ud83d\\ude00\\n"]', [b"a,b", b"7", "😀\n".encode()]),
        ("['it\\'s']", [b"it's"]),
        ("[]", []),
        ("[UNK]", None),
        ("[1] or [2]", None),
        ("[1,,2]", None),
        ("[[1]]", None),
        ("[1 2 ... 9]", None),
        ("3", None),
    ],
)
def test_split_list(text, expected):
    assert value(split_list(Word(text))) == expected
