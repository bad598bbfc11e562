import hashlib
import pickle

import pytest
import xxhash

from tests.expr.sources import ROW
from tfredit.errors import Error
from tfredit.expr import Formula

RESULTS = {
    "label + 1": [4],
    "label*2": [6],
    "1 + 2 * 3 - 4 - 1": [2],
    "(1 + 2) * -label": [-9],
    "label / 3": [1.0],
    "-7 // 2": [-4],
    "-label % 2": [1],
    "big * big": [(2**53 + 1) ** 2],
    "box * 2": [1.0, 0.5, 0.25, 2.0],
    "10 - tokens": [9, 8, 7],
    "tokens * tokens + label": [4, 7, 12],
    "filename": [b"cat_12.jpg"],
    "'a b'": [b"a b"],
    "tokens > 1": [0, 1, 1],
    "tokens != 2": [1, 0, 1],
    "label = 4 and tokens > 1": [0, 0, 0],
    "not has(gone)": [1],
    "any(tokens > 1)": [1],
    "index() * 10 + record()": [72],
    "file()": [b"train-1.tfrecord"],
    "len(tokens)": [3],
    "len(gone) + 1": [1],
    "size('')": [0],
    "size(names)": [3, 3],
    "min(box)": [0.125],
    "max(tokens, 2)": [2, 2, 3],
    "min(big, 1e30)": [2**53 + 1],
    "sum(tokens)": [6],
    "abs(1 - tokens)": [0, 1, 2],
    "round(box * 3)": [2, 1, 0, 3],
    "round(1234, -2)": [1200],
    "round(2 / 3, 2)": [0.67],
    "clip(box * 2, 0.5, 1)": [1.0, 0.5, 0.5, 1.0],
    "clip(tokens, 2, 2)": [2, 2, 2],
    "int(-2.9)": [-2],
    "int(id)": [7],
    "float(label)": [3.0],
    "float(' 1e3 ')": [1000.0],
    "text(score)": [b"0.1"],
    "text(tokens)": [b"1", b"2", b"3"],
    "text(label = 3)": [b"1"],
    "text(1700000001 / 2)": [b"850000000.5"],
    "upper(basename(path))": ["CAFÉ.PNG".encode()],
    "upper(binary)": [b"\xff\x00A"],
    "lower('AÉ')": ["aé".encode()],
    r"basename('C:\data\x.png')": [b"x.png"],
    "replace(filename, '.', '..')": [b"cat_12..jpg"],
    "concat(names, '-', label)": [b"cat-3", b"dog-3"],
    "sha256(filename)": [hashlib.sha256(b"cat_12.jpg").hexdigest().encode()],
    "hash(filename)": [xxhash.xxh3_64_intdigest(b"cat_12.jpg") >> 1],
    "hash(3) = hash('3')": [1],
    "decodes(names)": [0, 0],
}


@pytest.mark.parametrize(("text", "expected"), RESULTS.items())
def test_values(text, expected):
    for formula in (Formula(text), pickle.loads(pickle.dumps(Formula(text)))):
        assert repr(formula.values(ROW)) == repr(expected)


def test_the_hash_never_changes():
    assert [Formula(f"hash({text})").values(ROW)[0] for text in ("''", "'x.jpg'", "42")] == [
        1622210670741801569,
        8332029363323893138,
        651866996521537736,
    ]


@pytest.mark.parametrize("text", ["gone", "none * 2", "1 + gone + 1", "box[4]", "concat('a', gone)", "gone > 1"])
def test_a_missing_feature_gives_nothing(text):
    assert Formula(text).values(ROW) is None


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("tokens + box", "different lengths (3 and 4)"),
        ("label / 0", "division by zero"),
        ("score // zero", "division by zero"),
        ("label % zero", "division by zero"),
        ("filename * 2", "'filename' is bytes"),
        ("1 + filename", "concat()"),
        ("-filename", "'filename' is bytes"),
        ("size(label)", "'label' is a number"),
        ("sum(names)", "sum() needs numbers"),
        ("int(filename)", "does not fit int64"),
        ("float(filename)", "does not fit float"),
        ("int(odd)", "NaN"),
        ("round(score, 0.5)", "whole number"),
        ("round(label, -1000000000)", "whole number"),
        ("clip(label, 1, 0)", "between 1 and 0"),
        ("replace(filename, '', 'x')", "empty text"),
        ("big * " * 30 + "0.5", "too large"),
    ],
)
def test_errors_name_the_cause(text, shown):
    with pytest.raises(Error) as caught:
        Formula(text).values(ROW)
    assert shown in str(caught.value)
    assert caught.value.hint
