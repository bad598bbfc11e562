"""Robot episodes: flipping one dimension of the action and trimming two steps, beside a TFDS script."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, Bench, Table, peer, require_same, tfredit

RECIPE = """
steps:
  - set: 'steps/action[6]:=1 - steps/action[6]'
  - steps delete: step() < 2
"""


def run(bench: Bench) -> Iterator[Table]:
    source = bench.folder / f"episodes-{bench.size}"
    if not (source / "dataset_info.json").exists():
        shutil.rmtree(source, ignore_errors=True)
        subprocess.run([*map(str, peer("tfds_episodes", "make", source, bench.size))], check=True, cwd=ROOT)
    recipe, ours, theirs = (bench.scratch / name for name in ("recipe.yaml", "ours", "theirs"))
    recipe.write_text(RECIPE)
    whole = _joined(source, bench.scratch / "whole")
    own, copy = bench.time_beside_copies(tfredit("apply", recipe, source, "-o", ours), ours, whole)
    script = bench.time(peer("tfds_episodes", "edit", source, theirs), theirs, runs=bench.peer_runs)
    require_same(ours, theirs)
    rows = [
        [
            name,
            str(timing),
            f"{timing.seconds / copy.seconds:.1f}",
            f"**{timing.seconds / bench.floor(copy):.1f}**",
            target,
        ]
        for name, timing, target in [("tfredit", own, "2.5, under 300 MB"), ("A TFDS script", script, "")]
    ]
    yield Table(
        "Robot episodes",
        "Flipping `action[6]` and trimming the first two steps, in episodes of 40 to 120 JPEG frames of 256 × 256. "
        "The script does not decode the frames.",
        ["Program", "Time", "÷ copy", "÷ floor", "Target"],
        rows,
    )


def _joined(folder: Path, path: Path) -> Path:
    """The shards as one file, to copy."""
    with path.open("wb") as whole:
        for shard in sorted(folder.glob("*.tfrecord*")):
            whole.write(shard.read_bytes())
    return path
