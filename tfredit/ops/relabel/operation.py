"""relabel: mapping the values of a feature."""

from __future__ import annotations

import copy
import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING, Any, Self, Unpack

from tfredit.errors import Error, plural, require
from tfredit.expr.constants import spelled_number
from tfredit.kernel.types import Role
from tfredit.ops.boxes.image_classes import CLASS_LISTS, OBJECT_IDS, ImageClasses, check_merges
from tfredit.ops.interfaces import (
    Concludes,
    DependsOnPlan,
    ExplainsNoMatch,
    Findings,
    MapsClasses,
    RunsOnColumns,
    SeeksTexts,
)
from tfredit.ops.operation import Operation, Verdict
from tfredit.ops.options import Options
from tfredit.ops.relabel.value_map import MAX_TYPED_PAIRS, ValueMap, given_pairs, key_of, sought_texts, watched_pairs
from tfredit.ops.where import sought_in
from tfredit.records.arrays.tensors import wide_numbers
from tfredit.records.census import names_in
from tfredit.records.descriptions import PLAIN, Descriptions
from tfredit.records.display import show_value
from tfredit.records.draft import Draft
from tfredit.records.items.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX
from tfredit.records.messages import Message, kind_of, store, values_of
from tfredit.records.names import Names, Pattern
from tfredit.records.values import ConversionError, Kind, Word, check_whole_part, fit, how_to_round

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.columns.lists import Lists
    from tfredit.columns.lookup import Lookup
    from tfredit.ops.recipes.step import RecipeStep

MAX_CLASSES = 10_000_000


