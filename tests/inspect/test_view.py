import base64
import io
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
from PIL import Image

import tfredit
from tests.browser import open_browser
from tests.support import FIXTURES, entry, example, floats, integers, pets, read, snapshot, steps, texts, write
from tfredit.cli.main import run

MARKUP = """</script></td><img src=x onerror="alert(1)"><script>alert('{{7*7}}')</script>"""
SHELL = """$(touch made) `touch made`; it's "a" !! \\ * @x [1]  ~"""


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


def command(browser, *cards, edits=None):
    """For these cards of page.html: to delete them, or to set `edits`, which are those on offer if empty."""
    browser.open("page.html")
    for card in cards:
        browser.click(".tick", card)
    if edits is not None:
        browser.evaluate("verb.value = 'set'; verb.dispatchEvent(new Event('input', {bubbles: true}))")
    if edits:
        browser.type("#edits", edits)
    assert browser.problems == []
    return browser.texts("#command")[0]


def paste(line):
    return run(words_from_bash(line)) == 0


def found(browser, words):
    browser.type("#search", words)
    return [int(text.split()[-1]) for text in browser.texts("h2")]


def thumbnails(page="page.html"):
    encoded = re.findall(r"base64,([^\"]*)", Path(page).read_text())
    return [Image.open(io.BytesIO(base64.b64decode(text))) for text in encoded]


def words_from_bash(command):
    printed = subprocess.run(["bash", "-c", f"tfredit() {{ printf '%s\\0' \"$@\"; }}; {command}"], capture_output=True)
    return [os.fsdecode(word) for word in printed.stdout.split(b"\0")[:-1]]


def test_search_finds_all_in_the_chess_set(cli, corpus, browser):
    folder = corpus / "roboflow-chess"
    cli(["drop", "image/object/class/text", folder / "pieces.tfrecord", "-o", "a.tfrecord"])
    cli(["view", "a.tfrecord", "--label-map", folder / "pieces_label_map.pbtxt", "-o", "page.html"])
    browser.open("page.html")
    kings = [at for at, record in enumerate(read("a.tfrecord")) if 3 in record["image/object/class/label"]]
    assert len(kings) == 17
    assert found(browser, "label=3") == found(browser, "label=black-king") == found(browser, "black-king") == kings
    assert found(browser, "label=black") == []


def test_search(cli, browser):
    rows = [(1, "Cat", 0.5), (13, "cat", 2.0), (1, "Credit Card", 0.25), (2**62, "word " * 99 + "last a=b", -1.0)]
    write("a.tfrecord", [{"class/label": a, "name": b, "x": [*range(20, 40), c]} for a, b, c in rows])
    cli("view --as 'x=float32[21]' a.tfrecord -o page.html")
    browser.open("page.html")
    searches = {
        "CAT": "01", "label=1": "02", "label = 13": "1", "label==1 and name=cat": "0", "label=1 cat": "0",
        "cat label=1": "0", 'name="Credit Card"': "2", "name=credit card label=1": "2", "name=credit": "",
        "x=.50": "0", "x=2": "1", "x<0": "3", "label!=1": "13", f"label={2**62 + 1}": "", "last": "3", "a=b": "3",
        "label=": "0123", "tfredit": "",
    }  # fmt: skip
    for words, cards in searches.items():
        assert found(browser, words) == list(map(int, cards)), words
        assert browser.texts("#found")[0].startswith(f"{len(cards)} of 4")
    assert found(browser, "lable=1") == [] and browser.texts("#found") == ["0 of 4. No feature is called lable"]


def test_search_says_what_it_has_not_seen(cli, browser):
    write("a.tfrecord", [{"ids": list(range(9000)), "raw": struct.pack("<2d", 0.1, 7)}])
    cli("view --as raw=float64 a.tfrecord -o page.html")
    browser.open("page.html")
    assert found(browser, "ids=3000 raw=0.1") == [0]
    assert found(browser, "ids=8999") == [] and "Only the start of ids" in browser.texts("#found")[0]


