"""What an edit makes of a label map that lies beside its records."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from itertools import product
from typing import TYPE_CHECKING, Any

from tfredit.columns.cells import to_cells
from tfredit.columns.sampling import first_batches
from tfredit.engine.plan import Plan
from tfredit.engine.tally import Tally
from tfredit.errors import Error
from tfredit.ops.boxes.classes import Classed
from tfredit.ops.boxes.operation import BoxOperation
from tfredit.ops.items.operation import ItemOperation
from tfredit.ops.items.setting import Setting
from tfredit.ops.operation import Operation
from tfredit.ops.relabel.operation import Relabel
from tfredit.ops.set.operation import Set
from tfredit.records.census import names_in
from tfredit.records.draft import Draft
from tfredit.records.frames.reader import ShardReader
from tfredit.records.items.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX, class_name
from tfredit.records.messages import SequenceExample, store
from tfredit.records.values import encode_text
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.documents.label_map import LabelMap

_CLASS_FEATURE = re.compile(r"(.*/)?(class/text|class|label)")
# The Object Detection API reads the classes of the objects and those of the image with one map.
_LEVELS = {OBJECT_PREFIX + ending: f"image/{ending}" for ending in (CLASS_ID, CLASS_TEXT)}
_KEEP = "--class-names keep if the map is still right"
_BY_HAND = f"Add {_KEEP}. Otherwise add --no-sidecars, and write the new map yourself."


def assigns(operation: Operation) -> bool:
    """Whether the values that it writes are of the user's choosing."""
    if isinstance(operation, BoxOperation):
        return operation.changes_classes
    return operation.calls_function or operation.assigns_values


def for_one(operation: Operation, name: str) -> Operation:
    """What else a `set` assigns has no bearing on this feature."""
    if not isinstance(operation, Set | Setting):
        return operation
    resolve = operation.resolve if isinstance(operation, Setting) else str
    alone = copy(operation)
    alone.assignments = [each for each in operation.assignments if resolve(each.name) == name]
    return alone


def watched_classes(plan: Plan) -> tuple[str, ...]:
    """The features whose old and new classes the pass must note."""
    names = list(_untold(plan))
    for operation, pair in product(plan.operations, _LEVELS.items()):
        if assigns(operation) and not _has_own_map(operation) and any(map(operation.writes, pair)):
            names += pair if all(name in operation.common_kinds for name in pair) else ()
    return tuple(dict.fromkeys(names))


def _untold(plan: Plan) -> tuple[str, ...]:
    """The class features of which only the records can tell what has become of their ids or texts."""
    names = {
        name: None
        for operation in plan.operations
        if assigns(operation) and not _changes_whole_classes(plan, operation) and not _has_own_map(operation)
        for name, kind in operation.common_kinds.items()
        if kind != "float" and _CLASS_FEATURE.fullmatch(name) and operation.writes(name)
    }
    return tuple(names)