class Relabel(Operation, RunsOnColumns, Concludes, DependsOnPlan, ExplainsNoMatch, MapsClasses, SeeksTexts):
    """Maps every value of a feature, all at once. The order is: from one-hot, map, offset, to one-hot.

    `map` is a mapping, or the path of a file with one in `encoding`.
    """

    verb = "relabel"
    assigns_values = True

    def __init__(
        self,
        feature: str | Iterable[str],
        map: Mapping[Any, Any] | list[tuple[Any, Any]] | str | os.PathLike[str] | None = None,
        *,
        offset: int = 0,
        unmapped: str = "keep",
        to_one_hot: int | None = None,
        from_one_hot: bool = False,
        encoding: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.names = Names(feature)
        self.pairs, self._header = given_pairs(map, encoding, "{0: 1}")
        self.offset, self.unmapped, self.to_one_hot, self.from_one_hot = offset, unmapped, to_one_hot, from_one_hot
        self._maps: dict[tuple[str, Kind, Kind], ValueMap] = {}
        self._lookups: dict[tuple[str, Kind, Kind], tuple[Lookup, Lists]] = {}
        self._touches_all = bool(offset or to_one_hot or from_one_hot)
        self._image_classes: ImageClasses | None = None
        self._followers: set[str] = set()  # the classes of the whole image that follow those of its objects
        if unmapped not in ("keep", "error"):
            raise Error(f"unmapped is keep or error, not {unmapped!r}")
        if not isinstance(offset, int):
            raise Error(f"the offset is an integer, not {offset!r}")
        if to_one_hot is not None and to_one_hot not in range(1, MAX_CLASSES + 1):
            raise Error(f"a one-hot list has from 1 to {MAX_CLASSES:,} values, not {to_one_hot}")
        if not self.pairs and not self._touches_all:
            raise Error("relabel has nothing to do", hint="Give OLD=NEW pairs, --map, --offset or a one-hot option.")

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        step.unfold()
        given = step.take("map")
        if isinstance(given, dict):
            pairs: Any = [(Word(old), new) for old, new in given.items()]
        else:
            pairs = None if given is None else step.as_path(given, "map")
        return cls(
            step.names("feature"),
            pairs,
            offset=step.integer("offset") or 0,
            unmapped=step.text("unmapped") or "keep",
            to_one_hot=step.integer("to_one_hot"),
            from_one_hot=step.flag("from_one_hot"),
            encoding=step.table_options().encoding,
            **step.options(),
        )

    def described(self, descriptions: Descriptions) -> Self:
        described = super().described(descriptions)
        described._maps, described._lookups = {}, {}
        return described

    def among(self, earlier: Sequence[Operation], later: Sequence[Operation], narrowed: bool) -> Self:
        """With a condition, pairs correct single records, and the classes keep their meaning."""
        if self.to_one_hot or self.from_one_hot or ((narrowed or self.where) and not self.offset):
            return self
        placed = copy.copy(self)
        placed._followers = set(CLASS_LISTS)
        plan: list[Operation] = [*earlier, self, *later]
        for each, name in product(plan, CLASS_LISTS):
            if isinstance(each, MapsClasses) and each.maps_classes(name):
                placed._followers.discard(name)
                leader = OBJECT_PREFIX + CLASS_TEXT if name.endswith(CLASS_TEXT) else OBJECT_IDS
                if each.where and not (isinstance(each, Relabel) and each.offset) and leader in self.names:
                    raise Error(
                        f"the edit relabels the objects, and changes {name} in only some records",
                        hint=f"Make it two edits. {name} follows the one that relabels the objects.",
                    )
        return placed

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        bound, moves, offset = super().bound(types, common_kinds), dict[Any, Any](), 0
        lists: dict[str, Kind] = {OBJECT_IDS: "int64", OBJECT_PREFIX + CLASS_TEXT: "bytes"}
        for name, kind in lists.items() if self._followers else ():
            if name in self.names and common_kinds.get(name, kind) == bound.types.get(name, kind) == kind:
                with suppress(ConversionError):  # The pass reports it, with its place.
                    moves |= bound._map(name, kind, kind).table
                offset = self.offset if name == OBJECT_IDS else offset
        bound._image_classes = ImageClasses(moves, offset=offset) if moves or offset else None
        bound._followers = self._followers if bound._image_classes else set()
        bound.types = {name: kind for name, kind in bound.types.items() if name in self.names}
        return bound

    def apply(self, draft: Draft) -> Verdict:
        matched = False
        notes: dict[Hashable, None] = {}
        if self._image_classes:
            notes = dict.fromkeys(self._image_classes.doubts(draft))
            self._image_classes.follow(draft, self._followers)
        marks: set[int] = set()
        for name in filter(self.names.__contains__, draft.names()):
            try:
                for step in draft.edit(name):
                    mapped, unmapped = self._relabel(step, self.types.get(name), name, marks)
                    matched |= bool(mapped)
                    if unmapped:
                        notes[name] = None
            except ConversionError as error:
                error.prefixed(f"cannot relabel {name}")
                raise
        return Verdict(matched, notes=tuple(notes), marks=tuple(sorted(marks)))

    def apply_columns(self, records: ColumnDraft) -> None:
        require(self._followers.isdisjoint(records.names()))
        for name in filter(self.writes, records.names()):
            records.only(records.has(name)).touch(name)
            if source := records.kind(name):
                self._relabel_columns(records.only(records.is_typed(name)), name, source)

    def writes(self, name: str) -> bool:
        return name in self.names or name in self._followers

    def maps_classes(self, name: str) -> bool:
        return name in self.names

    def role(self, name: str) -> Role:
        return Role.VALUE if self._followers and name in (OBJECT_IDS, *CLASS_LISTS) else super().role(name)

    def required(self) -> Iterable[Pattern]:
        return [*super().required(), *self.names.patterns]

    def sought(self) -> list[tuple[str, bytes]]:
        named = {pattern.text for pattern in self.names.patterns if len(pattern.parts) == 1} | set(self.common_kinds)
        names = [name for name in named if name in self.names and self.common_kinds.get(name, "bytes") == "bytes"]
        names = [name for name in names if not self._is_wide(name)]
        texts = sought_texts(self.pairs) if names else []
        return sought_in(self.where) + [(name, text) for name in names for text in texts]

    def why_no_match(self) -> str | None:
        return None if self._touches_all else f"has a value of {self.names} that is in the map"

    def conclude(self, findings: Findings) -> Iterator[str]:
        check_merges(findings.notes)
        for name, count in findings.notes.items():
            if isinstance(name, str):
                yield f"{name} keeps a value that is not in the map in {plural(count, 'record')}"
        if followed := sorted(self._followers.intersection(findings.changed)):
            yield f"{', '.join(followed)} followed the classes of the objects"
        if unused := [old for at, (old, _) in enumerate(watched_pairs(self.pairs)) if at not in findings.marks]:
            yield f"the map has {', '.join(map(repr, unused))}, which no value of {self.names} was"
        for name in filter(self.names.__contains__, sorted(findings.changed)):
            for ending, other in ((CLASS_ID, CLASS_TEXT), (CLASS_TEXT, CLASS_ID)):
                twin = name.removesuffix(ending) + other
                if name.endswith(ending) and twin in names_in(findings.before) and twin not in findings.changed:
                    yield (
                        f"{name} changed but {twin} did not, and with a label map the text overrides the id. "
                        "`tfredit boxes relabel` keeps the two in step."
                    )

    def _relabel(self, feature: Message, chosen: Kind | None, name: str, marks: set[int]) -> tuple[int, int]:
        """Change one Feature. Returns how many of its values were changed, and how many the map lacks."""
        source, values, unmapped = kind_of(feature), values_of(feature), 0
        if source is None:
            return 0, 0
        if self._is_wide(name):
            return self._relabel_wide(feature, name, marks)
        if self.from_one_hot:
            source, values = "int64", [_position_of_one(values)] if values else []
        kind = "int64" if self.to_one_hot and (chosen or source == "bytes") else chosen or source
        if self.pairs:
            value_map = self._map(name, source, kind)
            table, keys = value_map.table, value_map.watched
            marks.update(at for value in values for at in keys.get(key_of(value), ()))
            missed = [value for value in values if key_of(value) not in table]
            self._check_header(name, missed)
            if missed and (self.unmapped == "error" or (kind != source and "bytes" in (kind, source))):
                reason = "" if self.unmapped == "error" else f", and cannot stay in a list of {kind}"
                raise ConversionError(f"{show_value(missed[0])} is not in the map{reason}", hint="Add it to the map.")
            values, unmapped = [table.get(key_of(value), value) for value in values], len(missed)
        if self.offset and kind == "bytes":
            raise ConversionError("it is bytes, and an offset needs numbers", hint="Use `tfredit retype` first.")
        values = [value + self.offset for value in values] if self.offset else values
        for value in values if self.offset and kind == "float" and not chosen else ():
            check_whole_part(value, how_to_round(name))
        values = [fit(value, kind) for value in values]
        mapped = len(values) - (0 if self._touches_all else unmapped)
        if self.to_one_hot:
            kind = chosen or kind
            values = [fit(bit, kind) for bit in _one_hot(values, self.to_one_hot)] if values else []
        store(feature, kind, values)
        return mapped, unmapped

    def _check_header(self, name: str, unmapped: Sequence[object]) -> None:
        if self._header and self._header.is_among(unmapped, self.descriptions.get(name, PLAIN).class_names):
            raise self._header.refusal()

    def _is_wide(self, name: str) -> bool:
        return name in self.descriptions and self.descriptions[name].is_wide

    def _relabel_wide(self, feature: Message, name: str, marks: set[int]) -> tuple[int, int]:
        """`_relabel` for a message's doubles or uint64s."""
        from tfredit.records.arrays.elements import as_array, repack

        if self.to_one_hot or self.from_one_hot:
            raise ConversionError("a field of this type has no one-hot form")
        [stored], pairs = values_of(feature), [(_number(old), _number(new)) for old, new in self.pairs]
        values, table = wide_numbers(stored), dict(pairs)
        if len(table) < len(set(pairs)):
            raise ConversionError("the map gives a number two new values", hint="Keep one of them.")
        marks.update(at for at, (old, _) in enumerate(pairs[:MAX_TYPED_PAIRS]) if old in values)
        missed = [value for value in values if table and value not in table]
        if missed and self.unmapped == "error":
            raise ConversionError(f"{missed[0]} is not in the map", hint="Add it to the map.")
        new = [table.get(value, value) for value in values]
        new = [value + self.offset for value in new] if self.offset else new
        store(feature, "bytes", [repack(stored, as_array(new), self.descriptions[name])])
        return len(values) - (0 if self.offset else len(missed)), len(missed)

    def _relabel_columns(self, records: ColumnDraft, name: str, source: Kind) -> None:
        from tfredit.columns.one_hot import from_one_hot, to_one_hot

        require(not self._is_wide(name))
        lists, chosen = records.read(name), self.types.get(name)
        if self.from_one_hot:
            source, lists = "int64", from_one_hot(lists)
        kind = "int64" if self.to_one_hot and (chosen or source == "bytes") else chosen or source
        require(not (self.offset and kind == "bytes"))
        if self._touches_all:
            records.only(lists.filled()).match()
        lists = self._mapped(records, name, lists, source, kind) if self.pairs else self._shifted(lists, kind)
        records.write(name, to_one_hot(lists, self.to_one_hot).fit(chosen or kind) if self.to_one_hot else lists)

    def _mapped(self, records: ColumnDraft, name: str, lists: Lists, source: Kind, kind: Kind) -> Lists:
        from tfredit.columns.lists import Lists, array_of
        from tfredit.columns.lookup import NOT_FOUND, Lookup

        value_map = self._map(name, source, kind)
        table = value_map.table
        require("nan" not in table)
        if (name, source, kind) not in self._lookups:
            self._lookups[name, source, kind] = (
                Lookup(table),
                self._shifted(Lists(kind, array_of(kind, [*table.values()])), kind),
            )
        lookup, new = self._lookups[name, source, kind]
        places = lookup.find(lists.values)
        is_found, mapped = places != NOT_FOUND, Lists(kind, new.values.take(places))
        records.only(lists.any(is_found)).match()
        if watched := value_map.watched:
            records.mark(
                at for key, is_used in zip(table, lookup.used(places), strict=True) if is_used for at in watched[key]
            )
        if not is_found.all():
            self._check_header(name, lists.values[~is_found].tolist() if self._header else ())
            require(self.unmapped == "keep" and (kind == source or "bytes" not in (kind, source)))
            records.only(lists.any(~is_found)).note(name)
            mapped = mapped.replaced(~is_found, self._shifted(Lists(source, lists.values).only(~is_found), kind))
        return lists.with_values(kind, mapped.values)

    def _shifted(self, lists: Lists, kind: Kind) -> Lists:
        from tfredit.columns.lists import Lists, changing_whole_parts
        from tfredit.expr.columnar.arithmetic import calculate

        if not self.offset:
            return lists.widened().fit(kind)
        shifted = calculate(lists, "+", Lists.repeat("int64", [self.offset], len(lists)))
        require(kind != "float" or not len(changing_whole_parts(shifted.values)))
        return shifted.fit(kind)

    def _map(self, name: str, source: Kind, target: Kind) -> ValueMap:
        if (key := (name, source, target)) not in self._maps:
            self._maps[key] = ValueMap(
                self.pairs, name, self.descriptions.get(name, PLAIN), source, target, name in self.types
            )
        return self._maps[key]


def _number(value: object) -> int | float:
    if (number := spelled_number(value)) is None:
        raise ConversionError(f"{value!r:.60} is not a number")
    return number


def _position_of_one(values: list[Any]) -> int:
    if values.count(1) != 1 or values.count(0) != len(values) - 1:
        raise ConversionError(
            "it is not one-hot, with one 1 and zeros elsewhere", hint="Leave such records out with --where."
        )
    return values.index(1)


def _one_hot(values: list[Any], size: int) -> list[int]:
    if len(values) != 1:
        raise ConversionError(f"it has {len(values)} values, and a one-hot list stands for one")
    if values[0] not in range(size):
        raise ConversionError(
            f"{show_value(values[0])} is not a class from 0 to {size - 1}", hint="Check --to-one-hot N."
        )
    return [int(position == values[0]) for position in range(size)]
