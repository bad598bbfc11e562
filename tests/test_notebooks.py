"""Results print as in the terminal, and are safe in a notebook."""

import json
from html.parser import HTMLParser

import pytest

import tfredit
from tests.support import ROOT, pets, write
from tfredit import ops

MARKUP = "<img src=x onerror=alert(1)>&\x1b[2J"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = {}, ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def files(here):
    write("a", [{**each, MARKUP: MARKUP} for each in pets()])
    write("b", [{**each, MARKUP: "other"} for each in pets(5)])
    (here / "<i>cut").write_bytes((here / "a").read_bytes()[:-3])


@pytest.mark.parametrize(
    ("line", "code", "call"),
    [
        ("head a", 0, lambda: tfredit.head("a")),
        ("head a -n 1", 0, lambda: next(tfredit.read("a"))),
        ("schema a", 0, lambda: tfredit.schema("a")),
        ("stats a", 0, lambda: tfredit.stats("a")),
        ("diff a b", 1, lambda: tfredit.diff("a", "b")),
        ("verify <i>cut", 1, lambda: tfredit.verify("<i>cut")),
        ("keep label a --dry-run", 0, lambda: tfredit.edit("a", ops.Keep("label"), dry_run=True)),
        ("keep label a -o <i>c", 0, lambda: tfredit.edit("a", ops.Keep("label"), output="<i>c", force=True)),
    ],
)
def test_a_result_reads_as_in_the_terminal(cli, files, line, code, call):
    printed = cli(line, code=code)
    result = call()
    page = Page(result._repr_html_())
    assert str(result) + "\n" == printed.out + printed.err
    assert page.text == str(result) and "<" in page.text and "\x1b" not in page.text
    assert set(page.tags) <= {"pre", "span"}


def test_a_view_is_its_page_in_a_frame(cli, files, here):
    printed = cli("view a -n 2 -o <i>.html").err
    view = tfredit.view("a", "<i>.html", limit=2, force=True)
    page = Page(view._repr_html_())
    assert str(view) + "\n" == printed and set(page.tags) == {"pre", "iframe"}
    assert page.tags["iframe"]["srcdoc"] == (here / "<i>.html").read_text()
    assert page.tags["iframe"]["sandbox"] == "allow-scripts"


def test_a_dataset_prints_its_first_records(cli, files):
    assert str(tfredit.Dataset("a")) + "\n" == "Dataset('a')\n" + cli("head a").out
    assert str(tfredit.Record({"n": 1})) == "record\n  n: 1"


def test_the_example_notebook(here):
    """As Jupyter runs it: the cells share their variables, and the last expression of each is shown."""
    notebook, variables, shown = json.loads((ROOT / "examples" / "audit.ipynb").read_text()), {}, []
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            *statements, last = cell["source"]
            exec("".join(statements), variables)
            shown.append(Page(eval(last, variables)._repr_html_()).text)
    for said in (
        "No faults: 60 records",
        "Wrote 30 records to even.tfrecord",
        "6 changed, 0 added",
        "shows 30 records",
    ):
        assert any(said in each for each in shown), said
