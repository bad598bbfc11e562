import json
from pathlib import Path

import pytest

import tfredit
from tests.support import read, snapshot, write

RECIPE = """
steps:
  - rename: {img: image}
  - set: {label: 3, code: 007, answer: no, v: "3", next: {expr: label + 1}, blob: {file: blob}}
    where: filename=x.jpg
    expect: 1
  - relabel: {feature: label, map: {0: 1, 1: 0}}
  - retype: {label: float}
  - drop: [debug/*]
  - delete: size(image) = 0
  - delete: filename in @bad.txt
    allow_no_match: true
"""


@pytest.fixture
def source(here):
    rows = [("x.jpg", b"x", 2), ("y.jpg", b"y", 0), ("z.jpg", b"", 1)]
    write("a", [{"filename": name, "img": image, "label": label, "debug/t": 1} for name, image, label in rows])


def test_a_recipe_runs_in_one_pass(cli, source):
    Path("recipes").mkdir()
    for name, content in {"fix.yaml": RECIPE, "blob": "content", "bad.txt": "w.jpg\n"}.items():
        Path("recipes", name).write_text(content)
    report = json.loads(cli("apply recipes/fix.yaml a -o b --json").out)
    added = {"code": [b"007"], "answer": [b"no"], "v": [b"3"], "next": [3], "blob": [b"content"]}
    assert read("b") == [
        {"filename": [b"x.jpg"], "image": [b"x"], "label": [3.0], **added},
        {"filename": [b"y.jpg"], "image": [b"y"], "label": [1.0]},
    ]
    assert [step["matched"] for step in report["steps"]] == [3, 1, 2, 3, 3, 1, 0]
    assert (report["changed"], report["deleted"], report["written"]) == (2, 1, 2)
    Path("recipes/fix.yaml").write_text(RECIPE.replace("{label: float}", "{label: int64}"))
    assert tfredit.edit("a", "recipes/fix.yaml", dry_run=True, where="label!=0").changed == 1


BOMB = "".join(f"  - &n{n + 1} [{', '.join([f'*n{n}'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("steps", "code", "said"),
    [
        ("", 2, "no list of steps"),
        ("  - set: {label: 3\n", 2, "not valid YAML"),
        ("  - sett: {label: 3}\n", 2, "Did you mean 'set'?"),
        ("  - set: {label: 3}\n    were: label=1\n", 2, "step 1 (line 2): set has no key 'were'"),
        ("  - set: {label: 3}\n    where:\n", 2, "where is empty"),
        ("  - set: {label: 3}\n    where: label >\n", 2, "^"),
        ("  - set: {label: 3}\n    expect: one\n", 2, "expect is an integer"),
        ("  - set: {label: 3}\n    drop: img\n", 2, "in one step"),
        ("  - set: {label: }\n", 2, "a value is empty"),
        ("  - set: {label: 3}\n  - where: label=1\n", 2, "'where' is not an operation"),
        ("  - set:\n      label: 3\n      where: label=1\n", 2, "where is indented under set"),
        ("  - rename: {label: y}\n  - delete: not label > 0 and y=1\n", 2, "an earlier step renames or drops it"),
        ("  - keep: img\n  - set: {n: {expr: label}}\n", 2, "an earlier step renames or drops it"),
        ("  - drop:\n", 2, "drop needs a value"),
        ("  - relabel: {featrue: label, offset: 1}\n", 2, "relabel needs feature"),
        ("  - relabel: {feature: label, map: {0: [1]}}\n", 2, "cannot hold"),
        ("  - drop: img\nversion: 2\n", 2, "newer tfredit"),
        ("  - drop: !!python/object/apply:os.getcwd []\n", 2, "tags"),
        ("  - &n0 x\n" + BOMB, 2, "limit"),
        ("  - drop: img\n" * 10_001, 2, "the limit is 10,000"),
        ("  - drop: img\n  - delete: label=9\n", 1, "step 2 (delete): no record matches label=9"),
        ("  - drop: img\n    expect: 2\n", 1, "3 records matched"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_bad_recipes(cli, source, steps, code, said):
    Path("fix.yaml").write_text("steps:\n" + steps)
    before = snapshot()
    assert said in cli("apply fix.yaml a -i", code).err
    assert snapshot() == before
