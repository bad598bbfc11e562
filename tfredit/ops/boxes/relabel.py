"""boxes relabel: giving detection objects other classes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

from tfredit.errors import Error, did_you_mean
from tfredit.ops.boxes.classes import CLASS_KINDS
from tfredit.ops.boxes.operation import BoxOperation, BoxOptions, Path
from tfredit.ops.interfaces import ExplainsNoMatch, Findings
from tfredit.ops.items.operation import ItemEdit, Views
from tfredit.ops.relabel.value_map import given_pairs, parse_pairs, sought_texts
from tfredit.records.display import show_value
from tfredit.records.items.boxes import CLASS_ID, CLASS_TEXT, class_name
from tfredit.records.values import Kind, Value, Word, encode_text, fit

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap
    from tfredit.ops.recipes.step import RecipeStep


class _Used(NamedTuple):
    """A note: an object had this class of the map."""

    old: Value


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
        self.pairs, self._header = given_pairs(map, encoding, "{'cat': 'pet'}")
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

    def change(self, items: Any, picked: Views, others: Views) -> ItemEdit:
        new: dict[str, dict[int, list[Any]]] = {name: {} for name in CLASS_KINDS}
        notes: list[Hashable] = []
        for at in picked:
            text, number = (next(iter(items.read(self.prefix + name, at)[1]), None) for name in CLASS_KINDS)
            if text in self._texts:
                new[CLASS_TEXT][at] = [self._texts[text]]
                notes.append(_Used(text))
            elif isinstance(number, int) and number in self._ids:
                new[CLASS_TEXT if self.classes else CLASS_ID][at] = [self._ids[number]]
                notes.append(_Used(number))
            elif self._header and self._header.is_among([text]):
                raise self._header.refusal()
        values = {self.prefix + name: (kind, new[name]) for name, kind in CLASS_KINDS.items() if new[name]}
        return ItemEdit(bool(values if self.pairs else picked), values=values, notes=notes)

    def class_moves(self, old: LabelMap | None) -> Mapping[Any, Any]:
        texts, ids = self._tables(old)
        if old is None:
            return texts | ids if self.picks_all() else {}
        moves = {name: texts.get(encode_text(name), ids.get(number)) for name, number in old.classes.items()}
        return {
            name: old.name_of(class_name(new))
            for name, new in moves.items()
            if new is not None and self.picks_class(old, name)
        }

    def class_ids(self, old: LabelMap) -> Mapping[str, int]:
        texts, ids = self._tables(old)
        moves = self.class_moves(old)
        targets = dict.fromkeys(old.name_of(class_name(new)) for new in [*texts.values(), *ids.values()])
        new_ids = {name: number for name, number in old.classes.items() if name in targets or name not in moves}
        for name in (name for name in targets if name not in new_ids):
            # A new name takes over the id of a class that it replaces, so a mere renaming changes no id.
            freed = {old.classes[source] for source, new in moves.items() if new == name} - {*new_ids.values()}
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
                spellings = old_map.spellings(old_map.name_of(class_name(fit(old, "bytes")))) if old_id is None else ()
                entries += [(texts, encode_text(each), text) for each in spellings]
                entries += [] if old_id is None else [(ids, old_id, text)]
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
