"""Signals and worker kills at random moments: `python -m benchmarks.interruptions`, on Linux.

Each command must end in time, without a traceback or a process left over, and with its files all old or all new.
"""

from __future__ import annotations

import argparse
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_digest

import tfredit

COMMANDS = [
    "set label=9 --where label=1 data -i -j2",
    "set label=9 --where label=1 data -i -j2 --save-patch fix.patch",
    "delete --where label=1 data -o kept/ --compression gzip -j2",
    "set label=9 --where label=1 data/train-0 -i",
    "drop label data/train-0 -o one.gz --compression gzip",
    "stats data -j2",
    "verify data -j2",
    "diff data/train-0 data/train-1",
    "reshard data -o even/train --shards 3",
    "export data/train-0 -o rows.jsonl",
]
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
SECONDS_TO_END = 5
SECONDS_FOR_WORKERS_TO_FOLLOW = 1

Files = dict[str, bytes | None]


class Undisturbed(NamedTuple):
    """What a command does when it is left alone."""

    command: str
    seconds: float
    code: int
    output: bytes
    files: Files


class Run:
    """A command on a fresh copy of the data, in a session of its own, which is all that is ever signalled."""

    def __init__(self, command: str, home: Path) -> None:
        self.folder, self._out, self._err = home / "trial", home / "out", home / "err"
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(home / "original", self.folder, copy_function=os.link)
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "tfredit", *shlex.split(command)],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        # Until tfredit's own code runs, a signal is Python's affair.
        while self.process.poll() is None and not self._catches(signal.SIGINT, signal.SIGTERM):
            time.sleep(0.001)

    def members(self) -> list[int]:
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, _, session, *_ = path.read_text().rpartition(")")[2].split()
                if int(session) == self.process.pid and state != "Z":
                    found.append(int(path.parent.name))
        return found

    def disturb(self, how: str, chance: random.Random) -> bool:
        """False if there was nothing left to hit."""
        if self.process.poll() is not None:
            return False
        if how == "worker kill":
            with suppress(IndexError, ProcessLookupError):
                os.kill(chance.choice([pid for pid in self.members() if pid != self.process.pid]), signal.SIGKILL)
                return True
            return False
        (os.killpg if how == "group signal" else os.kill)(self.process.pid, chance.choice(SIGNALS))
        if how == "two signals":
            time.sleep(chance.uniform(0, 0.02))
            self.process.send_signal(chance.choice(SIGNALS))
        return True

    def ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.members() and time.monotonic() < deadline:
            time.sleep(0.01)
        if survivors := self.members():
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        return not survivors

    def printed(self) -> tuple[bytes, str]:
        return self._out.read_bytes(), self._err.read_text()

    def _catches(self, *numbers: int) -> bool:
        caught = int(Path(f"/proc/{self.process.pid}/status").read_text().split("SigCgt:")[1].split()[0], 16)
        return all(caught >> (number - 1) & 1 for number in numbers)


def files_in(folder: Path) -> Files:
    paths = folder.rglob("*")
    return {
        str(path.relative_to(folder)): xxh3_64_digest(path.read_bytes()) if path.is_file() else None for path in paths
    }


def make_data(folder: Path) -> None:
    chance = random.Random(0)
    for shard in range(4):
        with tfredit.Writer(folder / "data" / f"train-{shard}") as writer:
            for number in range(4000):
                writer.write({"name": f"{shard}/{number}", "label": number % 3, "text": chance.randbytes(1000).hex()})


def leave_alone(command: str, home: Path) -> Undisturbed:
    run, started = Run(command, home), time.monotonic()
    code = run.process.wait()
    seconds, (output, errors) = time.monotonic() - started, run.printed()
    if code not in (0, 1):
        sys.exit(f"{command}: {errors}")
    return Undisturbed(command, seconds, code, output, files_in(run.folder))


def fault_of(run: Run, how: str, usual: Undisturbed, old: Files) -> str | None:
    is_late = run.process.poll() is None
    if not run.ends_within(SECONDS_FOR_WORKERS_TO_FOLLOW) or is_late:
        return "a process did not end"
    code, (output, errors), files = run.process.returncode, run.printed(), files_in(run.folder)
    if "Traceback" in errors or "Exception" in errors:
        return "a traceback"
    if code == usual.code:
        return None if (files, output) == (usual.files, usual.output) else "it finished with another result"
    expected_code, expected_words = (2, "a worker process died") if how == "worker kill" else (130, "interrupted")
    if code != expected_code or expected_words not in errors:
        return f"exit code {code}"
    if "tfredit recover" in errors:
        tfredit.recover(run.folder)
        files = files_in(run.folder)
    return None if files == old else f"files differ: {sorted({name for name, _ in files.items() ^ old.items()})}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interruptions", description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for number in SIGNALS:  # A job in the background may ignore them, and its children would too.
        signal.signal(number, signal.default_int_handler)
    chance, outcomes, slowest, faults = random.Random(given.seed), Counter[tuple[str, int]](), 0.0, 0
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        make_data(home / "original")
        old, usuals = files_in(home / "original"), [leave_alone(command, home) for command in COMMANDS]
        while outcomes.total() < given.trials:
            how = chance.choice(["signal", "group signal", "two signals", "worker kill"])
            usual = chance.choice([each for each in usuals if how != "worker kill" or "-j2" in each.command])
            run = Run(usual.command, home)
            time.sleep(chance.uniform(0, usual.seconds))
            if not run.disturb(how, chance):
                run.ends_within(0)
                continue
            started = time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                run.process.wait(SECONDS_TO_END)
            slowest = max(slowest, time.monotonic() - started)
            if fault := fault_of(run, how, usual, old):
                faults += 1
                print(f"{how} in `{usual.command}`: {fault}\n{run.printed()[1]}", flush=True)
            outcomes[how, run.process.returncode] += 1
    for (how, code), count in sorted(outcomes.items()):
        print(f"{how}, exit code {code}: {count}")
    print(f"{faults} faults in {outcomes.total()} trials. The slowest end took {slowest:.2f} s.")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
