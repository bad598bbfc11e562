"""Timing whole processes, and the tables that a suite reports."""

from __future__ import annotations

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks import workloads

Command = Sequence[object]

ROOT = Path(__file__).parent.parent


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.{1 if self.seconds >= 10 else 2}f} s, {self.megabytes:.0f} MB"


class Parser(NamedTuple):
    """The seconds that `tf.io.parse_example` takes for tabular: alone, and with pyarrow's Parquet writer."""

    parsing: float
    to_parquet: float


class Table(NamedTuple):
    """Markdown for the docs. `note` says what the cells are."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __str__(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return f"### {self.title}\n\n{self.note}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


class Bench:
    """One run. `size` is that of a workload; `runs` and `peer_runs` count the timings of quick and slow commands."""

    def __init__(self, folder: Path, size: int, runs: int, peer_runs: int) -> None:
        self.folder, self.size, self.runs, self.peer_runs = folder, size, runs, peer_runs
        self.scratch = folder / "scratch"
        self.figures: dict[str, str] = {}  # files for docs/, by name
        self._parser: Parser | None = None
        # Installed programs run from cached bytecode.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
        self.clear()

    def workload(self, name: str, share: float = 1) -> Path:
        """The path of "images", "tabular", "tiny" or "tokens", at `share` of the size."""
        return workloads.workload(self.folder, name, int(self.size * share))

    def clear(self) -> None:
        """Empty `scratch`, where outputs and inputs for one use go."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)

    def time(
        self,
        command: Command,
        output: Path | None = None,
        *,
        runs: int | None = None,
        code: int = 0,
        prepare: Callable[[], object] | None = None,
    ) -> Timing:
        """The median time and the peak memory. Before each run, `output` is removed and `prepare` is called."""
        return median([self._time_once(command, output, code, prepare) for _ in range(runs or self.runs)])

    def time_in_turn(
        self, *commands: tuple[Command, Path | None], runs: int | None = None, self_timed: bool = False
    ) -> list[Timing]:
        """`time` for commands with their outputs. They alternate, so that the machine's drift meets all alike.

        Commands that are `self_timed` print their own seconds, to leave out their imports.
        """
        rounds = [[self.time(*command, runs=1) for command in commands] for _ in range(runs or self.runs)]
        if self_timed:
            rounds = [[each._replace(seconds=float(each.output)) for each in timings] for timings in rounds]
        return [median(timings) for timings in zip(*rounds, strict=True)]

    def time_copy(self, source: Path, runs: int | None = None, copy: Path | None = None) -> Timing:
        """The copy stays until the next one starts: a virtual machine is much quicker with memory just freed."""
        copy = copy or self.scratch / "copy"
        return self.time(["dd", f"if={source}", f"of={copy}", "bs=4M", "conv=fsync"], copy, runs=runs)

    def time_beside_copies(
        self, command: Command, output: Path | None, source: Path, runs: int | None = None, code: int = 0
    ) -> tuple[Timing, Timing]:
        """The command and a copy of `source`, in turns, so that both meet the disk in the same mood."""
        self.time_copy(source, 1)  # Warms the cache, and the memory that the next copy gets.
        turns = range(runs or self.runs)
        pairs = [(self.time(command, output, runs=1, code=code), self.time_copy(source, 1)) for _ in turns]
        return median([own for own, _ in pairs]), median([copy for _, copy in pairs])

    def parser(self) -> Parser:
        def seconds(*table: Path) -> float:
            command = peer("batched_parser", self.workload("tabular"), *table)
            return statistics.median(float(self.time(command, *table, runs=1).output) for _ in range(3))

        self._parser = self._parser or Parser(seconds(), seconds(self.scratch / "parser.parquet"))
        return self._parser

    def floor(self, copy: Timing) -> float:
        """The seconds that a copy counts as for work that is bound by the CPU, since disks vary."""
        return max(copy.seconds, self.parser().parsing / 4)

    def _time_once(
        self, command: Command, output: Path | None, code: int, prepare: Callable[[], object] | None
    ) -> Timing:
        if output:
            shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
        if prepare:
            prepare()
        os.sync()
        words = list(map(str, command))
        with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as complaints:
            started = time.perf_counter()
            process = subprocess.Popen(words, stdout=printed, stderr=complaints, cwd=ROOT)
            peak = _PeakMemory(process.pid)
            process.wait()
            seconds = time.perf_counter() - started
            printed.seek(0), complaints.seek(0)
            if process.returncode != code:
                raise RuntimeError(f"{words} exited with {process.returncode}:\n{complaints.read()}")
            print(f"{seconds:7.2f} s  {' '.join(words[2:] if words[0] == sys.executable else words)}", file=sys.stderr)
            return Timing(seconds, peak.stop(), printed.read())


class _PeakMemory(threading.Thread):
    """Polls the high-water mark of a process and its children. `wait4` would count the benchmark's own memory too."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self._pid, self._kilobytes, self._stopped = pid, 0, threading.Event()
        self.start()

    def run(self) -> None:
        while not self._stopped.wait(0.05):
            with suppress(OSError, IndexError):
                tasks = Path(f"/proc/{self._pid}/task").glob("*/children")
                for pid in [self._pid, *(child for task in tasks for child in task.read_text().split())]:
                    peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
                    self._kilobytes = max(self._kilobytes, int(peak))

    def stop(self) -> float:
        self._stopped.set()
        self.join()
        return self._kilobytes * 1024 / 1e6


def median(timings: Sequence[Timing]) -> Timing:
    seconds = statistics.median(timing.seconds for timing in timings)
    return Timing(seconds, max(timing.megabytes for timing in timings), timings[-1].output)


def tfredit(*words: object) -> Command:
    return [sys.executable, "-m", "tfredit", *words]


def prepare(*words: object) -> None:
    """Run tfredit without timing it."""
    subprocess.run([*map(str, tfredit(*words)), "--quiet"], check=True, cwd=ROOT)


def peer(name: str, *words: object) -> Command:
    """A script in benchmarks/peers/."""
    return [sys.executable, "-m", f"benchmarks.peers.{name}", *words]


def require_same(ours: Path, theirs: Path) -> None:
    """Stop unless two datasets mean the same."""
    if not (ours.is_file() and theirs.is_file() and _digest(ours) == _digest(theirs)):
        subprocess.run([*map(str, tfredit("diff", "--summary", ours, theirs))], check=True, stdout=sys.stderr)


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").digest()
