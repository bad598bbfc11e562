import pickle

import pytest

from tests.expr.sources import ROW, Row
from tfredit.errors import Error
from tfredit.expr import Condition
from tfredit.kernel.types import Place
from tfredit.records.draft import Draft

TRUE = r"""
label=3 ; label == 3 ; label!=4 ; label<>4 ; label=3.0 ; label=03 ; 3={label} ; 2 < label ; label>=3 ; label<=3
label<3.5 ; label>2.5 ; label>-1 ; label<1e30 ; label>2.99999999999999999999 ; label<99999999999999999999
label = 1 + 2 ; label = {prediction} - 1 ; label != {prediction} ; label < prediction ; label = len(tokens)
label = tokens[2] ; label = (3) ; 2 * label = 6 ; label = -1 * -3 ; -label = -3 ; zero = -{zero} ; label % 2 = 1
big = 9007199254740993 ; big != 9007199254740992 ; big > 9007199254740992.0
score=0.1 ; score>=0.1 ; score<=0.1 ; score in (0.1, 7) ; score * 3 = 0.3 ; score = 1 / 10 ; round(score, 1) = 0.1
score != 16777217 ; label / 10 = 0.3 ; label / 30 >= 0.1 ; float("0.1") = {score} ; score < label
odd = nan ; odd != 1 ; score != nan ; score != inf ; max(odd, 1) = nan ; max(1, odd) = nan
filename=cat_12.jpg ; filename="cat_12.jpg" ; "cat_12.jpg" = {filename} ; id=007 ; id!=7 ; int(id)=7 ; empty=""
filename < "d" ; filename~'^cat_\d+' ; filename~\.jpg$ ; (filename~^(cat|dog)_\d{1,2}) ; filename!~dog ; id~{id}
path~'(?i)CAFÉ' ; path~'Caf.\.png' ; binary~a$ ; basename(path)=Café.png
label in (1, 3, 7) ; label in(3,) ; label not in (1, 2) ; id in (007, x) ; names in ("a b", dog)
tokens=2 ; tokens!=4 ; tokens>2 ; xmin > xmax ; xmin < xmax ; xmin != {xmax} ; box[0] > box[2] ; box[-1]=1
all(tokens>0) ; all(tokens!=4) ; all(tokens in (1,2,3)) ; all(names~'^...$') ; all(xmin > 0 and xmin < 1)
any(xmin > 0.5 and xmax = 0.5) ; all(not has(gone) or gone > 0) ; any(gone=1 or tokens=1) ; sum(tokens > 1) = 2
has(label) ; has(empty) ; has(box[3]) ; not has(gone) ; !has(none) ; not gone=1 ; gone=1 or label=3
len(gone) = 0 ; len(none) = 0 ; len(none) in (0, 1) ; len(none) != 3 ; len(tokens) > 2 ; size(empty) = 0
label=3 and id=007 ; label=3&&id=007 ; label=1||id=007 ; label=3 AND NOT id=1 ; label=1 and id=1 or zero=0
zero = 0 or label / zero > 1 ; all(zero = 0 or label / zero > 1) ; not (label=1 or label=2)
index()=7 ; record()<3 ; file()=train-1.tfrecord ; image/class-id.v2=1 ; {my name}}}=1 ; 3d/points=1 ; order=1
"""
FALSE = r"""
label=4 ; label!=3 ; label<3 ; label>3 ; label<2.5 ; label>=3.5 ; label not in (3) ; score>0.1 ; score<0.1 ; score=nan
odd > 0 ; odd <= 0 ; odd != nan ; id=7 ; filename=*.jpg ; filename~^at ; filename!~cat ; tokens!=2 ; names!~cat
all(xmin < xmax) ; all(tokens!=2) ; any(tokens > 2 and tokens < 3) ; has(gone) ; has(none) ; has(box[4])
has(gone) and gone > 1 ; gone=1 and label=4 ; len(tokens) = 0 ; label=1 and (id=1 or zero=0) ; decodes(filename)
"""
UNDECIDED = r"""
gone=1 ; gone!=1 ; none!=1 ; gone<1 ; gone~x ; gone!~x ; gone not in (1) ; label != {gone} ; gone + 1 > 0 ; box[9]=1
all(gone > 0) ; len(gone) < 5 ; len(gone) != 3 ; size(gone) = 0 ; sum(gone) = 0 ; decodes(gone)
gone=1 and label=3 ; gone=1 or label=4 ; gone=1 and label=cat ; not not gone=1
"""


def cases(table):
    return [case for line in table.strip().splitlines() for case in line.split(" ; ")]


