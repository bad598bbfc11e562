"""What `verify` found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from tfredit.errors import describe_place, plural
from tfredit.records.lines import Line, Printable

LISTED_PER_KIND = 10  # in each file


@dataclass(frozen=True, kw_only=True)
class Fault:
    """`record` counts from 0 within `path`. `offset` counts bytes, after decompression."""

    kind: str
    message: str
    hint: str | None = None
    path: str
    record: int | None = None
    offset: int | None = None

    def __str__(self) -> str:
        return f"{describe_place(self.path, self.record, self.offset)}: {self.message}"


@dataclass(frozen=True, kw_only=True)
class Verification(Printable):
    """`faults` lists the first ten of each kind in each file, and `counts` counts them all, by kind."""

    ok: bool
    files: int
    records: int  # the intact ones
    counts: dict[str, int]
    faults: list[Fault]
    warnings: list[str]
    mended: list[str]  # the sidecars that were rewritten or removed

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> Iterator[Line]:
        yield from self.details()
        total, checked = sum(self.counts.values()), f"in {plural(self.files, 'file')}"
        if self.ok:
            yield [("No faults", "green"), f": {plural(self.records, 'record')} {checked}."]
            return
        kinds = ", ".join(f"{kind}: {count:,}" for kind, count in self.counts.items())
        unlisted = f" {total - len(self.faults):,} not listed." if total > len(self.faults) else ""
        intact = plural(self.records, "intact record")
        yield [(plural(total, "fault"), "red"), f" ({kinds}); {intact} {checked}.", unlisted]

    def details(self) -> Iterator[Line]:
        """The lines above the counts."""
        yield from (f"{path}: mended" for path in self.mended)
        hints: set[str | None] = {None}
        for fault in self.faults:
            yield [(describe_place(fault.path, fault.record, fault.offset), "bold"), f": {fault.message}"]
            if fault.hint not in hints:
                hints.add(fault.hint)
                yield from ([(f"  {line}", "dim")] for line in str(fault.hint).split("\n"))


class Faults:
    """Counts every fault of one file, and keeps the first few of each kind."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.listed: list[Fault] = []
        self.counts: Counter[str] = Counter()

    def add(
        self, kind: str, message: str, hint: str | None, record: int | None = None, offset: int | None = None
    ) -> None:
        self.counts[kind] += 1
        if self.counts[kind] <= LISTED_PER_KIND:
            self.listed.append(
                Fault(kind=kind, message=message, hint=hint, path=self.path, record=record, offset=offset)
            )

    def extend(self, later: Faults) -> None:
        total = self.counts + later.counts
        for fault in later.listed:
            self.add(fault.kind, fault.message, fault.hint, fault.record, fault.offset)
        self.counts = total
