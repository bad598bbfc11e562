import pytest

from tfredit.records.names import misspelling, misspellings

KNOWN = {"label", "height", "lat", "x", "id", "bbox/xmin", "cov_xy", "image/class/text", "layer12", "address"}


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *[(name, "label") for name in ("lable", "albel", "Label", "LABLE", "labl", "abel", "labe", "labell", "llabel")],
        ("image/clas/text", "image/class/text"),
        ("adress", "address"),
        ("ID", "id"),
    ],
)
def test_a_misspelling_gives_the_name_that_was_meant(name, meant):
    assert misspelling(name, KNOWN) == meant
    assert misspellings([name, "other"], KNOWN) == {name: meant}


@pytest.mark.parametrize(
    "name",
    ["label", "weight", "label2", "labels", "alt", "X", "xx", "bbox/min", "bbox/ymin", "cov_yx", "layer21", "layer1"],
)
def test_other_names_are_no_misspellings(name):
    assert misspelling(name, KNOWN) is None
