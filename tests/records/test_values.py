import math
import struct

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tfredit.records.display import show_value
from tfredit.records.values import ConversionError, Word, changes_whole_part, fit, format_float, to_float32


@pytest.mark.parametrize(
    ("kind", "words"),
    [("int64", "3 -1 0"), ("float", "3.0 .5 -2.5e3 1e-5"), ("bytes", "007 +3 1_0 nan 0x1f 12e45 x.jpg ٣")],
)
def test_the_spelling_decides_the_type_of_a_new_feature(kind, words):
    assert {Word(text).spelled_kind() for text in words.split()} == {kind}


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("007", "bytes", b"007"),
        ("007", "int64", 7),
        ("3.0", "int64", 3),
        ("9007199254740993.0", "int64", 9007199254740993),
        ("3", "float", 3.0),
        ("0.1", "float", to_float32(0.1)),
        ("7.038531e-26", "float", struct.unpack("<f", struct.pack("<I", 0x15AE43FD))[0]),
    ],
)
def test_a_word_is_typed_by_its_feature(text, kind, value):
    assert repr(fit(Word(text), kind)) == repr(value)


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        *((value, "float") for value in (1e39, Word("1e39"), Word("1e999"), 16777217, Word("16777217"), 10**400, "1")),
        *((value, "int64") for value in (2**63, Word("3.5"), 3.5, float("nan"), Word("cat"), Word("1e9999"), b"1")),
        (7, "bytes"),
        (None, "bytes"),
    ],
    ids=lambda each: repr(each)[:20],
)
def test_misfits(value, kind):
    with pytest.raises(ConversionError):
        fit(value, kind)


@example(0x15AE43FD)
@example(0x7F7FFFFF)
@given(st.integers(0, 0x7F7FFFFF))
def test_the_text_of_a_float_reads_back_exactly(bits):
    [number] = struct.unpack("<f", struct.pack("<I", bits))
    text = format_float(number)
    assert fit(Word(text), "float") == to_float32(float(text)) == number


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (b"\x1b[2Jhello\n", r'"\x1b[2Jhello\n"'),
        ("a\u202eb é".encode(), r'"a\u202eb é"'),
        (struct.pack("<3i", 1, 2, 3), "<binary, 12 B>"),
        (b"\xff\xd8\xff\xe0" + bytes(1996), "<JPEG, 2 KB>"),
        (to_float32(0.1), "0.1"),
    ],
)
def test_values_are_shown_safely(value, shown):
    assert show_value(value) == shown


def test_float32_changes_the_whole_part_of_a_unix_time_but_not_of_a_rounded_fraction():
    assert all(map(changes_whole_part, [1_700_000_001, -1_700_000_001.5, 2**24 + 1, 1.7e18 + 4096]))
    assert not any(map(changes_whole_part, [0.1, 0.9999999999, 2**24 + 0.5, 2**40, 1e30, math.inf, math.nan, 10**400]))


@pytest.mark.parametrize("ending", ["", ".0", "x"])
@pytest.mark.parametrize("kind", ["int64", "float"])
def test_a_million_digits_are_refused(kind, ending):
    with pytest.raises(ConversionError, match="does not fit"):
        Word("1" * 1_000_000 + ending).as_kind(kind)