class LabelMapRevision:
    """What a finished pass means for any label map. `survey` has the ids of the `watched_classes`."""

    def __init__(
        self, plan: Plan, shards: Sequence[Shard], tally: Tally, survey: Survey, class_names: str | None
    ) -> None:
        self._shards = shards
        self._plan, self._tally, self._survey, self._follows = plan, tally, survey, class_names == "follow"
        names = names_in(tally.census)
        if not names.isdisjoint(_LEVELS):  # Then the map is that of the objects, and other labels are not its own.
            names &= {*_LEVELS, *_LEVELS.values()}
        untold = _untold(plan)
        self._changed = {
            new: kind or new_kind
            for _, old, kind, new, new_kind in tally.schema_changes
            if new and new in names and (old == new or (not old and new in untold)) and _CLASS_FEATURE.fullmatch(new)
        }
        has_boxes = any(isinstance(each, BoxOperation) for each in plan.operations)
        self.is_needed = class_names != "keep" and (bool(self._changed) or has_boxes)

    def content_of(self, file: Shard, other_user: Callable[[], Shard | None] | None) -> bytes:
        """Nothing if the map stays as it is. An Error if that cannot be known, or would be untrue for another shard."""
        from tfredit.documents.label_map import read_label_map

        try:
            old = read_label_map(file.path)
        except Error:  # Other messages are saved as .pbtxt too.
            return b""
        try:
            new = self._revised(old, self._foreign_to(old, is_beside=other_user is not None))
            self._refuse_left_behind(old, new)
        except Error as error:
            raise error.at(file.path) from None
        if not old.classes.items() <= new.classes.items() and other_user and (shard := other_user()):
            raise Error(
                f"the edit changes the classes in this map, but leaves out {shard.path}, which may use it too",
                hint=f"Name the whole folder, or add {_KEEP}.\n"
                "To edit one shard after the other, add --no-sidecars, and correct the map yourself.",
                path=file.path,
            )
        return b"" if new.classes == old.classes else encode_text(new.to_text())

    def _foreign_to(self, label_map: LabelMap, is_beside: bool) -> set[str]:
        """A plain `label` is about something else if its first texts are all unknown to the map.

        So is one with other ids, if the map merely lies beside the file.
        """
        kinds = ("bytes", "int64") if is_beside else ("bytes",)
        found: dict[str, set[Any]] = {
            name: set() for name, kind in self._changed.items() if kind in kinds and not name.startswith("image/")
        }
        for batch in first_batches([ShardReader(shard) for shard in self._shards if shard.version]) if found else ():
            for column in batch.columns(found.__contains__):
                if column.kind == self._changed[column.name]:
                    found[column.name].update(*filter(None, to_cells([column], len(batch))))
        return {name for name, values in found.items() if _are_foreign(values, label_map)}

    def _refuse_left_behind(self, old: LabelMap, new: LabelMap) -> None:
        """The objects and the image share the map, so neither may miss the move of a class that the other has made."""
        lost = {encode_text(text) for text in old.ids.keys() - new.ids.keys()}
        moved = {was: now for name, was in old.classes.items() if (now := new.classes.get(name, was)) != was}
        for pair in _LEVELS.items():
            for name, other in (pair, pair[::-1]):
                pairs = [(was, now) for key, was, now in self._survey.ids if key == name]
                # Objects may be merged or corrected on the way, since the map follows them.
                astray = [was for was, now in pairs if was == now or (name == pair[1] and now != moved.get(was, now))]
                if other in self._changed and (left := sorted(was for was in astray if was in lost or was in moved)):
                    shown = class_name(left[0]) if isinstance(left[0], bytes) else left[0]
                    raise Error(
                        f"the edit changes the class {shown!r} in {other} but not alike in {name}, "
                        "and both use this map",
                        hint=f"`tfredit relabel {pair[0]}` without a condition changes both. Or add {_KEEP}.",
                    )

    def _revised(self, original: LabelMap, foreign: Collection[str]) -> LabelMap:
        """Features that share the map move it only once, so each must call for the same one."""
        changed = {name: kind for name, kind in self._changed.items() if name not in foreign}
        for of_objects, of_image in _LEVELS.items():  # The classes of the image follow those of the objects.
            if of_objects in changed:
                changed.pop(of_image, None)
        of_kinds = [[(name, kind) for name in changed if changed[name] == kind] for kind in set(changed.values())]
        first, *others = (self._following(original, dict(features)) for features in product(*of_kinds))
        if any(other.classes != first.classes for other in others):
            names = " and ".join(map(repr, sorted(changed)))
            raise Error(f"the edit changes {names} in different ways, and this map can follow only one", hint=_BY_HAND)
        return first

    def _following(self, original: LabelMap, changed: Mapping[str, str | None]) -> LabelMap:
        plan, tally, label_map = self._plan, self._tally, original
        untold = [name for name in _untold(plan) if name in changed]
        for number, operation in enumerate(plan.operations):
            notes = [note for step, note in tally.notes if step == number]
            if isinstance(operation, BoxOperation) and operation.classes:
                label_map = operation.map_after(label_map, notes)
            elif pairs := [note for note in notes if isinstance(note, Classed)]:
                label_map = _with_classes(label_map, pairs)
                untold = [name for name in untold if not operation.writes(name)]
            elif tally.by_operation[number, "changed"] and _changes_whole_classes(plan, operation):
                for name in sorted(filter(operation.writes, changed)):
                    label_map = _followed(label_map, operation, name, changed[name] == "bytes", self._follows)
        for name in sorted(untold, key=lambda name: changed[name] == "bytes"):
            if changed[name] == "bytes":
                ids = re.sub("(?<=/)text$|class$", "label", name)
                has_ids = any(each.common_kinds.get(ids) == "int64" for each in plan.operations)
                label_map = _with_texts(label_map, self._survey.text_pairs(name), has_ids, ids in changed)
                continue
            moved = {old: new for old, new in self._survey.renumbered(name).items() if old in original.names}
            if any(label_map.names.get(new) != original.names[old] for old, new in moved.items()):
                staying = {number: number for number in original.names.keys() - moved.values()}
                label_map = _renumbered(original, name, staying | moved, self._follows)
        return label_map


