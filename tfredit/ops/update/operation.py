"""update: setting features from the rows of a table."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, product
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self, Unpack

from tfredit.errors import Error, Fallback, NotCommitted, plural, require
from tfredit.expr import Condition, Formula
from tfredit.kernel.types import Role, Test
from tfredit.ops.interfaces import AddsFeatureLists, Concludes, ExplainsNoMatch, Findings, RunsOnColumns, SeeksTexts
from tfredit.ops.operation import UNMATCHED, Operation, Verdict
from tfredit.ops.options import Options
from tfredit.ops.set.assignments import EACH
from tfredit.ops.set.new_features import Inferred, check_inferred, infer, kind_for
from tfredit.ops.set.targets import stated_kind
from tfredit.ops.update.columns import PLACES, Columns, find_key, named_columns, target_for
from tfredit.ops.update.targets import Target
from tfredit.ops.where import sought_in
from tfredit.records.census import names_in
from tfredit.records.descriptions import PLAIN
from tfredit.records.draft import Draft
from tfredit.records.messages import Feature, Message, kind_of, values_of
from tfredit.records.names import Pattern, exactly
from tfredit.records.values import ConversionError, Kind
from tfredit.tables.cells import UNNAMED_INDEX
from tfredit.tables.options import TableOptions

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.ops.recipes.step import RecipeStep
    from tfredit.ops.update.rows import Index
    from tfredit.tables.profiles import ColumnProfile

_SINGLE = (int, float, bytes)
_MAX_SOUGHT = 20


class Update(Operation, RunsOnColumns, Concludes, ExplainsNoMatch, SeeksTexts, AddsFeatureLists):
    """Sets features from the rows of `table`, in the records that have each row's `key`.

    `table` is a path, a pandas or Arrow table, a dict of columns, a list of dicts, `{key: {feature: value}}`, or with
    one name in `columns`, `{key: value}`. `names` are the columns of a file with no header. `all_rows` takes
    a row for data even if it looks like totals, units or the header again.
    """

    verb = "update"
    assigns_values = True

    def __init__(
        self,
        table: object,
        key: Columns,
        columns: Columns | None = None,
        *,
        encoding: str | None = None,
        delimiter: str | None = None,
        sheet: str | int | None = None,
        names: Sequence[str] | None = None,
        all_rows: bool = False,
        **options: Unpack[Options],
    ) -> None:
        from tfredit.ops.update.rows import Rows, as_table
        from tfredit.tables.table import read_table

        super().__init__(**options)
        keys, picked = named_columns(key, "key"), [] if columns is None else named_columns(columns, "columns")
        source, key_headings = as_table(table, [heading for _, heading in keys], [heading for _, heading in picked])
        expected = [*key_headings, *(heading.removesuffix("()") for heading in key_headings)]
        expected += [heading for _, heading in picked]
        found = read_table(source, TableOptions(encoding, delimiter, sheet, names, all_rows), expect=expected)
        self._keys = [find_key(name, heading, found) for (name, _), heading in zip(keys, key_headings, strict=True)]
        self._key_columns = [each.column for each in self._keys]
        self._key_kinds: list[Kind | None] = [None] * len(keys)
        self._is_picked = bool(picked)
        self._unasked: list[str] = []  # new features that only a heading names
        unnamed = [at for at, each in enumerate(found.columns) if each.startswith(UNNAMED_INDEX)]
        others = [at for at in range(len(found.columns)) if at not in (*self._key_columns, *unnamed)]
        self._targets = [Target(target, found.column(heading)) for target, heading in picked]
        self._targets = self._targets or [Target(target_for(found.columns[at], ()), at) for at in others]
        if not self._targets:
            raise Error("the table has no column but the key", hint="Add one, or check --delimiter.", path=found.path)
        self._rows = Rows(found, {*self._key_columns, *(target.column for target in self._targets)})
        self._marks = found.marks
        self._feature_lists: Collection[str] = ()
        self._indexes: dict[tuple[Kind, ...], Index] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_indexes": {}}

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        step.unfold()
        given = step.take("columns")
        if isinstance(given, dict):
            columns: Columns | None = {name: step.as_text(heading, name) for name, heading in given.items()}
        else:
            columns = None if given is None else step.names("columns")
        return cls(
            step.as_path(step.texts("from")[0], "from"),
            step.names("key"),
            columns,
            encoding=step.table_options().encoding,
            delimiter=step.text("delimiter"),
            sheet=step.text("sheet"),
            names=None if step.take("names") is None else step.names("names"),
            all_rows=step.flag("all_rows"),
            **step.options(),
        )

    def beside(self, feature_lists: Collection[str]) -> Self:
        beside = copy.copy(self)
        beside._feature_lists = feature_lists
        return beside

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        bound = super().bound(types, common_kinds)
        if not self._is_picked:
            known = {*common_kinds, *bound.types}
            headings = self._rows.headings
            bound._targets = [Target(target_for(headings[at.column], known), at.column) for at in self._targets]
            bound._is_picked = True
            bound._unasked = [target.name for target in bound._targets if target.name not in known]
        added = [target for target in bound._targets if target.name not in common_kinds]
        profiles = {target.name: self._rows.profile(target.column) for target in added}
        bound._targets = [bound._described(target, profiles.get(target.name)) for target in bound._targets]
        held = {key.column: bound.descriptions.get(key.name, PLAIN) for key in self._keys}
        bound._keys = [key._replace(is_wide=held[key.column].is_wide) for key in self._keys]
        held |= {target.column: target.of_value.description for target in bound._targets}
        if names := {column: each.class_names for column, each in held.items() if each.form == "class"}:
            bound._rows = self._rows.with_classes(names)
        parts = [(each.name, each.of_value.part if each.of_value.is_partial else None) for each in bound._targets]
        for name, part in parts:
            if parts.count((name, part)) > 1:
                raise Error(f"two columns would set {name!r}", hint="Pick with --columns.", path=self._rows.path)
        stated = {each.name: stated_kind(each.of_value.description) for each in bound._targets} | dict(bound.types)
        new = {name: stated[name] or profile.kind(name) for name, profile in profiles.items()}
        bound.common_kinds = {**common_kinds, **{name: kind for name, kind in new.items() if kind}}
        bound._key_kinds = [("int64" if key.name in PLACES else common_kinds.get(key.name)) for key in self._keys]
        bound._indexes = {}
        if all(bound._key_kinds):
            bound._index(tuple(filter(None, bound._key_kinds)))  # so that a bad table is refused before the pass
        return bound

    def run(self, draft: Draft) -> Verdict:
        # The key comes before `where`, since `tests` promises no error from a record with another key.
        rows, listed = self._look_up(draft)
        if not rows or (self.where and not self.where.holds(draft)):
            return UNMATCHED
        if listed:
            raise Error(
                f"the key {listed} has several values here, and row {self._rows.numbers[rows[0]]} has one of them",
                hint=f"Choose a key with one value, or leave such records out with --where 'len({listed}) = 1'.",
            )
        notes: list[Any] = []
        for target in self._targets:
            self._set(draft, target, rows, notes)
        return Verdict(True, notes=tuple(dict.fromkeys(notes)), marks=tuple(rows))

    def run_columns(self, records: ColumnDraft) -> None:
        super().run_columns(self._with_rows(records)[0] if self.where else records)

    def apply_columns(self, records: ColumnDraft) -> None:
        records, rows = self._with_rows(records)
        records.match()
        records.mark(chain.from_iterable(rows))
        for target in self._targets if rows else ():
            self._set_columns(records, target, rows)

    def expressions(self) -> list[Condition | Formula]:
        return super().expressions() + [key.formula for key in self._keys if key.formula]

    def tests(self) -> tuple[Test, ...]:
        tests: list[Test] = []
        for key, kind in zip(self._keys, self._key_kinds, strict=True):
            if not all(self._key_kinds) or kind is None or key.is_wide or (key.formula and key.name not in PLACES):
                break
            index = self._index(tuple(filter(None, self._key_kinds)))
            values = index.every_key() if len(self._keys) == 1 else {parts[len(tests)] for parts in index.every_key()}
            name = PLACES.get(key.name, key.name)
            if kind == "bytes":
                tests.append(Test(name, texts=frozenset(values)))
            else:
                points = tuple((value, value) for value in sorted(value for value in values if value == value))
                tests.append(Test(name, integers=points) if kind == "int64" else Test(name, floats=points))
        return tuple(tests)

    def writes(self, name: str) -> bool:
        if self._is_picked:
            return any(name == target.name for target in self._targets)
        from tfredit.tables.headers import fold

        return any(fold(name) == fold(target.name) for target in self._targets)

    def role(self, name: str) -> Role:
        counters = [target.sequence.counter for target in self._targets if target.sequence]
        return Role.VALUE if name in counters or any(name == key.name for key in self._keys) else super().role(name)

    def required(self) -> Iterable[Pattern]:
        names = [key.name for key in self._keys if not key.formula]
        names += [target.name for target in self._targets if target.of_value.is_partial]
        return [*super().required(), *map(exactly, names)]

    def why_no_match(self) -> str | None:
        rows = range(len(self._rows.numbers))
        return f"has a key from the table: {self._rows.listed(rows, self._key_columns) or 'it has no rows'}"

    def sought(self) -> list[tuple[str, bytes]]:
        return sought_in(self.where) + self._texts_in(range(len(self._rows.numbers)))

    def conclude(self, findings: Findings) -> Iterator[str]:
        yield from check_inferred(findings)
        known = names_in(findings.before)
        for name in self._unasked:
            if name not in known and name in findings.changed:
                yield f"the column {name!r} became a new feature. To leave it out, name the others with --columns."
        if len(findings.marks) == len(self._rows.numbers):
            return
        unmatched = [row for row in range(len(self._rows.numbers)) if row not in findings.marks]
        verb = "matches" if len(unmatched) == 1 else "match"
        message = f"{plural(len(unmatched), 'row')} {verb} no record{f' where {self.where}' if self.where else ''}: "
        message += self._rows.listed(unmatched, self._key_columns)
        if not findings.allow_no_match:
            similar = findings.near_misses(self._texts_in(unmatched))
            guess = f"Did you mean {' or '.join(similar)}? " if similar else ""
            hint = f"{guess}Correct the table, or add --allow-no-match to apply the other rows."
            raise NotCommitted(message, hint=hint, path=self._rows.path)
        yield message

    def _described(self, target: Target, profile: ColumnProfile | None) -> Target:
        """What the records do not show comes from the table's marks, and else from its cells, as in an import."""
        name, heading, descriptions = target.name, self._rows.headings[target.column], self.descriptions
        own, marked, kind = descriptions.get(name, PLAIN), self._marks.arrays.get(heading), self.common_kinds.get(name)
        is_open = own.source == "content" and not own.is_packed and name not in self.types
        needs_mark = marked and (marked.is_packed or marked.dtype == "uint64") and kind in (None, stated_kind(marked))
        if marked and needs_mark and is_open:
            own = marked._replace(source="content") if marked.storage == "tensor" else marked
            descriptions = {**descriptions, name: own}
        is_ragged = bool(profile and profile.ragged_axes) and not marked and own.form != "array"
        has_steps = name in self._feature_lists or (not kind and (heading in self._marks.feature_lists or is_ragged))
        if is_ragged and profile and profile.ragged_axes - {1}:
            message = f"{name!r} has inner lists of several lengths, which not even a feature list could show"
            raise Error(message, hint="Pad them to one length, or pick with --columns.", path=self._rows.path)
        has_arrays = heading in self._marks.array_lists if marked and marked.is_packed else None
        return target.described(self, descriptions, has_steps, has_arrays)

    def _look_up(self, draft: Draft) -> tuple[Sequence[int], str | None]:
        """The rows for a record, and the name of a key that has several values in it."""
        if len(self._keys) == 1:
            kind, values = self._keys[0].read(draft)
            if kind and len(values) == 1:
                return self._index((kind,)).rows(values[0]), None
        kinds, lists = zip(*(key.read(draft) for key in self._keys), strict=True)
        if not all(lists):
            return (), None
        index = self._index(kinds)
        candidates = lists[0] if len(lists) == 1 else product(*lists)
        listed = next((key.name for key, values in zip(self._keys, lists, strict=True) if len(values) > 1), None)
        return next(filter(None, map(index.rows, candidates)), ()), listed

    def _with_rows(self, records: ColumnDraft) -> tuple[ColumnDraft, list[Sequence[int]]]:
        """The records that have a key of the table, and the rows for each."""
        from tfredit.columns.lists import aligned, array_of

        parts = aligned(*(key.read_columns(records) for key in self._keys))
        require(parts[0].sizes().max(initial=0) <= 1)
        records, keys = records.only(parts[0].filled()), [part.values.tolist() for part in parts]
        if not len(records):
            return records, []
        index = self._index(tuple("float" if part.kind == "double" else part.kind for part in parts))
        rows = list(map(index.rows, keys[0] if len(keys) == 1 else zip(*keys, strict=True)))
        return records.only(array_of("bool", [*map(bool, rows)])), list(filter(None, rows))

    def _index(self, kinds: tuple[Kind, ...]) -> Index:
        if kinds not in self._indexes:
            strict = all(usual in (kind, None) for kind, usual in zip(kinds, self._key_kinds, strict=True))
            index = self._rows.index(self._key_columns, kinds, strict)
            for target in self._targets if index.repeated else ():
                kind = self.types.get(target.name) or self.common_kinds.get(target.name, "bytes")
                self._rows.check_agreement(index, self._key_columns, target.column, kind)
            self._indexes[kinds] = index
        return self._indexes[kinds]

    def _set(self, draft: Draft, target: Target, rows: Sequence[int], notes: list[Any]) -> None:
        name, chosen = target.name, self.types.get(target.name)
        usual = chosen or self.common_kinds.get(name, "bytes")
        is_packed = target.of_value.description.is_packed
        cells = self._rows.untyped(target.column) if is_packed else self._values(target, usual)
        row = next((row for row in rows if cells[row] is not None), None)
        is_each = target.of_value.part == EACH
        if row is None or (is_each and name not in draft):
            return
        if target.is_feature_list(draft) and self._set_steps(draft, target, row, notes):
            return
        for feature in draft.edit(name):
            if is_each and not values_of(feature):
                continue
            kind = chosen or kind_of(feature) or infer(self, draft, name, None, notes)
            if (cell := self._cell(target, row, kind, feature)) is not None:  # not NA, among numbers
                self._blaming(target, row, target.put, draft, feature, kind, cell)

    def _set_steps(self, draft: Draft, target: Target, row: int, notes: list[Any]) -> bool:
        """False for one value, which goes to each step."""
        name, steps = target.name, draft.steps(target.name)
        first = next(filter(values_of, steps), next(filter(kind_of, steps), Feature()))
        kind = self.types.get(name) or kind_of(first) or self.common_kinds.get(name, "bytes")
        cell = self._cell(target, row, kind, first)
        if isinstance(cell, bytes):
            cell = self._rows.nested_texts(target.column, row) or cell
        if not isinstance(cell, list):
            if steps or cell is None or name in draft:
                return False
            cell = [cell]
        if not kind_of(first) and name not in self.types:
            notes.append(Inferred(name, kind))
        self._blaming(target, row, target.put_feature_list, draft, kind, cell)
        return True

    def _cell(self, target: Target, row: int, kind: Kind, feature: Message) -> object:
        """For this Feature, of this type."""
        description = target.description_in(feature)
        is_untyped = description.is_packed if kind == "bytes" else description.narrow_dtype == "uint64"
        if not is_untyped and self._makes_text(target, kind):
            self._blaming(target, row, target.check_holds_text, feature, self._rows.untyped(target.column)[row])
        cell = (self._rows.untyped(target.column) if is_untyped else self._values(target, kind))[row]
        if isinstance(cell, ConversionError):
            raise self._rows.explained(cell, target.name)
        return cell

    def _blaming(self, target: Target, row: int, action: Callable[..., None], *arguments: object) -> None:
        """An error names the cell."""
        try:
            action(*arguments)
        except Error as error:
            raise self._rows.error(row, target.column, error.message, error.hint) from None

    def _makes_text(self, target: Target, kind: Kind) -> bool:
        return kind == "bytes" and target.name not in self.types and self._rows.has_numbers(target.column)

    def _set_columns(self, records: ColumnDraft, target: Target, rows: Sequence[Sequence[int]]) -> None:
        from tfredit.columns.lists import Lists, array_of

        name, description = target.name, target.of_value.description
        require(not (description.is_packed or description.sequences or target.has_steps))
        kind = self.types.get(name) or self.common_kinds.get(name, "bytes")
        require(not self._makes_text(target, kind))
        column = self._values(target, kind)
        cells = list(map(column.__getitem__, map(itemgetter(0), rows)))
        if None in cells:
            cells = [next((column[row] for row in each if column[row] is not None), None) for each in rows]
        is_set = array_of("bool", [cell is not None for cell in cells])
        if target.of_value.part == EACH:
            records.only(is_set & records.has(name)).touch(name)
            is_set &= records.read(name).filled()
        records, cells = records.only(is_set), list(compress(cells, is_set))
        if not cells:
            return
        require(kind_for(self, records, name, None) == kind)
        if set(map(type, cells)).issubset(_SINGLE):
            target.of_value.put_columns(records, Lists(kind, array_of(kind, cells)).fit(kind))
        elif target.of_list and _are_flat_lists(cells):
            target.of_list.put_columns(records, Lists.of(kind, cells).fit(kind))
        else:
            raise Fallback

    def _values(self, target: Target, kind: Kind) -> list[Any]:
        return self._rows.values(target.column, kind, lossy=target.name in self.types)

    def _texts_in(self, rows: Sequence[int]) -> list[tuple[str, bytes]]:
        return [
            (key.name, text)
            for key, kind in zip(self._keys, self._key_kinds, strict=True)
            for row in (rows[:_MAX_SOUGHT] if kind == "bytes" else ())
            if isinstance(text := self._rows.values(key.column, "bytes")[row], bytes)
        ]


def _are_flat_lists(cells: list[Any]) -> bool:
    return set(map(type, cells)) == {list} and set(map(type, chain.from_iterable(cells))).issubset(_SINGLE)
