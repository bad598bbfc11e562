"""Totals, units, a second header and a missing one, each beside the sound table that is most like it."""

from pathlib import Path

import openpyxl
import pytest

from tests.support import read, snapshot, write
from tfredit.documents.mappings import read_list, read_mapping
from tfredit.errors import Error
from tfredit.tables.batches import BATCH_ROWS
from tfredit.tables.table import read_table

LONG = "name,n\n" + "x,2\n" * (2 * BATCH_ROWS)


def lines(text):
    return text.replace(" / ", "\n") + "\n"


def texts(path):
    return [[cell and cell.text for cell in cells] for _, cells in read_table(path).rows()]


@pytest.mark.parametrize(
    ("text", "row", "problem"),
    [
        ("name,legs,weight / cat,4,3 / hen,2,1 / ant,6,0 / Total,12,4", 5, "totals"),
        ("name,legs,mean / cat,4,3 / hen,2,1 / SUM:,6,2", 4, "totals"),
        ("name,legs / cat,4 / hen,2 / Total (2 animals),6 / Counted in May,", 4, "totals"),
        ("name,legs / cat,4 / hen,2 / Subtotal,6 / a,1 / b,1 / c,1 / d,1", 4, "totals"),
        ("name,legs / Total,6 / cat,4 / hen,2", 2, "totals"),
        ("name,legs,kg / cat,4,3 / hen,2,0 / fish,0,1 / Average,2,1.33", 5, "totals"),
        ("name,legs / cat,4 / hen,1 / mean,2.5 / a,1 / b,1 / c,1 / d,1", 4, "totals"),
        ("name,flag / cat,1 / hen,0 / Total,1", 4, "totals"),
        ("name;share / a;0,33 / b;0,33 / c;0,33 / Summe;1,00", 5, "totals"),
        ("name,legs / cat,4 / hen,2 / , / ,6", 5, "totals"),
        ("id,legs / 1,4 / 2,NA / 3,2 / Total,6", 5, "totals"),
        ("a,b / 4,3 / 2,1 / 6,5 / 12,9", 5, "totals"),
        pytest.param(LONG + f"Total,{4 * BATCH_ROWS}", 2 * BATCH_ROWS + 2, "totals", id="far down"),
        ("height,weight / cm,kg / 170,60 / 182,80", 2, "units"),
        ("name,weight / ,stone / cat,3 / hen,1", 2, "units"),
        ("name,weight / text,(kg) / cat,3 / hen,1", 2, "units"),
        ("name,n / ,- / cat,3", 2, "units"),
        ("id,label / 1,0 / id,label / 3,0", 3, "repeats the header"),
        ("a,b / x,y / \ufeffA,B / z,w", 3, "repeats the header"),
        (",a,b / 0,x,y / ,b,a / 0,z,w", 3, "repeats the header"),
        ("id / 1 / id / 2", 3, "repeats the header"),
        pytest.param(LONG + "name,n", 2 * BATCH_ROWS + 2, "repeats the header", id="header far down"),
    ],
)
def test_a_row_that_is_no_data_is_refused(cli, text, row, problem):
    Path("t.csv").write_text(lines(text))
    said = cli("import t.csv -o out", 2).err
    assert f"row {row} " in said and problem in said and "--all-rows" in said
    assert list(snapshot()) == ["t.csv"]
    cli("import t.csv -o out --all-rows" + " --type n=bytes" * text.startswith("name,n"))
    assert len(read("out")) >= row - 2


