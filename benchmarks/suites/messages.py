"""Records that are no Examples: a log's scalars beside TensorBoard, and large messages beside a TensorFlow script."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, Bench, Table, Timing, peer, require_same, tfredit


def run(bench: Bench) -> Iterator[Table]:
    events = bench.size // 1000
    yield Table(
        "Other messages",
        "The log has one scalar in each event. Each large message is a frame of 1 MB, with four images, 50,000 floats "
        "and 300 labels, and a tenth are deleted. tfredit's time includes compiling the `.proto` file.",
        ["Task", "tfredit", "Peer", "Peer's time", "Times faster", "Target"],
        [
            _row(f"Export {events:,} scalars to CSV", "`EventAccumulator`", *_scalars(bench, events), "3"),
            _row("`delete --where` on large messages", "A TensorFlow script", *_frames(bench), "1, under 300 MB"),
        ],
    )


def _row(task: str, name: str, own: Timing, other: Timing, target: str) -> list[str]:
    return [task, str(own), name, str(other), f"**{other.seconds / own.seconds:.1f}**", target]


def _scalars(bench: Bench, events: int) -> list[Timing]:
    log, ours, theirs = bench.folder / f"events.out.tfevents.{events}", bench.scratch / "a.csv", bench.scratch / "b.csv"
    _make(log, "tensorboard_scalars", log, events)
    commands = (tfredit("export", log, "-o", ours), ours), (peer("tensorboard_scalars", "export", log, theirs), theirs)
    timings = bench.time_in_turn(*commands, runs=bench.peer_runs)
    if sorted(ours.read_bytes().splitlines()) != sorted(theirs.read_bytes().splitlines()):
        raise RuntimeError("the two exports have different rows")
    return timings


def _frames(bench: Bench) -> list[Timing]:
    folder, ours, theirs = bench.folder / f"frames-{bench.size}", bench.scratch / "ours", bench.scratch / "theirs"
    _make(source := folder / "frames.tfrecord", "tensorflow_messages", folder, bench.size)
    delete = tfredit("delete", "--where", "weather=RAIN", source, "--proto", folder / "frame.proto", "-o", ours)
    script = peer("tensorflow_messages", "delete", folder, theirs)
    timings = bench.time_in_turn((delete, ours), (script, theirs), runs=bench.peer_runs)
    require_same(ours, theirs)
    return timings


def _make(path: Path, script: str, *words: object) -> None:
    if not path.exists():
        subprocess.run([*map(str, peer(script, "make", *words))], check=True, cwd=ROOT)
