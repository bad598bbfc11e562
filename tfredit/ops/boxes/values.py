"""boxes set and boxes relabel: giving detection objects new values."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

from tfredit.errors import Error, did_you_mean, plural
from tfredit.expr import Condition, Formula
from tfredit.ops.assignments import Assignment
from tfredit.ops.boxes.base import BoxOperation, BoxOptions, Change, Path
from tfredit.ops.boxes.view import Frame, ObjectView
from tfredit.ops.interfaces import ExplainsNoMatch, Findings
from tfredit.ops.operation import as_pairs
from tfredit.ops.relabel import parse_pairs, sought_texts
from tfredit.ops.set import LeftAlone, check_inferred, infer, recipe_values
from tfredit.records.boxes import CLASS_ID, CLASS_TEXT, class_name
from tfredit.records.display import show_value
from tfredit.records.messages import store
from tfredit.records.python_values import plain
from tfredit.records.values import ConversionError, Kind, Value, Word, encode_text, fit
from tfredit.tables.options import TableOptions

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap
    from tfredit.ops.recipes.step import RecipeStep

_CLASS_KINDS: dict[str, Kind] = {CLASS_TEXT: "bytes", CLASS_ID: "int64"}


class _Used(NamedTuple):
    """A note: an object had this class of the map."""

    old: Value


class BoxesSet(BoxOperation):
    """Sets values of the objects that match, all at once. A key is a list's name, or its unique ending."""

    verb = "boxes set"
    changes_classes = True

    def __init__(self, values: Mapping[str, object] | list[tuple[str, object]], **options: Unpack[BoxOptions]) -> None:
        super().__init__(**options)
        self.assignments = [Assignment(*pair) for pair in as_pairs(values, "{'difficult': 1}")]
        for each in self.assignments:
            if each.is_partial:
                raise Error(f"cannot set {each.target}", hint=f"Write {each.name}=VALUE; --where picks the objects.")

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        return cls(recipe_values(step), **cls.recipe_options(step))

    def change(self, frame: Frame, views: Mapping[int, ObjectView]) -> Change:
        notes: list[Any] = []
        planned: dict[str, dict[int, list[Value]]] = {}
        kinds: dict[str, Kind] = {}
        for each in self.assignments if views else ():
            name = self._list_for(each, frame)
            if name in planned:
                raise Error(f"{self.prefix}{name} is set twice", hint="Give it once.")
            given = {at: each.formula.values(view) if each.formula else each.constant for at, view in views.items()}
            found = {at: values for at, values in given.items() if values is not None}
            notes += [LeftAlone(each.target)] * (len(found) < len(given))
            if found:
                kinds[name] = self._kind(each, name, frame, [value for one in found.values() for value in one], notes)
                if kinds[name] == "float" and each.loses_whole_part:
                    found = dict.fromkeys(
                        found, each.rounded(self.types.get(self.prefix + name) or self.types.get(each.name))
                    )
                planned[name] = {at: self._fitted(name, frame, at, values, kinds[name]) for at, values in found.items()}
        texts, ids = (planned.get(name, {}) for name in (CLASS_TEXT, CLASS_ID))
        classes = {at: (texts.get(at, [None])[0], ids.get(at, [None])[0]) for at in {*texts, *ids}}
        for name, by_object in planned.items():
            if name not in frame.objects.values:
                self._add(name, frame, by_object, kinds[name])
            elif not (self.classes and name in (CLASS_TEXT, CLASS_ID)):
                for at, values in by_object.items():
                    frame.put(name, at, values)
        return Change(bool(planned), classes=classes, notes=notes)

    def class_ids(self, old: LabelMap) -> Mapping[str, int]:
        for each in self.assignments:
            if self.resolve(each.name) == self.prefix + CLASS_TEXT and len(each.constant) == 1:
                return {class_name(fit(each.constant[0], "bytes")): max(old.names) + 1} | old.ids
        return old.ids

    def expressions(self) -> list[Condition | Formula]:
        return super().expressions() + [each.formula for each in self.assignments if each.formula]

    def writes(self, name: str) -> bool:
        return super().writes(name) or any(name == each.name for each in self.assignments)

    def conclude(self, findings: Findings) -> Iterator[str]:
        yield from super().conclude(findings)
        yield from check_inferred(findings, self.prefix)

    def _list_for(self, assignment: Assignment, frame: Frame) -> str:
        name = self.resolve(assignment.name, frame)
        if not name.startswith(self.prefix) and name in frame.draft:
            hint = "Use `tfredit set` for it, or write more of the list's name."
            raise Error(f"{name} is about the whole record, not about one object", hint=hint)
        return name.removeprefix(self.prefix)

    def _kind(self, assignment: Assignment, name: str, frame: Frame, values: list[Any], notes: list[Any]) -> Kind:
        full = self.prefix + name
        chosen = self.types.get(full) or self.types.get(assignment.name)
        if name in frame.objects.values and chosen not in (None, frame.kind(name)):
            raise Error(f"{self.verb} cannot change the type of {full}", hint="Use `tfredit retype` first.")
        by_map = _CLASS_KINDS.get(name) if self.classes else None
        return by_map or chosen or frame.kind(name) or infer(self, frame.draft, full, values, notes)

    def _fitted(self, name: str, frame: Frame, number: int, values: list[Any], kind: Kind) -> list[Value]:
        span = frame.span(name, number)
        places = span.stop - span.start
        if len(values) not in (1, places):
            cause = f"{plural(len(values), 'value')} for an object that has {places}"
            raise Error(f"cannot set {self.prefix}{name}: {cause}", hint="Give one value for each object.")
        try:
            return [fit(value, kind) for value in values] * (places if len(values) == 1 else 1)
        except ConversionError as error:
            error.message = f"cannot set {self.prefix}{name}: {error.message}"
            error.hint = error.hint or "To change the list's type, use `tfredit retype`."
            raise

    def _add(self, name: str, frame: Frame, by_object: Mapping[int, list[Value]], kind: Kind) -> None:
        """Make a list that the record lacks. A label map knows the classes of the objects that were not picked."""
        if self.classes and name in frame.values:
            return
        if len(by_object) < frame.count:
            raise Error(
                f"the record has no {self.prefix}{name}, so the objects that are not set would have no value",
                hint=f"First give every object one, with `tfredit boxes set {name}=VALUE` and no --where.",
            )
        store(frame.feature(name), kind, [values[0] for values in by_object.values()])


