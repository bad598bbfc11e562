"""Wherever a refusal offers --encoding, it works."""

from pathlib import Path

import pytest

from tests.support import write

FILES = {
    "list.txt": "café\n",
    "map.csv": "old,new\ncafé,bar\n",
    "table.csv": "name,n\ncafé,2\n",
    "list.yaml": "steps:\n- delete: name in @list.txt\n",
    "map.yaml": "steps:\n- relabel: {feature: name, map: map.csv}\n",
    "table.yaml": "steps:\n- update: {from: table.csv, key: name}\n",
}
WHERE = "--where 'name in @list.txt' a.tfrecord"


@pytest.fixture(autouse=True)
def files(here):
    write("a.tfrecord", [{"name": "café", "n": 1}, {"name": "tea", "n": 1}])
    for name, text in FILES.items():
        Path(name).write_text(text, "cp1252")


@pytest.mark.parametrize(
    "line",
    [
        *(f"{command} {WHERE}" for command in ("count", "head", "stats", "schema")),
        f"view {WHERE} -o page.html",
        f"export {WHERE} -o a.jsonl",
        f"delete {WHERE} -i",
        f"update --from table.csv --key name {WHERE} -i",
        "relabel name --map map.csv a.tfrecord -i",
        "import table.csv -o b.tfrecord",
        *(f"apply {name}.yaml a.tfrecord -i" for name in ("list", "map", "table")),
    ],
)
def test_commands(cli, line):
    assert "--encoding cp1252" in cli(line, 2).err
    cli(f"{line} --encoding cp1252")


@pytest.mark.parametrize("recipe", ["list.yaml", "map.yaml", "table.yaml"])
def test_a_step_names_its_own(cli, recipe):
    Path(recipe).write_text(FILES[recipe] + "  encoding: cp1252\n")
    assert "1 matched" in cli(f"apply {recipe} a.tfrecord -i").err
