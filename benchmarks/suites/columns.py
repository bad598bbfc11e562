"""Work in which every record differs, so that it runs on columns: edits, `export`, `import`, `stats` and `diff`."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from benchmarks.harness import Bench, Table, prepare, require_same, tfredit

RECIPE = """
steps:
  - set: {x: {expr: x * 4}}
    where: label >= 5
  - rename: {x: z}
  - delete: label = 3
"""
EDITS = [
    ("apply", "tabular", 4),
    ("apply", "tiny", 6),
    (r"filter --where 'filename ~ [0-4]\.jpg$'", "tabular", 4),
    ("filter --where 'hash(filename) % 10 != 0'", "tabular", 4),
    ("set ids:='ids + 3'", "tokens", 10),
    ("relabel ids --offset 3", "tokens", 10),
]


def run(bench: Bench) -> Iterator[Table]:
    yield _edits(bench)
    yield _against_the_parser(bench)


def _edits(bench: Bench) -> Table:
    recipe, output, rows = bench.scratch / "recipe.yaml", bench.scratch / "ours", []
    recipe.write_text(RECIPE)
    for edit, name, target in EDITS:
        source, words = bench.workload(name), shlex.split(edit) + [recipe] * (edit == "apply")
        own, copy = bench.time_beside_copies(tfredit(*words, source, "-o", output), output, source)
        work = "A recipe: `set x:='x * 4'` where `label >= 5`, `rename`, `delete`" if edit == "apply" else f"`{edit}`"
        ratios = f"{own.seconds / copy.seconds:.1f}", f"**{own.seconds / bench.floor(copy):.1f}**"
        rows.append([work, name, str(own), *ratios, str(target)])
    header = ["Work", "Workload", "Time", "÷ copy", "÷ floor", "Target"]
    return Table("Formulas and recipes", f"The floor was at least {bench.parser().parsing / 4:.2f} s.", header, rows)


def _against_the_parser(bench: Bench) -> Table:
    source, parser = bench.workload("tabular"), bench.parser()
    table, back, first, second = (bench.scratch / name for name in ("table.parquet", "back", "first", "second"))
    prepare("reshard", source, "--shuffle", "--seed", 1, "-o", first)
    prepare("set", "label=33", "--where", "index() % 100 = 0", source, "-o", back)
    prepare("reshard", back, "--shuffle", "--seed", 2, "-o", second)
    work = [
        ("`export` to Parquet", ["export", source, "-o", table], table, parser.to_parquet, 0.67),
        ("`import` from Parquet", ["import", table, "-o", back], back, parser.to_parquet, 0.67),
        ("`stats`", ["stats", source], None, parser.parsing, 1),
        ("`diff --key`, shuffled, 1% changed", ["diff", "--key", "filename", first, second], None, parser.parsing, 2),
    ]
    rows = []
    for name, words, output, theirs, target in work:
        own = bench.time(tfredit(*words), output, runs=min(3, bench.runs), code=int(words[0] == "diff"))
        rows.append([name, str(own), f"{theirs:.2f} s", f"**{own.seconds / theirs:.2f}**", str(target)])
    require_same(source, back)
    return Table(
        "Against TensorFlow's batched parser",
        "On tabular. For `export` and `import` the script also writes Parquet; for the others it only parses, once.",
        ["Work", "Time", "The script", "Ratio", "Target"],
        rows,
    )