def _are_foreign(values: Collection[Any], label_map: LabelMap) -> bool:
    if texts := [class_name(each) for each in values if isinstance(each, bytes)]:
        return label_map.ids.keys().isdisjoint(texts)
    return any(each >= 0 and each not in label_map.names for each in values)


def _has_own_map(operation: Operation) -> bool:
    return isinstance(operation, BoxOperation) and operation.classes is not None


def _changes_whole_classes(plan: Plan, operation: Operation) -> bool:
    """Whether it treats all records alike, so that it can be tried on each class."""
    if isinstance(operation, BoxOperation):
        return operation.changes_classes and operation.picks_all()
    return (isinstance(operation, Set | Relabel) or operation.calls_function) and not (plan.where or operation.where)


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


def _with_texts(
    label_map: LabelMap, pairs: Iterable[tuple[bytes, bytes]], has_ids: bool, changes_ids: bool
) -> LabelMap:
    """The map for records in which these texts, old and new, stayed or changed. A class that moved whole is renamed."""
    moves = [(class_name(old), class_name(new)) for old, new in pairs]
    ways, in_use, classes = Counter(old for old, _ in moves), {new for _, new in moves}, dict(label_map.classes)
    for old, new in moves:
        if (not old or old in label_map.ids) and new and new not in label_map.ids and new not in classes:
            is_renamed = ways[old] == 1 and old not in in_use and (name := label_map.name_of(old)) in classes
            if has_ids and (changes_ids or not is_renamed):
                raise Error(
                    f"the edit makes a class {new!r}, and this map has no id for it",
                    hint="Add the class to the map first, and set its id too. For objects, `tfredit boxes relabel` "
                    f"with --label-map does both.\nOr add {_KEEP}.",
                )
            classes[new] = classes.pop(name) if is_renamed else max(classes.values()) + 1
    return label_map.renumbered(classes)


def _followed(label_map: LabelMap, operation: Operation, feature: str, has_texts: bool, follows: bool) -> LabelMap:
    """The map after an operation that changes the texts or the ids in one feature."""
    if has_texts:
        texts = _tried(operation, feature, map(encode_text, label_map.ids))
        return _renamed(label_map, {class_name(old): class_name(new) for old, new in texts})
    ids = dict(_tried(operation, feature, label_map.names))
    # The map stays true if classes only join others that stay, or lose their ids as those of a test set do.
    if not follows and all(new < 0 or ids.get(new) == new for new in ids.values()):
        return label_map
    return _renumbered(label_map, feature, ids, follows)


def _renumbered(label_map: LabelMap, feature: str, ids: dict[int, int], follows: bool) -> LabelMap:
    """A class that is not among the `ids` leaves the map."""
    if not follows:
        hint = f"Add --class-names follow to renumber the map too, or {_KEEP}."
        raise Error(f"the edit changes the ids of {feature!r}, so this map would give them other names", hint=hint)
    # Of ids that become one, that which stays gives the name, or else the lowest.
    sources = {new: old for old, new in sorted(ids.items(), key=lambda pair: (pair[0] == pair[1], -pair[0]))}
    kept = {old for new, old in sources.items() if new >= 0}
    return label_map.renumbered({name: ids[old] for name, old in label_map.classes.items() if old in kept})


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
    operation = for_one(operation, feature)
    resolve = operation.resolve if isinstance(operation, ItemOperation) else str
    reads = {resolve(name) for expression in operation.expressions() for name in expression.reads}
    if operation.calls_function or not reads <= {feature}:
        raise Error(f"the edit changes {feature!r} in a way that this map cannot follow", hint=_BY_HAND)
    for old in values:
        message, new = SequenceExample(), [old]
        store(message.context.feature[feature], "bytes" if isinstance(old, bytes) else "int64", new)
        with suppress(Error):  # The pass has shown that no record has such a class.
            operation.run(draft := Draft(message.SerializeToString()))
            new = draft.read(feature)[1]
        yield old, new[0] if len(new) == 1 and type(new[0]) is type(old) else old
