"""The benchmark: `python -m benchmarks [SUITE...]`, on Linux, with the `test` extra. See docs/performance.md."""

import argparse
import pkgutil
import re
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import suites, workloads
from benchmarks.harness import ROOT, Bench

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def publish(suite: str, text: str, figures: dict[str, str]) -> None:
    page = ROOT / "docs" / "performance.md"
    place = re.compile(rf"(?<=<!-- {suite} -->\n).*?(?=<!-- /{suite} -->)", re.DOTALL)
    page.write_text(place.sub(lambda _: text, page.read_text()))
    for name, content in figures.items():
        (ROOT / "docs" / name).write_text(content)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("--gigabytes", type=float, default=1, help="the size of each workload")
    parser.add_argument("--runs", type=int, default=5, help="timings of each quick command")
    parser.add_argument("--peer-runs", type=int, default=3, help="timings of each slow command")
    parser.add_argument("--folder", type=Path, help="keep the workloads here, for the next run")
    parser.add_argument("--publish", action="store_true", help="write the tables and the chart into docs/")
    given = parser.parse_args()
    if unknown := set(given.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    with tempfile.TemporaryDirectory() as temporary:
        folder, size = (given.folder or Path(temporary)).resolve(), int(given.gigabytes * workloads.GB)
        bench = Bench(folder, size, given.runs, given.peer_runs)
        for suite in given.suites or SUITES:
            text = "\n".join(map(str, import_module(f"benchmarks.suites.{suite}").run(bench)))
            bench.clear()
            print(text, flush=True)
            if given.publish:
                publish(suite, text, bench.figures)


main()
