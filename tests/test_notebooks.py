"""Results print as in the terminal, and are safe in a notebook."""

from html.parser import HTMLParser

import nbclient
import nbformat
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


def test_a_notebook_shows_warnings_too(files):
    report = tfredit.verify("a", images=True, boxes=True)
    assert report.warnings and f"\nwarning: {report.warnings[0]}" in Page(report._repr_html_()).text


def test_the_example_notebook(here, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # or a kernel of the user's own might run it
        monkeypatch.setenv(name, str(here / "jupyter"))
    notebook = nbclient.execute(nbformat.read(ROOT / "examples" / "audit.ipynb", as_version=4), cwd=here, timeout=120)
    outputs = [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]
    shown = [Page(output.data["text/html"]) for (output,) in outputs]
    assert "table" in shown[0].tags and "iframe" in shown[-1].tags
    assert "monospace" in shown[2].tags["pre"]["style"]
    for said in (
        "No faults: 60 records",
        "Wrote 30 records to even.tfrecord",
        "6 changed, 0 added",
        "shows 30 records",
    ):
        assert any(said in each.text for each in shown), said