def test_after_back_the_cards_agree_with_the_boxes(cli, browser):
    write("a.tfrecord", pets(6))
    cli("view a.tfrecord -o page.html")
    browser.open("page.html")
    browser.click(".tick", 0)
    cards = found(browser, "label=2")
    browser.click("#tick-shown")
    before = browser.texts("h2, #ticked, #command")
    assert browser.texts("#ticked") == [f"{len(cards) + 1} ticked, 1 hidden by the search"]
    browser.leave_and_come_back()
    assert browser.evaluate("byId('search').value") == "label=2" and browser.texts("h2, #ticked, #command") == before
    browser.click("#untick")
    assert browser.texts("footer") == []


def test_long_text_unfolds(cli, browser):
    write("a.tfrecord", [{"text": "word " * 99 + "\nthe end"}])
    cli("view a.tfrecord -o page.html")
    browser.open("page.html")
    assert "the end" not in browser.evaluate("document.body.innerText")
    browser.click("summary")
    assert "word \nthe end" in browser.evaluate("document.body.innerText")


def test_markup_stays_text(cli, browser):
    record = read(FIXTURES / "scenes.tfrecord")[0]
    record["image/object/class/text"] = [MARKUP] * len(record["image/object/class/text"])
    name = os.fsdecode(b"<img src=x onerror=alert(1)>\xff.tfrecord")
    write(name, [record | {MARKUP: MARKUP, "label": "<b>\u202e", '"><b>': record["image/encoded"]}])
    cli(["view", name, "--where", 'label != "<b>x"', "-o", "page.html"])
    browser.open("page.html")
    assert browser.problems == []
    assert browser.evaluate("['script', 'img', 'b'].map(tag => all('main ' + tag).length)") == [0, 2, 0]
    assert MARKUP in browser.texts("th") and browser.texts(".tag")[0] == MARKUP[:40]
    assert browser.texts(".label") == [r'label: "<b>\u202e"']
    assert words_from_bash(command(browser, 0, edits=f"label={SHELL}"))[1::6] == [f"label={SHELL}", "-i"]


def test_the_policy_stops_a_script_that_gets_in(cli, here, browser):
    cli(["view", FIXTURES / "a.tfrecord", "-o", "page.html"])
    page = here / "page.html"
    page.write_text(page.read_text().replace("<main>", "<main><script>window.ran = true</script>"))
    browser.open(page)
    assert browser.evaluate("window.ran") is None and "Content Security Policy" in str(browser.problems)


def test_the_command_finds_its_records_after_others_have_moved(cli, browser):
    write("d/train/data.tfrecord", [{"label": label} for label in (0, 1, 2)])
    write("d/val/data.tfrecord", [{"label": label} for label in (3, 4)])
    cli("view d/train d/val -o page.html")
    deleting, setting = command(browser, 0), command(browser, 1, 4, edits="label=7\nnote=two words")
    assert browser.texts("h2")[2:4] == ["train/data.tfrecord, record 2", "val/data.tfrecord, record 0"]
    assert paste(deleting) and paste(setting)
    assert not paste(deleting) and not paste(setting)
    changed = {"label": [7], "note": [b"two words"]}
    assert read(["d/train", "d/val"]) == [changed, {"label": [2]}, {"label": [3]}, changed]


@pytest.mark.parametrize("ticks", [[1], [2], [1, 2], [3, 5], [1, 4], [0, 2, 4], [1, 2, 4]])
def test_equal_records_are_told_apart_or_nothing_happens(cli, browser, ticks):
    """The last two files have one name, and the last record has no card."""
    labels = [0, 1, 1, 2, 1, 3, 3]
    files = {"a/data.tfrecord": range(4), "b/data.tfrecord": range(4, 7)}

    def store(without=()):
        for path, numbers in files.items():
            write(path, [{"label": labels[number]} for number in numbers if number not in without])

    store()
    cli("view a b -n 6 -o page.html")
    line = command(browser, *ticks, edits="label=9")
    for gone in [None, *range(7)]:
        store([gone])
        has_run = paste(line)
        expected = [9 if has_run and at in ticks else label for at, label in enumerate(labels) if at != gone]
        assert [record["label"][0] for record in read(["a", "b"])] == expected
        assert has_run or gone is not None


