import pytest

from tfredit.documents.mappings import read_list, read_mapping
from tfredit.errors import Error
from tfredit.records.values import Word, fit


def pairs(path):
    return [tuple(fit(value, "bytes").decode() for value in pair) for pair in read_mapping(path)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "cat,0\ndog,1\n"),
        ("m.csv", "old,new\ncat,0\ndog,1\n"),
        ("m.csv", "Merges, March\n\nOld Label;New Label\ncat;0\ndog;1\n"),
        ("m.csv", "Merges, March\n\nfrom,to\ncat,0\ndog,1\n"),
        ("m.csv", ",species,class_id\n0,cat,0\n1,dog,1\n"),
        ("m.csv", "new,note,old\n0,x,cat\n1,,dog\n"),
        ("m.txt", "cat 0\ndog 1\n"),
        ("m.json", '{"cat": 0, "dog": 1}'),
        ("m.yaml", "cat: 0\ndog: 1\n"),
        ("m", "# no extension\ncat: 0\ndog: 1\n"),
        ("m.jsonl", '{"old": "cat", "new": 0}\n{"old": "dog", "new": 1}\n'),
    ],
)
def test_forms_of_a_map(save, name, text):
    assert pairs(save(text, name)) == [("cat", "0"), ("dog", "1")]


@pytest.mark.parametrize("first", ["cat,pet", "class_a,class_b", "label_1,label_2", "old_town,new_town", "new,0"])
def test_a_first_row_that_may_be_data_is_kept(save, first):
    assert pairs(save(f"{first}\ndog,pet\n")) == [tuple(first.split(",")), ("dog", "pet")]


def test_heading_words_as_data_under_a_header(save):
    assert pairs(save("old,new\nold,new\nnew,old\n")) == [("old", "new"), ("new", "old")]


def test_keys_and_values_of_a_document_have_no_type(save):
    assert read_mapping(save('{"0": "1", "007": 2}', "m.json")) == [(Word("0"), Word("1")), (Word("007"), Word("2"))]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "alt,neu\n0,1\n", "may be a header or a pair"),
        ("m.csv", "old,new\nnew,old\n", "may be a header or a pair"),
        ("m.csv", "cat,\ndog,1\n", "row 1, column 'new': the cell is empty"),
        ("m.csv", "a,1,x\nb,2,y\n", "row 1, column 3"),
        ("m.csv", "old,new\n", "empty"),
        ("m.yaml", "cat:\n", "'cat' has no new value"),
        ("m.json", '["cat"]', "not a mapping"),
    ],
)
def test_refuses_a_map(save, name, text, message):
    with pytest.raises(Error, match=message):
        read_mapping(save(text, name))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("bad.txt", "a, b.jpg\r\n\r\n007 \r\n"),
        ("bad.txt", "Filename\na, b.jpg\n007"),
        ("bad.txt", "why\tfilename\nblur\ta, b.jpg\n\t007\n"),
        ("bad.csv", '"a, b.jpg"\n007\n'),
        ("bad.csv", ',filename\n0,"a, b.jpg"\n1,007\n'),
        ("bad.csv", "Bad files\nwhy;FILENAME\nx;a, b.jpg\ny;\nz;007\n"),
        ("bad.json", '["a, b.jpg", "007"]'),
        ("bad.json", '[{"filename": "a, b.jpg"}, {"filename": "007"}]'),
        ("bad.yaml", "- a, b.jpg\n- 007\n"),
    ],
)
def test_forms_of_a_list(save, name, text):
    assert read_list(save(text, name), header="filename") == [Word("a, b.jpg"), Word("007")]


def test_a_list_needs_to_know_its_column(save):
    with pytest.raises(Error, match="2 columns, and none is named 'filename'"):
        read_list(save("a,b\nx,y\n"), header="filename")


def test_a_listed_value_knows_its_line(save):
    with pytest.raises(Error, match=r"ids\.txt: line 3: .*rounded"):
        [word.as_kind("int64") for word in read_list(save("1\n\n1.23E+15\n", "ids.txt"))]