@pytest.mark.parametrize(
    "text",
    [
        "word,count / the,90 / of,40 / total,7 / sum,5",
        "text,label / good,1 / bad,0 / total disaster,0",
        "word,tag / a,DET / word,NOUN / tag,NOUN",
        "word / a / word / b",
        "id,label / 1,cat / 2,dog / 3,",
        "a,b / 1,2 / 2,4 / 3,6",
        "name,n / a,1 / b,2 / c,3",
        "y / 1 / -1 / 1 / -1 / 1 / 1",
        "name,rank / x,A / y,2 / z,3",
        "a,b / NA,NA / 1,2",
        'a,b / "[1, 2]",[] / 1,2',
        "country,2019,2020 / Peru,3,4",
        "species,0,1,2 / cat,3,4,5",
        "id,1st,7 / 1,2,3",
        "x1,y1 / a,b",
        "en,fr / good night,bonne nuit / see you,à plus",
        "first name,home town / mary ann,new york / jo beth,los angeles",
        "Home Town,Main Road / New York,Fifth Avenue / Los Angeles,Sunset Boulevard",
        "hair color,eye color / light brown,blue / light brown,green / jet black,blue",
        "review body / it was far too long for what it had to say / we all liked it a lot and would go again",
        "What did you like?,Why? / The food.,It was hot. / Nothing.,It was cold.",
        "word,count / the,90 / of,40 / mean,7",
        "sha256,iso3 / a3f9c2d1,USA / b7e01f22,PER",
        "scan.path,user@host / a.nii,ann@x.org / b.nii,bo@y.org",
        "english,german / dog,Hund / cat,Katze",
        "question,answer / Why is the sky so blue today?,It is.",
    ],
)
def test_a_sound_table_keeps_every_row(save, text):
    assert len(texts(save(lines(text)))) == text.count(" / ")


def test_update_refuses_totals_until_they_are_called_data(cli):
    write("a.tfrecord", [{"name": name, "n": 0} for name in ("a", "b", "Total")])
    Path("t.csv").write_text(lines("name,n / a,1 / b,5 / Total,6"))
    assert "row 4" in cli("update --from t.csv --key name a.tfrecord -i", 2).err
    cli("update --from t.csv --key name a.tfrecord -i --all-rows")
    assert [record["n"] for record in read("a.tfrecord")] == [[1], [5], [6]]


@pytest.mark.parametrize(
    "text",
    [
        "great movie,1 / awful,0 / fine,1",
        "7,cat / 8,dog",
        "cat,0,1 / dog,1,0",
        "0,1 / 1,0 / 2,1",
        "Alien,1979 / Up,2009",
        "img_001,cat / img_002,dog",
        "great,positive / awful,negative / fine,positive",
        "I would see this again.,good / Never again.,bad",
        "great movie,pos / too long,neg / just fine,neutral",
        "hello there,bonjour / good night,bonne nuit / see you soon,à bientôt",
        "Go.,Va ! / Run!,Cours ! / Who?,Qui ?",
        "Why is the sky blue?,Scattering / Who wrote it?,Austen",
        "Stocks fall as rates rise,Markets / Rain stops play again,Sport",
        "anna.nii,ill / bert.nii,well",
        "a3f9c2d1,ill / b7e01f22,well",
        "ann@x.org,ill / bo@y.com,well",
        "apple,NA / pear,3",
        "scans/anna,ill / scans/bert,well",
        pytest.param("tom,cat / " + "rex,dog / " * 300 + "kit,cat", id="a rare class"),
    ],
)
def test_a_first_row_that_may_be_data_must_be_explained(cli, text):
    Path("t.csv").write_text(lines(text))
    for folder in ("scans/anna", "scans/bert"):
        Path(folder).mkdir(parents=True)
    said = cli("import t.csv -o out", 2).err
    assert "row 1" in said and "--names" in said and "--columns" in said
    first, *others = text.split(" / ")
    cli(["import", "t.csv", "-o", "data", "--names", ",".join("xyz"[: first.count(",") + 1])])
    cli(["import", "t.csv", "-o", "headed", "--columns", first])
    assert (len(read("data")), len(read("headed"))) == (len(others) + 1, len(others))


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("import t.csv --columns id,label", "1,cat / 2,dog / id,label / 3,cat"),
        ("import t.csv --names id,label", "1,big cat / id,label / 3,cat"),
        ("update --from t.csv --key word a.tfrecord", "apple,noun / run,verb / word,pos"),
        ("update --from t.csv --key word a.tfrecord", "apple,noun / word,noun / run,verb"),
        ("relabel word --map t.csv a.tfrecord", "apple,pear / old,new / run,walk"),
        ("delete --where 'word in @t.csv' a.tfrecord", "apple / word / run"),
    ],
)
def test_data_above_the_header_is_no_title(cli, command, text):
    write("a.tfrecord", [{"word": word} for word in ("apple", "run", "word")])
    Path("t.csv").write_text(lines(text))
    said = cli(f"{command} -o out", 2).err
    assert "row 1 " in said and "stands above" in said and not Path("out").exists()


