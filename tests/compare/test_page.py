import io
from pathlib import Path

import pytest
from PIL import Image

import tfredit
from tests.browser import open_browser
from tests.support import read, write
from tfredit.compare import page

pytestmark = pytest.mark.usefixtures("here")

HOSTILE = "</code><script>alert(1)</script><img src=x onerror=alert(2)>{{ 7 * 7 }}'\""


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


def picture(colour, width=40):
    data = io.BytesIO()
    Image.new("RGB", (width, 30), colour).save(data, "png")
    return data.getvalue()


def test_old_and_new_images_stand_side_by_side(cli, browser):
    write("a", [{"image": picture("red"), "label": 1}, {"image": picture("green"), "label": 2}])
    write("b", [{"image": picture("blue", 50), "label": 1}, {"image": picture("green"), "label": 3}])
    cli("diff a b --summary --html page.html", code=1)
    browser.open("page.html")
    assert browser.problems == []
    assert browser.texts("#counts")[0].strip() == "2 changed, 0 added, 0 removed, 0 unchanged"
    assert browser.texts(".transitions td") == ["2 → 3", "1"]
    old, new, same = browser.evaluate(
        "[...document.images].map(each => ({...each.getBoundingClientRect().toJSON(), width: each.naturalWidth}))"
    )
    assert (old["width"], new["width"], same["width"]) == (40, 50, 40)
    assert old["y"] == new["y"] and old["x"] < new["x"]


def test_the_one_box_that_changed_is_marked(cli, corpus, browser):
    path = corpus / "roboflow-chess/pieces.tfrecord"
    cli(["boxes", "delete", "--where", "record()=4 and text=white-queen", path, "-o", "b"])
    records = read("b")
    records[4]["image/object/bbox/xmax"][20] += 0.01
    tfredit.diff(path, write("c", records), html="page.html")
    browser.open("page.html")
    label = records[4]["image/object/class/text"][20].decode()
    assert browser.texts(".item") == ["object 11, white-queen, removed", f"object 21 (now 20), {label}, changed"]
    assert browser.texts(".side-old .tag") == ["11: white-queen", f"21: {label}"]
    assert browser.texts(".side-new .tag") == [f"20: {label}"]
    counts = [len(browser.places(f".side-new rect.box-{mark}")) for mark in ("same", "was")]
    assert counts == [len(records[4]["image/object/class/text"]) - 1, 2]
    assert records[4]["image/filename"][0].decode() in browser.texts("article h2")[0]
    assert browser.texts(".caption")[0] == "old 416×416 · image/encoded" and browser.problems == []


@pytest.mark.parametrize("damaged", [picture("red")[:-30], b"", b"<html>404</html>"])
def test_a_damaged_new_image_is_flagged(browser, damaged):
    tfredit.diff(write("a", [{"photo": picture("red")}]), write("b", [{"photo": damaged}]), html="page.html")
    browser.open("page.html")
    assert len(browser.texts(".side-new .damaged")) == len(browser.texts(".side-old img")) == 1


def test_changed_words_are_marked(browser):
    old, new = ("one two three " * 40 + last for last in ("walked", "talked"))
    tfredit.diff(write("a", [{"text": old}]), write("b", [{"text": new}]), html="page.html")
    browser.open("page.html")
    assert browser.texts("mark") == ["walked", "talked"]
    browser.click("summary", 1)
    assert browser.texts("details code") == [new] and browser.texts("details mark") == ["talked"]


@pytest.mark.parametrize("is_reversed", [False, True])
def test_steps_stand_beside_those_that_they_became(browser, is_reversed):
    sides = [
        write(
            name,
            [{"steps/is_first": [int(not at) for at in ats], "steps/image": [picture("red", 40 + at) for at in ats]}],
        )
        for name, ats in {"a": [0, 1, 2, 3], "b": [0, 1, 3]}.items()
    ]
    tfredit.diff(*sides[:: -1 if is_reversed else 1], html="page.html")
    browser.open("page.html")
    assert browser.texts("output span") == [f"step 2, {'added' if is_reversed else 'removed'}"]
    browser.evaluate("document.querySelector('[type=range]').focus()")
    browser.press("ArrowRight", 39)
    assert browser.texts("output span") == ["step 2 → 3" if is_reversed else "step 3 → 2"]
    assert [text[4:9] for text in browser.texts(".caption")] == ["43×30"] * 2


def test_data_stays_text(browser):
    name = "<b onclick=alert(3)>.tfrecord"
    write(name, [{"id": HOSTILE, HOSTILE: "a", "image": b"\x89PNG\r\n\x1a\n" + HOSTILE.encode()}, b"<script>"])
    write("b", [{"id": HOSTILE, HOSTILE: HOSTILE, "image": b"<svg onload=alert(4)>", f"{HOSTILE}\x1b": 1}])
    tfredit.diff(name, "b", key="id", html="page.html")
    browser.open("page.html")
    assert browser.problems == []
    assert browser.evaluate("document.querySelectorAll('main script, img, svg, [onclick]').length") == 0
    assert browser.evaluate("document.title") == f"{name} → b"
    assert {HOSTILE, f"{HOSTILE}\\x1b"} <= set(browser.texts("article th"))
    assert "default-src 'none'" in browser.evaluate("document.querySelector('[http-equiv]').content")


def test_the_page_is_bounded(monkeypatch):
    monkeypatch.setattr(page, "_MAX_BYTES", 1000)
    monkeypatch.setitem(page._MAX, "cards", 30)
    write("a", [{"image": picture("red"), "n" * 50_000: number} for number in range(100)])
    tfredit.diff("a", write("b", []), html="page.html", limit=100)
    text = Path("page.html").read_text()
    assert text.count("<article") == 30 and 0 < text.count("<img") < 10 and len(text) < 50_000
    assert "70 more records" in text and "to keep the page small" in text


def test_a_page_is_replaced_only_by_force(cli):
    write("a", [{"label": 1}])
    Path("page.html").write_text("mine")
    assert "--force" in cli("diff a a --html page.html", code=2).err
    cli("diff a a --html page.html --force")
    assert "No differences" in Path("page.html").read_text()
