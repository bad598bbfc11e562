import io
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

import tfredit
from tests.browser import open_browser
from tests.inspect.test_view import thumbnails
from tests.support import read, write

pytestmark = pytest.mark.usefixtures("here")

EDGES = ("xmin", "ymin", "xmax", "ymax")


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


def png(pixels):
    Image.fromarray(np.asarray(pixels, np.uint8)).save(data := io.BytesIO(), "png")
    return data.getvalue()


def grey(width=40, height=30):
    return png(np.full((height, width), 99))


def with_boxes(*boxes, **others):
    lists = {f"image/object/bbox/{edge}": [float(box[at]) for box in boxes] for at, edge in enumerate(EDGES)}
    return {"image/encoded": grey(), **lists, **others}


def show(browser, records, **options):
    tfredit.view(write("a.tfrecord", records) if isinstance(records, list) else records, "page.html", **options)
    browser.open("page.html")
    assert browser.problems == []


def drawn(browser):
    """For each picture: where its boxes are on the screen, as fractions of it, in the order of their objects."""
    return browser.evaluate("""all(".canvas").map(canvas => {
        const image = canvas.querySelector("img"), frame = canvas.getBoundingClientRect();
        if (!image) return null;
        const scale = Math.min(frame.width / image.naturalWidth, frame.height / image.naturalHeight);
        const width = scale * image.naturalWidth, height = scale * image.naturalHeight;
        const left = frame.left + (frame.width - width) / 2, top = frame.top + (frame.height - height) / 2;
        const boxes = all("rect", canvas).sort((a, b) => a.dataset.number - b.dataset.number);
        return boxes.map(each => each.getBoundingClientRect()).map(box => [
            (box.left - left) / width, (box.top - top) / height,
            (box.right - left) / width, (box.bottom - top) / height,
        ]);
    })""")


def near(*boxes):
    return [pytest.approx(box, abs=0.01) for box in boxes]


def test_the_chess_set_has_its_boxes_and_no_label_covers_another(corpus, browser):
    show(browser, path := corpus / "roboflow-chess/pieces.tfrecord")
    records = read(path)
    for boxes, record in zip(drawn(browser), records, strict=True):
        assert boxes == near(*zip(*(record[f"image/object/bbox/{edge}"] for edge in EDGES), strict=True))
    crowded = ".card:nth-child(5)"
    for is_enlarged in (False, True):
        ((left, top, right, bottom),), tags = browser.places(f"{crowded} .canvas"), browser.places(f"{crowded} .tag")
        assert (bottom - top > 700) == is_enlarged and len(tags) == (32 if is_enlarged else 12)
        assert all(left <= tag[0] and top <= tag[1] and tag[2] <= right and tag[3] <= bottom for tag in tags)
        for a, b in combinations(tags, 2):
            assert min(min(a[at + 2], b[at + 2]) - max(a[at], b[at]) for at in (0, 1)) < 0.1
        browser.press("Escape", 27) if is_enlarged else browser.click(f"{crowded} .pictures")
        browser.settle()
    assert browser.texts(".enlarged") == []


def test_a_box_inside_another_can_be_pointed_at(browser):
    show(browser, [with_boxes((0.4, 0.4, 0.6, 0.6), (0, 0, 1, 1), **{"image/object/class/text": ["eye", "face"]})])
    ((left, top, right, bottom),) = browser.places(".canvas")
    for share, label in (0.5, "object 0: eye"), (0.2, "object 1: face"):
        browser.point(left + share * (right - left), top + share * (bottom - top))
        assert browser.texts(".pointed") == [label]


def test_which_picture_has_which_boxes(browser):
    box = (0.25, 0.1, 0.5, 0.9)
    packed = {"objects/bbox": [0.1, 0.25, 0.9, 0.5], "objects/label": [7]}
    records = [
        with_boxes((0, 0, 0, 0), (10, 3, 20, 27)),
        with_boxes(box, **{"image/encoded": grey()[:50], "another": grey()}),
        {"another": grey(), "image": grey(), **packed},
        {"another": grey(), "image": b"", **packed},
    ]
    show(browser, records)
    assert drawn(browser) == [near((0, 0, 0, 0), box), None, [], near(box), [], None, []]
    assert browser.texts(".tag") == ["7"] and len(browser.texts(".damaged")) == 2


@pytest.mark.parametrize(("order", "box"), [("xywh", [10, 3, 10, 24]), ("rel_xyxy", [0.25, 0.1, 0.5, 0.9])])
def test_boxes_in_another_order(browser, order, box):
    show(browser, [{"image": grey(), "faces": box}], as_={"faces": order})
    assert drawn(browser) == [near((0.25, 0.1, 0.5, 0.9))]


def test_an_episode_has_a_slider_and_masks_lie_over_their_image(browser):
    masks = [png(np.arange(40) == np.full((30, 1), step)) for step in range(3)]
    steps = {"is_first": [1, 0, 0], "action": list(range(6)), "a": [grey()] * 3, "b": [grey()] * 3, "b_mask": masks}
    show(browser, [{f"steps/{name}": values for name, values in steps.items()}])
    browser.evaluate("document.querySelector('[type=range]').focus()")
    browser.press("End", 35)
    assert browser.texts("output span") == ["step 2 of 0–2"] and browser.texts(".stepping")[0] == "[4, 5]"
    assert browser.places(".mask") == browser.places("img:not(.mask)")[1:]
    assert np.asarray(thumbnails()[-1])[0, :, 3].nonzero()[0].tolist() == [2]
    browser.click(".masks")
    assert browser.places(".mask") == []


@pytest.mark.parametrize("is_encoded", [True, False])
def test_the_masks_of_objects_have_their_colours(is_encoded):
    masks = np.zeros((2, 30, 40))
    masks[0, 0], masks[1, 1] = 1, 1
    stored = list(map(png, masks)) if is_encoded else masks.ravel().tolist()
    lists = {"image/object/mask": stored, "image/object/class/label": [2, 1]}
    tfredit.view(write("a.tfrecord", [with_boxes((0, 0, 1, 1), (0, 0, 1, 1), **lists)]), "page.html")
    assert [each.tobytes().hex() for each in np.asarray(thumbnails()[1])[:3, 0]] == ["5ce1ffff", "ff8a80ff", "00000000"]


def test_a_long_episode_is_thinned_and_says_so(browser):
    show(browser, [{"steps/is_first": [1] + [0] * 1999}])
    assert browser.evaluate("all('output span').map(each => each.textContent)")[::499] == [
        "step 0 of 0–1999",
        "step 1999 of 0–1999",
    ]
    assert "500 of the 2,000 steps" in browser.texts(".name")[0]
