"""Records from the rows of a table."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tfredit.convert.imports.embedding import Embedder, File
from tfredit.convert.imports.request import Findings, Incoming, Request, chunk_of
from tfredit.convert.imports.roots import BadRow
from tfredit.convert.imports.table.fields import Field, columns_in, profile_columns, read_rows
from tfredit.convert.imports.table.marked import marked_fields
from tfredit.convert.imports.table.neighbours import Precedent, precedents
from tfredit.convert.shards.sharding import Target
from tfredit.engine.flat.wanted import columns_option
from tfredit.errors import Error, located
from tfredit.records.frames.reader import Chunk
from tfredit.records.values import as_list
from tfredit.tables.batches import RowBatch
from tfredit.tables.marks import FILE_COLUMN
from tfredit.tables.profiles import ColumnProfile
from tfredit.tables.table import Table
from tfredit.threads import threaded_map


class TableImport:
    def __init__(
        self, table: Table, request: Request, embedder: Embedder, findings: Findings, target: Target | None = None
    ) -> None:
        """The shards beside `target` have a say in the types."""
        self._table, self._request, self._embedder, self._findings = table, request, embedder, findings
        columns = self._pick_columns()
        self._key = None if request.group_by is None else self._column(request.group_by)
        marked = marked_fields(table, columns, request)
        plain = {name: at for name, at in columns.items() if name not in marked}
        profiles, self._rows = profile_columns(table, set(plain.values()))
        if not self._rows:
            hint = "Check how it was made." if table.arrow else "If its only line is data, add --names."
            raise Error("the table has no rows", hint=hint, path=table.path)
        filled = [name for name, at in plain.items() if not profiles[at].is_empty]
        beside = precedents(target, columns, filled) if target else {}
        fields = (marked.get(name) or self._field(name, profiles[at], beside.get(name)) for name, at in columns.items())
        self._fields = [
            self._nested(field, profiles[field.column]) if field.name in plain else field
            for field in filter(None, fields)
        ]
        if not self._fields:
            raise Error("the chosen columns are empty", hint="Check --columns.", path=table.path)
        findings.types.update((field.name, field.kind) for field in self._fields)

    def incoming(self) -> Incoming:
        kinds = {field.name: field.kind for field in self._fields}
        if self._key is not None:
            return Incoming.of_rows(kinds, self._with_files(self._grouped(self._key)))
        if not self._files:
            batches = self._table.batches({field.column for field in self._fields})
            threads = self._request.threads if self._table.arrow else 1  # Other tables are read in Python.
            return Incoming(threaded_map(self._encoded, batches, threads), self._rows)
        runs = read_rows(self._table, self._fields)
        rows = self._with_files(row for numbers, cells in runs for row in zip(numbers, *cells, strict=True))
        lists = {field.name for field in self._fields if field.has_steps}
        return Incoming.of_rows(kinds, rows, None if self._request.skip_bad else self._rows, lists)

    def _column(self, name: str) -> int:
        """A column by its own name, or by the feature that --columns makes of it."""
        return self._table.column(name if name in self._table.columns else self._request.columns.get(name, name))

    def _pick_columns(self) -> dict[str, int]:
        request, columns = self._request, dict[str, int]()
        self._blobs, embedded = set[str](), {name: self._column(column) for name, column in request.embed.items()}
        for name, column in self._named_columns():
            at, feature = self._table.column(column), name.removesuffix(FILE_COLUMN)
            if self._table.columns[at].endswith(FILE_COLUMN) and name not in request.type:
                if at in embedded.values():
                    continue
                self._blobs.add(name := feature)
            if columns.setdefault(name, at) != at or embedded.get(name, at) != at:
                raise Error(
                    f"two columns would both be the feature {name!r}",
                    hint="Pick or rename them with --columns.",
                    path=self._table.path,
                )
        columns |= embedded
        request.check_types(columns)
        self._files = self._blobs | set(embedded)
        for name in self._files:
            if request.type.get(name, "bytes") != "bytes":
                raise Error(f"{name!r} holds files, so its type is bytes", hint="Leave it out of --type.")
        if not self._files:
            for option in ("root", "skip_bad"):
                if getattr(request, option):
                    hint = "Add --embed FEATURE=COLUMN to store the files that a column names."
                    raise Error(f"--{option.replace('_', '-')} is about files, and none is embedded", hint=hint)
        return columns

    def _named_columns(self) -> Iterator[tuple[str, str]]:
        """Each feature with its column. The name of a struct stands for all its fields."""
        headings = self._table.columns
        for name, column in (self._request.columns or {heading: heading for heading in headings}).items():
            inner = [each for each in headings if each.startswith(f"{column}/")] if column not in headings else []
            yield from ((name + each.removeprefix(column), each) for each in inner or [column])

    def _field(self, name: str, profile: ColumnProfile, precedent: Precedent | None) -> Field | None:
        if chosen := "bytes" if name in self._files else self._request.type.get(name):
            return Field(name, profile.column, chosen, profile.has_lists(chosen), is_chosen=True)
        own = "bytes" if precedent and precedent.kind == "bytes" and profile.holds_text else profile.kind(name)
        if own is None:
            self._findings.warnings.append(f"{name!r} has no values, so it has no type and is left out")
            return None
        if precedent is None and (cell := profile.odd_cell):
            self._findings.warnings.append(f"{name!r} is bytes, because row {cell.row} has {cell.text!r:.40}")
        if precedent is None or precedent.kind == own:
            return Field(name, profile.column, own, profile.has_lists(own))
        hint = precedent.hint(name, own)
        if profile.holds_text:  # As a number, 007 would lose its zeros.
            raise Error(f"the column for {name!r} holds text", hint=hint, path=self._table.path)
        return Field(name, profile.column, precedent.kind, profile.has_lists(precedent.kind), hint=hint)

    def _nested(self, field: Field, profile: ColumnProfile) -> Field:
        """Inner lists of one length are stored flat, as boxes are. Others are the steps of a feature list."""
        if not profile.lengths:
            return field
        if profile.ragged_axes - {1} or (profile.ragged_axes and self._key is not None):
            others = [
                name if name == column else f"{name}={column}"
                for name, column in self._named_columns()
                if name != field.name
            ]
            raise Error(
                f"{field.name!r} has inner lists of several lengths, which "
                + ("not even a feature list could show" if self._key is None else "cannot be grouped"),
                hint="Pad them to one length" + (f", or leave it out with {columns_option(others)}" if others else "."),
                path=self._table.path,
            )
        if profile.ragged_axes:
            self._findings.warnings.append(
                f"{field.name!r} is a feature list, because its inner lists differ in length"
            )
        return field._replace(has_steps=bool(profile.ragged_axes), is_nested=True)

    def _encoded(self, batch: RowBatch) -> Chunk:
        return chunk_of((columns_in(batch, field) for field in self._fields), len(batch.numbers))

    def _with_files(self, numbered: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
        """The cells that follow each row's number, with files in place of their names."""
        files = {at: field for at, field in enumerate(self._fields) if field.name in self._files}

        def named_in(field: Field, cell: Any) -> list[File]:
            if isinstance(cell, list):
                return [file for each in cell for file in named_in(field, each)]
            return [self._file(field, cell)] if cell else []

        def files_of(row: Sequence[Any]) -> list[File]:
            return [file for at, field in files.items() for file in named_in(field, row[at + 1])]

        for number, *cells in self._embedder.fetching(numbered, files_of):
            try:
                for at, field in files.items():
                    cells[at] = self._read(field, number, cells[at])
            except BadRow as error:
                self._findings.reject(error)
            else:
                yield cells

    def _file(self, field: Field, name: bytes) -> File:
        return File(os.fsdecode(name), is_blob=field.name in self._blobs)

    def _read(self, field: Field, number: int, cell: Any) -> Any:
        if isinstance(cell, list):
            return [self._read(field, number, each) for each in cell]
        if cell is None and field.name in self._blobs:
            return None
        with located(self._table.about(field.column).place(number), self._table.path):
            if not cell:
                raise BadRow("the cell names no file", hint="Fill it.")
            return self._embedder.read(self._file(field, cell))

    def _grouped(self, column: int) -> Iterator[list[Any]]:
        """Each group as one numbered row, whose cells are lists."""
        from tfredit.convert.imports.table.grouping import groups

        key = next((field for field in self._fields if field.column == column), Field("", column, "bytes"))
        for group in groups(read_rows(self._table, [*self._fields, key]), -1, self._table.about(column)):
            cells = [
                self._gather(field, [(number, row[at]) for number, row in group])
                for at, field in enumerate(self._fields)
            ]
            yield [group[0][0], *cells]

    def _gather(self, field: Field, cells: list[tuple[int, Any]]) -> Any:
        empty = [number for number, cell in cells if cell is None]
        if field.column == self._key or len(empty) == len(cells):
            return cells[0][1]
        if empty:
            raise self._table.about(field.column).error(
                empty[0],
                "the cell is empty, so this list would fall out of step with the others of its group",
                "Fill the cell, or leave out the column with --columns.",
            )
        return [value for _, cell in cells for value in as_list(cell)]
