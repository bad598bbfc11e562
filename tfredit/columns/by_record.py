"""What the kernel makes of canonical records, made record by record for those in any wire form."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable

from tfredit.kernel.types import CONTEXT, STEPS, CensusKey, Column, Role
from tfredit.records.draft import Draft
from tfredit.records.messages import Message, float_bits, kind_of, values_of


class _Builder:
    def __init__(self) -> None:
        self.rows, self.offsets, self.bounds = array("i"), array("q", [0]), array("q", [0])
        self.data = bytearray()

    def add_length(self, row: int, length: int) -> None:
        self.rows.append(row)
        self.offsets.append(self.offsets[-1] + length)

    def add(self, row: int, feature: Message) -> None:
        kind, values = kind_of(feature), values_of(feature)
        self.add_length(row, len(values))
        if kind == "bytes":
            for value in values:
                self.data += value
                self.bounds.append(len(self.data))
        elif values:
            self.data += float_bits(feature) if kind == "float" else array("q", values)

    def column(self, section: int, name: str, kind: str | None) -> Column:
        data = memoryview(self.data)
        values = data.cast("q") if kind == "int64" else data.cast("f") if kind == "float" else data
        bounds = memoryview(self.bounds) if kind == "bytes" else None
        return Column(section, name, kind, memoryview(self.rows), memoryview(self.offsets), values, bounds)  # type: ignore[arg-type]


def columns_of(drafts: Iterable[Draft], role: Callable[[str], Role]) -> list[Column]:
    builders: defaultdict[CensusKey, _Builder] = defaultdict(_Builder)
    for row, draft in enumerate(drafts):
        for section, name, entry in draft.entries():
            if role(name) == Role.PLACEHOLDER:
                builders[section, name, kind_of(entry) if section == CONTEXT else STEPS].add_length(row, 0)
            elif role(name) and section == CONTEXT:
                builders[section, name, kind_of(entry)].add(row, entry)
            elif role(name):
                steps = builders[section, name, STEPS]
                for number, step in enumerate(entry.feature, steps.offsets[-1]):
                    builders[section, name, kind_of(step)].add(number, step)
                steps.add_length(row, len(entry.feature))
    return [builder.column(*key) for key, builder in builders.items()]
