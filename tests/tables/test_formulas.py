import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfredit.tables.formulas import protect, unprotect
from tfredit.tables.table import read_table

TEXTS = st.text(st.characters(codec="utf-8")) | st.text("'=+-@\t\r\n \"1.,;E\0", max_size=6)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "-1+2", "@a", "\tx", "\rx", " =1", "'=1", " ", "1.23E+15"])
def test_protects(text):
    assert protect(text) == "'" + text


@pytest.mark.parametrize("text", ["007", "12", "-3", "1,5", "1e-07", "NaN", "[1, 2]", '["a"]', "[]"])
def test_protects_text_that_reads_as_a_number_or_a_list(text):
    assert protect(text) == "'" + text


@pytest.mark.parametrize("text", ["a=b", "'tis", "'", "'90s", "1.jpg", "2024-01-02", "[UNK]"])
def test_leaves_alone(text):
    assert protect(text) == unprotect(text) == text


@given(TEXTS)
def test_inverse(text):
    assert unprotect(protect(text)) == text


@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_every_text_comes_back_through_the_reader(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "protected.csv"
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["key", "text"], *([protect(text)] * 2 for text in texts)])
    read = [[cell.as_kind("bytes").decode() for cell in cells] for _, cells in read_table(path).rows()]
    assert read == [[text, text] for text in texts]