@pytest.mark.parametrize("title", ["Fixes", "Word fixes, March", "# by hand,ann", "Author,Ann / ", "Version,2"])
def test_a_title_above_words_needs_no_flag(save, title):
    table = read_table(save(lines(f"{title} / word,pos / run,verb")), expect=["word"])
    assert [[cell.text for cell in cells] for _, cells in table.rows()] == [["run", "verb"]]


@pytest.mark.parametrize(
    ("command", "name", "others"),
    [("relabel state", "state", 1), ("relabel state", "state", 5000), ("boxes relabel", "image/object/class/text", 1)],
)
def test_the_header_of_a_map_is_in_doubt_where_the_records_have_its_word(cli, command, name, others):
    box = {f"image/object/bbox/{edge}": 0.5 for edge in ("xmin", "ymin", "xmax", "ymax")}
    records = [box | {name: state} for state in ["bad", *(f"s{at}" for at in range(others)), "wrong"]]
    write("a.tfrecord", records[:-1])
    write("b.tfrecord", records)
    Path("m.csv").write_text(lines("wrong,fixed / bad,good"))
    cli(f"{command} --map m.csv a.tfrecord -i")
    assert "header or a pair" in cli(f"{command} --map m.csv b.tfrecord -i", 2).err
    Path("m.csv").write_text(lines("wrong,fixed / wrong,fixed / bad,good"))
    cli(f"{command} --map m.csv b.tfrecord -i")
    first, *_, last = read("b.tfrecord")
    assert (first[name], last[name]) == ([b"good"], [b"fixed"])


def test_maps(save):
    def pairs(text):
        return [(old.text, new.text) for old, new in read_mapping(save(lines(text)))]

    assert pairs('old,new / dog,puppy  / cat, kitty / hen," a, b"') == [
        ("dog", "puppy"),
        ("cat", "kitty"),
        ("hen", " a, b"),
    ]
    assert pairs("a,1 / b,2 / Total,3")[-1] == ("Total", "3")
    with pytest.raises(Error, match="row 3 repeats the header"):
        pairs("old,new / a,b / old,new / c,d")
    with pytest.raises(Error, match="row 2, column 'old': the cell holds the error #N/A"):
        pairs("old,new / #N/A,b")


@pytest.mark.parametrize("name", ["ids.txt", "ids.csv"])
@pytest.mark.parametrize(("entry", "problem"), [("#REF!", "error #REF!"), ("1.23457E+15", "rounded")])
def test_a_list_with_a_lost_entry_is_refused(save, name, entry, problem):
    with pytest.raises(Error, match=f"(line|row) 2.*{problem}"):
        read_list(save(f"1\n{entry}\n", name))
    assert read_list(save(f"1\n'{entry}\n", name))[1].text == entry


def sheet_of(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return book


def test_merged_cells_below_the_header_fill_their_range(here):
    rows = [["Pets"], ["file", "class", "kind"], ["a", "cat", "x"], ["b", None, "y"], ["c", "dog"], ["d"], [], ["e"]]
    sheet_of(rows, "A1:C1", "B3:B4", "B5:C7", "A6:A7").save("t.xlsx")
    filled = [["a", "cat", "x"], ["b", "cat", "y"], ["c", "dog", "dog"], ["d", "dog", "dog"], ["e", None, None]]
    assert texts("t.xlsx") == filled


def test_escaped_line_breaks_in_a_workbook(here):
    sheet_of([["text"], ["a_x000A_b"], ["a_x000D__x000a_b"], ["tile_x0009_y0001"]]).save("t.xlsx")
    assert texts("t.xlsx") == [["a\nb"], ["a\r\nb"], ["tile_x0009_y0001"]]


def test_the_last_cell_of_a_sheet(here):
    book = sheet_of([["a", "b"], [1, 2]])
    book.active["XFD1048576"].number_format = "0.00"
    book.save("t.xlsx")
    assert texts("t.xlsx") == [["1", "2"]]
    book.active["XFD1048576"] = "x"
    book.save("t.xlsx")
    with pytest.raises(Error, match="row 1048576, column 16384"):
        texts("t.xlsx")