@pytest.mark.parametrize(
    ("text", "holds", "undecided"),
    [(text, True, False) for text in cases(TRUE)]
    + [(text, False, False) for text in cases(FALSE)]
    + [(text, False, True) for text in cases(UNDECIDED)],
)
def test_meaning(text, holds, undecided):
    for condition in (Condition(text), pickle.loads(pickle.dumps(Condition(text)))):
        assert condition.holds(ROW) is holds
        assert condition.undecided(ROW) is undecided


@pytest.mark.parametrize(
    "word",
    [
        *("x.jpg", "a/b-c.jpg", "2020-01-01", "gs://b/x", "café.png", "-1", "007", "1e5", "*.jpg", "day=3/part-0"),
        *(r"C:\data\x.png", "a@b.org", "img[0].png", "OR", "len", "50%", "12:30", "c++"),
    ],
)
def test_a_bare_word_is_its_own_text(word):
    for text in (f"f={word}", f"(f = {word}) and f in (other, {word})"):
        assert Condition(text).holds(Row({"f": word}))
        assert not Condition(text).holds(Row({"f": word + "x"}))


def test_quotes_keep_backslashes_and_double_themselves():
    assert Condition(r"""f='it''s "a\n" b\'""").holds(Row({"f": 'it\'s "a\\n" b\\'}))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("label=cat", "'label' is int64, and 'cat' does not fit"),
        ("label!=cat", "{cat}"),
        ("label in (3, cat)", "does not fit"),
        ("label=2.5", "fraction"),
        ("label='3'", "without quotes"),
        ("score<1e39", "does not fit float"),
        ("id > 5", "int()"),
        ("id > label", "int()"),
        ("id = {label}", "text()"),
        ("label~3", "text()"),
        ("tokens < box", "different lengths (3 and 4)"),
        ("label / zero > 1", "division by zero, in `label / zero > 1`"),
        ("all(label = 3 and label / zero > 1)", "division by zero"),
    ],
)
def test_a_comparison_that_makes_no_sense_is_an_error(text, shown):
    with pytest.raises(Error) as caught:
        Condition(text).holds(ROW)
    assert shown in str(caught.value)


def test_several_texts_must_all_hold():
    condition = Condition("label=1 or label=3", "id=1")
    assert not condition.holds(ROW)
    assert Condition("label=1 or label=3", "id=007").holds(ROW)
    assert condition.text == "(label=1 or label=3) and (id=1)"


def test_what_it_reads():
    condition = Condition("has(a) and has(b) and b[0] > c and d=e and index() < 3 and file()=x")
    assert condition.reads == {"a", "b", "c", "d"}
    assert condition.places == {Place.INDEX}


@pytest.mark.parametrize("text", ["a=b", "a != b", "a~b", "a in (1, b)"])
def test_a_bare_word_that_names_a_feature_shows_both_spellings(text):
    Condition(text).check_names({"a"})
    with pytest.raises(Error, match=r'"b" for the text, or \{b\} for the feature'):
        Condition(text).check_names({"a", "b"})
    Condition("a='b' or a={b} or a=1 or a<b").check_names({"a", "b", "1"})


def test_sought():
    condition = Condition("a=x and (b in (1, 'y z') or c!=w) and not d=v and lower(e)=u and f>1")
    assert sorted(condition.sought) == [("a", b"x"), ("b", b"1"), ("b", b"y z"), ("c", b"w"), ("d", b"v")]


def test_a_draft_is_a_source():
    draft = Draft(b"")
    draft.write("label", "int64", [3])
    assert Condition("label=3 and index()=0 and not has(x)").holds(draft)


def test_a_list_file_is_read_once_and_typed_by_the_feature(tmp_path):
    (tmp_path / "bad ids.txt").write_text("id\n007\n12\n")
    condition = Condition("id in @'bad ids.txt'", folder=str(tmp_path))
    (tmp_path / "bad ids.txt").unlink()
    copy = pickle.loads(pickle.dumps(condition))
    found = [copy.holds(Row({"id": value})) for value in ("007", 7, 12.0, "7", "id", 8)]
    assert found == [True, True, True, False, False, False]
    copy.check_names({"id", "007"})


def test_a_bad_list_file_is_named(tmp_path):
    (tmp_path / "bad.txt").write_text("1\ncat\n")
    with pytest.raises(Error, match=r"'cat' does not fit int64 \(listed in 'bad.txt'\)"):
        Condition("label not in @bad.txt", folder=str(tmp_path)).holds(ROW)
    with pytest.raises(Error, match=r"absent\.txt"):
        Condition(f"label in @{tmp_path}/absent.txt")
