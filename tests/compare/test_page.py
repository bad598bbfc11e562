import io
from pathlib import Path

import pytest
from PIL import Image

import tfredit
from tests.browser import open_browser
from tests.support import write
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
        "[...document.images].map(each => ({width: each.naturalWidth, x: each.x, y: each.y}))"
    )
    assert (old["width"], new["width"], same["width"]) == (40, 50, 40)
    assert old["y"] == new["y"] and old["x"] < new["x"]


def test_data_stays_text(browser):
    name = "<b onclick=alert(3)>.tfrecord"
    write(name, [{"id": HOSTILE, HOSTILE: "a", "image": b"\x89PNG\r\n\x1a\n" + HOSTILE.encode()}, b"<script>"])
    write("b", [{"id": HOSTILE, HOSTILE: HOSTILE, "image": b"<svg onload=alert(4)>", f"{HOSTILE}\x1b": 1}])
    tfredit.diff(name, "b", key="id", html="page.html")
    browser.open("page.html")
    assert browser.problems == []
    assert browser.evaluate("document.querySelectorAll('script, img, svg, [onclick]').length") == 0
    assert browser.evaluate("document.title") == f"{name} → b"
    assert {HOSTILE, f"{HOSTILE}\\x1b"} <= set(browser.texts("article th"))
    assert "default-src 'none'" in browser.evaluate("document.querySelector('[http-equiv]').content")


def test_the_page_is_bounded(monkeypatch):
    monkeypatch.setattr(page, "_MAX_PICTURE_BYTES", 1000)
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