@pytest.mark.parametrize(
    ("before", "after"),
    [(["abca"], ["acba"]), (["aba", "aba"], ["aab", "aba"]), (["ab", "ca"], ["ac", "ba"])],
    ids=["shuffled", "equal files", "the equal one has no card"],
)
def test_a_place_counts_only_in_the_file_as_it_was(cli, browser, before, after):
    def store(files):
        for number, names in enumerate(files):
            write(f"d/{number}.tfrecord", [{"name": name} for name in names])

    store(before)
    cli("view d -n 2 -o page.html")
    line = command(browser, 0)
    store(after)
    moved = snapshot()
    assert not paste(line) and snapshot() == moved
    store(before)
    assert paste(line) and b"".join(record["name"][0] for record in read("d")).decode() == "".join(before)[1:]


@pytest.mark.parametrize(
    ("path", "name", "value"),
    [
        (SHELL, SHELL + "_id", texts(SHELL.encode())),
        ("-i", "-x", texts(b"@secret")),
        ("a\nb\x1b'!\\", "a=b", texts(b"[1]", b"b")),
        (os.fsdecode(b"\xff"), "x[0]", floats(0.1, 2)),
        ("label=3/part", "label", integers(3)),
        ("a*", "./id", integers(-5)),
        ("a@2", "not/id", texts(b'"')),
        ("a", "x:", texts(b"")),
        ("a", "in.x_id", texts(b"=007")),
        ("a", "{x*", floats(float("nan"))),
        ("a", "猫 ", texts("é\u0301".encode())),
    ],
)
def test_the_command_is_safe_to_paste(cli, browser, path, name, value):
    others = [[entry(odd, integers(at)) for odd in ("a}b", "\n")] for at in range(3)]
    write(f"./{path}", [example(entry(name, value), *each) for each in others])
    tfredit.view([path], "page.html")
    before = snapshot()
    words = words_from_bash(command(browser, 1, edits=""))
    assert '"matched": 1, "changed": 0' in cli([*words, "--json"]).out
    assert snapshot() == before
    target = re.match(r"\{[^}]*\}(\[0\])?|[^=]*", words[1])[0]
    cli(["set", f"{target}=9", *words[2:]])
    changed = [record[name][0] in (9, b"9") for record in read([path])]
    assert changed == [False, True, False]


def test_a_record_with_nothing_to_offer_gets_a_command_to_fill_in(cli, browser):
    write("a.tfrecord", [example(entry("blob", texts(b"\0")), lists=[entry("x", steps(integers(1)))])])
    cli("view a.tfrecord -o page.html")
    assert "nothing after the =" in cli(words_from_bash(command(browser, 0, edits="")), code=2).err


@pytest.mark.parametrize(
    ("shape", "pixels"),
    [
        ("3x2", bytes([0, 51, 255, 0, 0, 0])),
        ("3x2", bytes([0] * 3 + [51] * 3 + [255] * 3 + [0] * 9)),
        ("3x2", bytes([0, 0, 0, 255, 51, 51, 51, 255] + [255] * 4 + [0, 0, 0, 255] * 3)),
        ("3x2", struct.pack("<6f", 0, 0.2, 1, 0, 0, 0)),
        ("3x2x1", struct.pack("<6d", -1, -0.6, 1, -1, -1, -1)),
        ("3x2", struct.pack("<6q", 0, 51, 255, 0, 0, 0)),
        ("3x2", [0, 51, 255, 0, 0, 0]),
        ("3x2", [float("nan"), 0.2, 1.0, 0.0, 0.0, 0.0]),
    ],
)
def test_raw_pixels(cli, shape, pixels):
    write("a.tfrecord", [{"raw": pixels}])
    cli(f"view a.tfrecord --shape {shape} -o page.html")
    (image,) = thumbnails()
    assert (image.size, image.convert("L").tobytes()) == ((3, 2), bytes([0, 51, 255, 0, 0, 0]))


