"""Files that other people wrote, with many different writers."""

import json
import re

import pytest

from tests.support import payloads


@pytest.fixture
def files(corpus):
    return [entry | {"path": corpus / entry["path"]} for entry in json.loads((corpus / "manifest.json").read_text())]


def test_every_file_gives_its_count_or_a_clear_refusal(cli, files):
    for file in files:
        if file["records"] is None:
            assert "this is not a TFRecord file but" in cli(["count", file["path"]], code=2).err
        else:
            assert cli(["count", file["path"]]).out == f"{file['records']}\n"
    assert len(files) > 30


def test_examples_survive_adding_and_dropping_a_feature_and_other_records_are_refused(cli, files):
    for file in [file for file in files if file["records"]]:
        add = ["set", "added=1", file["path"], "-o", "a", "--force", "--json"]
        if file["kind"] == "other":
            assert re.search(
                "not an Example or a SequenceExample: it looks like|has no (field|feature) 'added'",
                cli(add, code=2).err,
            )
            continue
        assert json.loads(cli(add).out)["changed"] == file["records"]
        cli("drop added a -i")
        assert payloads("a") == payloads(file["path"]), file["path"]


@pytest.mark.parametrize(
    ("path", "edit", "shown", "records"),
    [
        ("tfx-taxi/data_tfrecord-00001-of-00002.gz", "fare=9.5 --where 'index() = 1'", "fare: 4.45 → 9.5", 5012),
        ("roboflow-chess/pieces.tfrecord", "image/width=1 --where 'index() = 28'", "image/width: 416 → 1", 29),
    ],
)
def test_diff_shows_exactly_the_one_change(cli, corpus, path, edit, shown, records):
    cli(f"set {edit} {corpus / path} -o b")
    assert shown in cli(f"diff {corpus / path} b", code=1).out
    result = json.loads(cli(f"diff {corpus / path} b --json", code=1).out)
    counts = {"unchanged": records - 1, "changed": 1, "added": 0, "removed": 0, "features": {shown.split(":")[0]: 1}}
    assert {name: result[name] for name in counts} == counts
