"""The columns that records need in CSV and Parquet, which a first pass finds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tfredit.convert.blobs import FILE_COLUMN, Blobs
from tfredit.convert.exports.picking import Picked
from tfredit.errors import Error
from tfredit.kernel.types import LISTS
from tfredit.records.content import as_text
from tfredit.records.draft import Draft
from tfredit.records.images import image_format
from tfredit.records.messages import Message, kind_of, steps_of, values_of
from tfredit.records.values import Kind


class FlatColumn:
    def __init__(self, name: str, has_steps: bool) -> None:
        self.name, self.has_steps = name, has_steps
        self.kinds: set[Kind] = set()
        self.is_list = self.has_binary = self.has_images = False
        self.blobs: Blobs | None = None  # where its values go, if it holds paths instead

    @property
    def heading(self) -> str:
        return self.name + FILE_COLUMN if self.blobs else self.name

    def learn(self, feature: Message) -> None:
        if kind := kind_of(feature):
            self.kinds.add(kind)
            values = values_of(feature)
            self.is_list |= len(values) != 1
            if kind == "bytes" and not self.has_images:
                self.has_images = any(map(image_format, values))
                self.has_binary = self.has_binary or self.has_images or None in map(as_text, values)

    def cell(self, draft: Draft) -> Any:
        """None, a value, a list of values, or a list with one of those for each step."""
        entries = draft.lists if self.has_steps else draft.features
        if self.name not in entries:
            return None
        steps = [self._step(draft, step) for step in steps_of(entries[self.name])]
        return steps if self.has_steps else steps[0]

    def _step(self, draft: Draft, feature: Message) -> Any:
        kind, values = kind_of(feature), values_of(feature)
        if self.blobs:
            values = [self.blobs.save(draft, self.name, value).encode() for value in values]
        return None if kind is None else values if self.is_list else values[0]


def find_columns(drafts: Iterable[Draft], picked: Picked) -> list[FlatColumn]:
    """In the order in which they were picked, and then by name."""
    columns: dict[tuple[str, int], FlatColumn] = {}
    for draft in drafts:
        for section, name, entry in draft.entries():
            if name not in picked:
                continue
            if (name, section) not in columns:
                columns[name, section] = FlatColumn(name, section == LISTS)
            for step in steps_of(entry):
                columns[name, section].learn(step)
    return [columns[key] for key in sorted(columns, key=lambda key: (picked.rank(key[0]), key))]


def check_columns(columns: list[FlatColumn]) -> None:
    exact = "export to .jsonl, which holds any record"
    if not columns:
        raise Error("there is no feature that a column could hold", hint=f"Check the input, or {exact}.")
    headings: set[str] = set()
    for column in columns:
        if len(column.kinds) > 1:
            raise Error(
                f"{column.name!r} is {' and '.join(sorted(column.kinds))}, but a column has one type",
                hint=f"Give it one with `tfredit retype`, pick the others with --columns, or {exact}.",
            )
        if column.heading in headings:
            raise Error(f"two features would both be the column {column.heading!r}", hint=f"Rename one, or {exact}.")
        headings.add(column.heading)
