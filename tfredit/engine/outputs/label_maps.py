"""What an edit makes of a label map that lies beside its records."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tfredit.engine.plan import Plan
from tfredit.engine.tally import Tally
from tfredit.errors import Error
from tfredit.ops.boxes.classes import Classed
from tfredit.ops.boxes.operation import BoxOperation
from tfredit.ops.items.operation import ItemOperation
from tfredit.ops.operation import Operation
from tfredit.ops.relabel.operation import Relabel
from tfredit.ops.set.operation import Set
from tfredit.records.draft import Draft
from tfredit.records.items.boxes import class_name
from tfredit.records.messages import SequenceExample, store
from tfredit.records.values import encode_text
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap

_CLASS_FEATURE = re.compile(r"(.*/)?(class/text|class|label)")
_KEEP = "--class-names keep if the map is still right"


def label_map_after(plan: Plan, tally: Tally, class_names: str | None, file: Shard) -> bytes:
    """The file's new content, or nothing if it stays as it is. An Error if that cannot be known."""
    changed = {
        old: kind
        for _, old, kind, new, _ in tally.schema_changes
        if old and old == new and _CLASS_FEATURE.fullmatch(old)
    }
    if class_names == "keep" or not (changed or any(isinstance(each, BoxOperation) for each in plan.operations)):
        return b""
    from tfredit.documents.label_map import read_label_map

    try:
        label_map = original = read_label_map(file.path)
    except Error:  # Other messages are saved as .pbtxt too.
        return b""
    try:
        for number, operation in enumerate(plan.operations):
            notes = [note for step, note in tally.notes if step == number]
            if isinstance(operation, BoxOperation) and operation.classes:
                label_map = operation.map_after(label_map, notes)
            elif pairs := [note for note in notes if isinstance(note, Classed)]:
                label_map = _with_classes(label_map, pairs)
            elif tally.by_operation[number, "changed"] and not plan.where and _changes_whole_classes(operation):
                for name in sorted(filter(operation.writes, changed)):
                    label_map = _followed(label_map, operation, name, changed[name] == "bytes", class_names == "follow")
    except Error as error:
        raise error.at(file.path) from None
    return b"" if label_map.classes == original.classes else encode_text(label_map.to_text())


def _changes_whole_classes(operation: Operation) -> bool:
    """With a condition, it corrects single records, and the ids keep their meaning."""
    if isinstance(operation, BoxOperation):
        return operation.changes_classes and operation.picks_all()
    return (isinstance(operation, Set | Relabel) or operation.calls_function) and not operation.where


def _with_classes(label_map: LabelMap, objects: Collection[Classed]) -> LabelMap:
    """Records that hold both texts and ids show what the classes have become."""
    classes = dict(label_map.classes)
    left = {label_map.name_of(class_name(old[0]), old[1]) for old, new, _ in objects if old != new}
    new = {(class_name(new[0]), new[1]) for old, new, _ in objects if old != new}
    for text, number in sorted((text, number) for text, number in new if label_map.ids.get(text) != number):
        for name in [name for name in classes if classes[name] == number and (name, number) not in new]:
            if name not in left:
                hint = f"Choose another id, or add {_KEEP}."
                raise Error(f"the edit gives {text!r} the id {number}, which this map gives to {name!r}", hint=hint)
            del classes[name]
        classes[label_map.name_of(text)] = number
    return label_map.renumbered(classes)


def _followed(label_map: LabelMap, operation: Operation, feature: str, has_texts: bool, follows: bool) -> LabelMap:
    """The map after an operation that changes the texts or the ids in one feature."""
    if has_texts:
        texts = _tried(operation, feature, map(encode_text, label_map.ids))
        return _renamed(label_map, {class_name(old): class_name(new) for old, new in texts})
    ids = dict(_tried(operation, feature, label_map.names))
    if not follows and all(ids.get(new) == new for new in ids.values()):  # Classes only join others, which stay.
        return label_map
    if not follows:
        hint = f"Add --class-names follow to renumber the map too, or {_KEEP}."
        raise Error(f"the edit changes the ids of {feature!r}, so this map would give them other names", hint=hint)
    # Of ids that become one, that which stays gives the name, or else the lowest.
    sources = {new: old for old, new in sorted(ids.items(), key=lambda pair: (pair[0] == pair[1], -pair[0]))}
    classes = label_map.classes.items()
    return label_map.renumbered({name: ids[old] for name, old in classes if sources[ids[old]] == old and ids[old] >= 0})


def _renamed(label_map: LabelMap, texts: dict[str, str]) -> LabelMap:
    """A new name takes the place of the first class that gets it, unless that name stays in use."""
    classes, targets = dict(label_map.classes), set(texts.values())
    for old, new in texts.items():
        if new not in label_map.ids and new not in classes:
            name = label_map.name_of(old)
            is_free = name in classes and old not in targets
            classes[new] = classes.pop(name) if is_free else max(classes.values()) + 1
    return label_map.renumbered(classes)


def _tried(operation: Operation, feature: str, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """What each value becomes in a record that has nothing else."""
    resolve = operation.resolve if isinstance(operation, ItemOperation) else str
    reads = {resolve(name) for expression in operation.expressions() for name in expression.reads}
    if operation.calls_function or not reads <= {feature}:
        hint = f"Add {_KEEP}. Otherwise add --no-sidecars, and write the new map yourself."
        raise Error(f"the edit changes {feature!r} in a way that this map cannot follow", hint=hint)
    for old in values:
        message, new = SequenceExample(), [old]
        store(message.context.feature[feature], "bytes" if isinstance(old, bytes) else "int64", new)
        with suppress(Error):  # The pass has shown that no record has such a class.
            operation.run(draft := Draft(message.SerializeToString()))
            new = draft.read(feature)[1]
        yield old, new[0] if len(new) == 1 and type(new[0]) is type(old) else old