class BoxesRelabel(BoxOperation, ExplainsNoMatch):
    """Gives objects another class, all at once. `map` is a mapping of names or of ids, or the path of one."""

    verb = "boxes relabel"
    changes_classes = True

    def __init__(
        self,
        map: Mapping[Any, Any] | list[tuple[Any, Any]] | Path | None = None,
        *,
        encoding: str | None = None,
        **options: Unpack[BoxOptions],
    ) -> None:
        super().__init__(**options)
        if isinstance(map, str | os.PathLike):
            from tfredit.documents.mappings import read_mapping

            map = read_mapping(map, TableOptions(encoding))
        pairs = [] if map is None else as_pairs(map, "{'cat': 'pet'}")
        self.pairs = [(plain(old), plain(new)) for old, new in pairs]
        self._texts: dict[Value, Any] = {}
        self._ids: dict[Value, Any] = {}

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        if isinstance(step.argument, dict):
            pairs: Any = [(Word(old), new) for old, new in step.argument.items()]
        else:
            pairs = step.path("map") if step.argument is None else parse_pairs(step.texts())
        return cls(pairs, encoding=step.table_options().encoding, **cls.recipe_options(step))

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        bound = super().bound(types, common_kinds)
        if not self.pairs and not bound.classes:
            raise Error(f"{self.verb} has nothing to do", hint="Give OLD=NEW pairs, --map or --label-map.")
        bound._texts, bound._ids = self._tables(bound.classes.old if bound.classes else None)
        return bound

    def change(self, frame: Frame, views: Mapping[int, ObjectView]) -> Change:
        texts, ids = (frame.values.get(name, [None] * frame.count) for name in (CLASS_TEXT, CLASS_ID))
        classes: dict[int, tuple[Any, Any]] = {}
        notes: list[Hashable] = []
        for at in views:
            if texts[at] in self._texts:
                classes[at] = self._texts[texts[at]], None
                notes.append(_Used(texts[at]))
            elif ids[at] in self._ids and frame.kind(CLASS_ID) == "int64":
                new = self._ids[ids[at]]
                classes[at] = (new, None) if self.classes else (None, new)
                notes.append(_Used(ids[at]))
        for at, pair in () if self.classes else classes.items():
            for name, value in zip((CLASS_TEXT, CLASS_ID), pair, strict=True):
                if value is not None:
                    frame.put(name, at, [value])
        return Change(bool(classes if self.pairs else views), classes=classes, notes=notes)

    def class_ids(self, old: LabelMap) -> Mapping[str, int]:
        texts, ids = self._tables(old)
        moves = {name: texts.get(encode_text(name), ids.get(number)) for name, number in old.ids.items()}
        targets = dict.fromkeys(map(class_name, [*texts.values(), *ids.values()]))
        gone = [name for name, new in moves.items() if new is not None and self.picks_class(name, old.ids[name])]
        new_ids = {name: number for name, number in old.ids.items() if name in targets or name not in gone}
        for name in (name for name in targets if name not in new_ids):
            # A new name takes over the id of a class that it replaces, so a mere renaming changes no id.
            freed = {old.ids[source] for source in gone if class_name(moves[source]) == name} - {*new_ids.values()}
            new_ids[name] = min(freed, default=max([*old.names, *new_ids.values()]) + 1)
        return new_ids

    def sought(self) -> list[tuple[str, bytes]]:
        return super().sought() + [(self.prefix + CLASS_TEXT, text) for text in sought_texts(self._texts.items())]

    def why_no_match(self) -> str | None:
        return (
            f"has an object of the class {' or '.join(repr(old) for old, _ in self.pairs):.200}" if self.pairs else None
        )

    def conclude(self, findings: Findings) -> Iterator[str]:
        yield from super().conclude(findings)
        listed = self.classes.old.ids if self.classes else {}
        for old in self._texts:
            name = class_name(old)
            is_id = name.isdecimal() and _Used(int(name)) in findings.notes
            if _Used(old) not in findings.notes and name not in listed and not is_id:
                yield f"no object has the class {show_value(old)}. {did_you_mean(name, listed) or ''}".rstrip()

    def _tables(self, old_map: LabelMap | None) -> tuple[dict[Value, Any], dict[Value, Any]]:
        """What each class text and each id becomes. With a label map that is always a text."""
        texts: dict[Value, Any] = {}
        ids: dict[Value, Any] = {}
        for old, new in self.pairs:
            old_id, new_id = (_as_id(side, old_map) for side in (old, new))
            entries: list[tuple[dict[Value, Any], Value, Value]] = []
            if old_map:
                if new_id is not None and new_id not in old_map.names:
                    hint = f"Name the class instead. A name of digits needs double quotes: '\"{new_id}\"'."
                    raise Error(f"the id {new_id} is not in the label map", hint=hint)
                text = fit(new if new_id is None else old_map.names[new_id], "bytes")
                entries += [(texts, fit(old, "bytes"), text) if old_id is None else (ids, old_id, text)]
            else:
                # Digits that were typed may be a class text as well as an id.
                if not isinstance(old, int) and not isinstance(new, int):
                    entries.append((texts, fit(old, "bytes"), fit(new, "bytes")))
                entries += [] if old_id is None or new_id is None else [(ids, old_id, new_id)]
            if not entries:
                raise Error(f"{old!r} and {new!r} are a name and an id", hint="Add --label-map FILE to relate them.")
            for table, key, value in entries:
                if table.setdefault(key, value) != value:
                    raise Error(f"the map gives {old!r} two new classes", hint="Keep one of them.")
        return texts, ids


def _as_id(value: object, label_map: LabelMap | None) -> int | None:
    """Digits are an id, unless the label map has a class of that name."""
    if isinstance(value, Word) and value.spelled_kind() == "int64":
        return None if label_map and value.text in label_map.ids else int(value.as_kind("int64"))
    return int(fit(value, "int64")) if isinstance(value, int) else None
