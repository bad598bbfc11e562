import base64
import html
import io
import os
import re
import shlex
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import tfredit
from tests.browser import open_browser
from tests.support import FIXTURES, entry, example, floats, integers, pets, read, snapshot, steps, texts, write

MARKUP = """</script></td><img src=x onerror="alert(1)"><script>alert('{{7*7}}')</script>"""
SHELL = """$(touch made) `touch made`; it's "a" !! \\ * @x [1]  ~"""


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


def commands(page="page.html"):
    return [html.unescape(text) for text in re.findall(r"<code>(tfredit .*)</code>", Path(page).read_text())]


def thumbnails(page="page.html"):
    encoded = re.findall(r"base64,([^\"]*)", Path(page).read_text())
    return [Image.open(io.BytesIO(base64.b64decode(text))) for text in encoded]


def words_from_bash(command):
    printed = subprocess.run(["bash", "-c", f"tfredit() {{ printf '%s\\0' \"$@\"; }}; {command}"], capture_output=True)
    return [os.fsdecode(word) for word in printed.stdout.split(b"\0")[:-1]]


def test_boxes_sit_where_the_chess_records_say(cli, corpus, browser):
    path = corpus / "roboflow-chess/pieces.tfrecord"
    cli(["view", path, "-o", "page.html"])
    browser.open("page.html")
    drawn = browser.evaluate("""[...document.querySelectorAll("figure")].map(figure => {
        const image = figure.querySelector("img"), frame = image.getBoundingClientRect();
        const scale = Math.min(frame.width / image.naturalWidth, frame.height / image.naturalHeight);
        const width = scale * image.naturalWidth, height = scale * image.naturalHeight;
        const left = frame.left + (frame.width - width) / 2, top = frame.top + (frame.height - height) / 2;
        return [...figure.querySelectorAll("rect")].map(each => each.getBoundingClientRect()).map(box => [
            (box.left - left) / width, (box.top - top) / height,
            (box.right - left) / width, (box.bottom - top) / height,
        ]);
    })""")
    records = read(path)
    for boxes, record in zip(drawn, records, strict=True):
        stored = zip(*(record[f"image/object/bbox/{edge}"] for edge in ("xmin", "ymin", "xmax", "ymax")), strict=True)
        assert boxes == [pytest.approx(box, abs=0.01) for box in stored]
    assert browser.texts("text") == [text.decode() for each in records for text in each["image/object/class/text"]]
    browser.type("#search", "white-queen")
    assert len(browser.texts(".card")) == sum(b"white-queen" in each["image/object/class/text"] for each in records)
    assert browser.problems == []


def test_search(cli, browser):
    write("a.tfrecord", [{"class/label": label, "name": name} for label, name in [(1, "Cat"), (13, "cat"), (1, "dog")]])
    cli("view a.tfrecord -o page.html")
    browser.open("page.html")
    for words, found in {"CAT": "01", "label=1": "02", "label=1 cat": "0", "name=dog": "2", "tfredit": ""}.items():
        browser.type("#search", words)
        assert "".join(text[-1] for text in browser.texts("h2")) == found
        assert browser.texts("#found") == [f"{len(found)} of 3"]


def test_search_sees_values_and_no_shapes(cli, browser):
    write("a.tfrecord", [{"x": [1, 3]}, {"x": [2, 3]}])
    cli("view --as 'x=int64[2]' a.tfrecord -o page.html")
    browser.open("page.html")
    browser.type("#search", "x=2")
    assert browser.texts("td") == ["int64[2] [2, 3]"]


def test_markup_stays_text(cli, browser):
    record = read(FIXTURES / "scenes.tfrecord")[0]
    record["image/object/class/text"] = [MARKUP] * len(record["image/object/class/text"])
    name = os.fsdecode(b"<img src=x onerror=alert(1)>\xff.tfrecord")
    write(name, [record | {MARKUP: MARKUP, "label": "<b>\u202e", '"><b>': record["image/encoded"]}])
    cli(["view", name, "--where", 'label != "<b>x"', "-o", "page.html"])
    browser.open("page.html")
    assert browser.problems == []
    assert browser.evaluate("['script', 'img', 'b'].map(tag => document.querySelectorAll(tag).length)") == [1, 2, 0]
    assert MARKUP in browser.texts("th") and browser.texts("text")[0] == MARKUP[:40]
    assert browser.texts(".label") == [r'label: "<b>\u202e"']
    assert browser.texts(".command code") == commands()


def test_the_policy_stops_a_script_that_gets_in(cli, here, browser):
    cli(["view", FIXTURES / "a.tfrecord", "-o", "page.html"])
    page = here / "page.html"
    page.write_text(page.read_text().replace("<main>", "<main><script>window.ran = true</script>"))
    browser.open(page)
    assert browser.evaluate("window.ran") is None and "Content Security Policy" in str(browser.problems)


def test_the_command_fixes_that_record(cli):
    for shard in ("d/a", "d/b"):
        write(f"{shard}.tfrecord", pets(3))
    cli("view --where label=2 d -o page.html")
    command = commands()[1]
    assert command == """tfredit set label=2 --where 'record()=2 and filename="2.jpg"' d/b.tfrecord -i"""
    define = f'tfredit() {{ {shlex.quote(sys.executable)} -m tfredit "$@"; }}; '
    subprocess.run(["bash", "-c", define + command.replace("label=2", "label=7")], check=True)
    assert [record["label"][0] for record in read("d")] == [0, 1, 2, 0, 1, 7]
    cli("delete --where label=0 d -i")
    cli(words_from_bash(command), code=1)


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
def test_the_command_is_safe_to_paste(cli, path, name, value):
    write(f"./{path}", [example(entry(name, value), entry("a}b", integers(1)), entry("\n", integers(1)))] * 3)
    tfredit.view([path], "page.html")
    before = snapshot()
    words = words_from_bash(commands()[1])
    assert '"matched": 1, "changed": 0' in cli([*words, "--json"]).out
    assert snapshot() == before
    target = re.match(r"\{[^}]*\}(\[0\])?|[^=]*", words[1])[0]
    cli(["set", f"{target}=9", *words[2:]])
    changed = [record[name][0] in (9, b"9") for record in read([path])]
    assert changed == [False, True, False]


def test_a_record_with_nothing_to_offer_gets_a_command_to_fill_in(cli):
    write("a.tfrecord", [example(entry("blob", texts(b"\0")), lists=[entry("x", steps(integers(1)))])])
    cli("view a.tfrecord -o page.html")
    assert "nothing after the =" in cli(words_from_bash(commands()[0]), code=2).err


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
    assert re.findall(r">(\w+)</text>", (here / "page.html").read_text()) == names


def test_the_limit_is_said(cli, here):
    write("a.tfrecord", pets(201))
    assert "the first 200 records" in cli("view a.tfrecord -o page.html").err
    assert "The first 200 records. There are more" in (here / "page.html").read_text()
    assert tfredit.view("a.tfrecord", "all.html", limit=201) == tfredit.View(
        path="all.html", records=201, has_more=False
    )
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
    browser.open("page.html")
    browser.evaluate("navigator.clipboard.writeText = () => Promise.reject(); document.querySelector('button').click()")
    assert browser.evaluate("getSelection().toString()").strip() == commands()[0]