def test_says_what_is_wrong_with_a_picture(cli, here):
    scene = read(FIXTURES / "scenes.tfrecord")[0]
    count = len(scene["image/object/bbox/xmin"])
    broken = [{"image/encoded": scene["image/encoded"][0][:900]}, {"image/object/bbox/xmin": [float("nan")] * count}]
    write("a.tfrecord", [scene | change for change in broken])
    cli("view a.tfrecord -o page.html")
    page = (here / "page.html").read_text()
    assert "damaged or cut short" in page and "has a NaN" in page
    assert len(thumbnails()) == 1 and "<rect" not in page


def test_a_label_map_names_ids(cli, here):
    cli(["drop", "image/object/class/text", FIXTURES / "scenes.tfrecord", "-o", "a.tfrecord"])
    cli(["view", "a.tfrecord", "--label-map", FIXTURES / "label_map.pbtxt", "-o", "page.html"])
    names = [text.decode() for each in read(FIXTURES / "scenes.tfrecord") for text in each["image/object/class/text"]]
    assert sorted(re.findall(r'data-label="(\w+)"', (here / "page.html").read_text())) == sorted(names)


def test_the_limit_is_said(cli, here):
    write("a.tfrecord", pets(201))
    assert "the first 200 records" in cli("view a.tfrecord -o page.html").err
    assert "The first 200 records. There are more" in (here / "page.html").read_text()
    view = tfredit.view("a.tfrecord", "all.html", limit=201)
    assert (view.path, view.records, view.has_more) == ("all.html", 201, False)
    assert "0 records where" in cli("view a.tfrecord --where label=9 -o -").out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "needs a name"),
        ("-o old.html", "already exists"),
        ("-o a.tfrecord --force", "input"),
        ("-o page.html --shape 28", "not a shape"),
        ("-o page.html --shape 28x28", "no feature of these records has the size of 28x28"),
        ("-o page.html --where lable=1", "Did you mean 'label'"),
    ],
)
def test_refusals_leave_nothing(cli, here, options, cause):
    write("a.tfrecord", pets())
    (here / "old.html").write_text("old")
    before = snapshot()
    assert cause in cli(f"view a.tfrecord {options}", code=2).err
    assert snapshot() == before


def test_without_a_clipboard_copy_selects_the_command(cli, browser):
    cli(["view", FIXTURES / "a.tfrecord", "-o", "page.html"])
    line = command(browser, 0)
    browser.evaluate("navigator.clipboard.writeText = () => Promise.reject(); copy.click()")
    assert browser.evaluate("getSelection().toString()").strip() == line


def test_records_that_are_no_examples_can_be_ticked(cli, corpus, browser):
    Path("a.tfrecord").write_bytes((corpus / "ranking-elwc/train_elwc.tfrecord").read_bytes())
    cli("view a.tfrecord -o page.html")
    line = command(browser, 3)  # All ten are equal.
    assert paste(line) and not paste(line) and tfredit.count("a.tfrecord") == 9


def test_in_python_a_page_needs_no_file(here):
    write("a.tfrecord", pets())
    before = snapshot()
    page = tfredit.view("a.tfrecord", limit=2)
    assert snapshot() == before and page.path is None
    assert "<iframe" in page._repr_html_() and str(page).startswith("The page shows the first 2 records")
    assert page.html == tfredit.view("a.tfrecord", "page.html", limit=2).html
