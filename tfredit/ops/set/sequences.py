"""What a `set` means step by step: in the feature lists of a SequenceExample, and in a TFDS sequence."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfredit.errors import Error, plural, require
from tfredit.expr import Condition, Formula
from tfredit.ops.items.view import StepView
from tfredit.ops.set.assignments import AS_LIST, EACH, WHOLE, Assignment
from tfredit.records.descriptions import PLAIN, Descriptions
from tfredit.records.draft import Draft
from tfredit.records.items.aligned import Items
from tfredit.records.items.steps import is_under
from tfredit.records.messages import Message, exact_values_of, kind_of, store, values_of
from tfredit.records.values import Kind

if TYPE_CHECKING:
    from tfredit.columns.lists import Lists


class FeatureListView:
    """A record for a formula to read: each feature list stands for its `step`, if one is given, and NaNs are exact."""

    def __init__(self, draft: Draft, step: int | None) -> None:
        self._draft, self._step = draft, step
        self.index, self.position, self.file = draft.index, draft.position, draft.file

    def __contains__(self, name: str) -> bool:
        return bool(self._steps(name)) if self._step is not None else name in self._draft

    def read(self, name: str) -> tuple[Kind | None, list[Any]]:
        steps = self._steps(name)
        kind = kind_of(steps[0]) if len(steps) == 1 else self._draft.read(name)[0] if steps else None
        return kind, [value for step in steps for value in exact_values_of(step)]

    def _steps(self, name: str) -> Sequence[Message]:
        if self._step is None or name not in self._draft.lists:
            return self._draft.steps(name)
        steps: Sequence[Message] = self._draft.lists[name].feature[self._step : self._step + 1]
        return steps


class FlatSequence:
    """The sequence that a feature lies in. TFDS puts the values of all steps in one list, and stores no count."""

    def __init__(self, name: str, descriptions: Descriptions, present: Collection[str]) -> None:
        self.descriptions, self.names = descriptions, descriptions[name].sequences
        peers = {other: each for other, each in descriptions.items() if each.sequences == self.names}
        known = [other for other, each in peers.items() if each.values_per_step and each.dtype]
        known = [other for other in known if other in present] or known
        # The feature itself, unless it is new, or else the one that is cheapest to read.
        self.counter = min(known, key=lambda other: (other != name, peers[other].form != "array", other), default=name)

    def count(self, draft: Draft) -> int:
        width = self.descriptions[self.counter].values_per_step or 1
        count, rest = divmod(size := len(draft.read(self.counter)[1]), width)
        if rest:
            raise Error(f"{self.counter} has {plural(size, 'value')}, which do not make steps of {width}")
        return count

    def check_every_step(self, condition: Condition, assignment: Assignment, draft: Draft, count: int) -> None:
        """Refuse to set every step under a condition that seems meant to pick some."""
        if not all(map(condition.holds, self._each_step(draft, count, condition.reads))):
            raise Error(
                f"`{condition.text}` holds for only some steps, and {assignment.target} would be set in all of them",
                hint="To set only those steps, use `tfredit steps set` with the same arguments. To set every step of "
                "such records, put the comparison in any(), as in 'any(steps/reward > 0)'.",
            )

    def computed(self, formula: Formula, draft: Draft, count: int) -> list[list[Any]] | None:
        """The values of each step; None if a feature is missing."""
        width = formula.step_width(self.names)
        if width is None:
            by_step = list(map(formula.values, self._each_step(draft, count, formula.reads)))
            return None if None in by_step else [values or [] for values in by_step]
        values = formula.values(draft)
        if values is None or not width:
            return None if values is None else [values] * count
        if len(values) != width * count:
            raise Error(f"`{formula.text}` gives {plural(len(values), 'value')} for {plural(count, 'step')}")
        return [values[start : start + width] for start in range(0, len(values), width)]

    def _each_step(self, draft: Draft, count: int, names: Collection[str]) -> Iterator[StepView]:
        """Only these lists are aligned, so that the rest of an episode need not be read."""
        members = (name for name in names if self.descriptions.get(name, PLAIN).sequences)
        lists = {name: draft.features[name] for name in members if name in draft.features}
        view = StepView(_CountedSteps(self, draft, lists, count), 0, str, {})
        for view.number in range(count):
            yield view


class _CountedSteps(Items):
    noun, advice = "step", "`tfredit schema` shows the lengths of the lists."

    def __init__(self, sequence: FlatSequence, draft: Draft, lists: Mapping[str, Message], count: int) -> None:
        super().__init__(draft, "", lists)
        self._sequence, self.count = sequence, count

    def _share_out(self, name: str) -> Sequence[int] | None:
        description = self._sequence.descriptions[name]
        is_member = description.sequences == self._sequence.names
        return self._evenly(description.values_per_step or self.sizes[name] // self.count) if is_member else None

    def _fault(self, name: str) -> str:
        return f"{name} does not have the same steps as the feature that is set"


def is_for_each_step(assignment: Assignment) -> bool:
    """A list of several whole steps replaces them all instead, as does anything for `name[:]`."""
    description, count = assignment.description, len(assignment.constant)
    size = description.step_size if description.dtype else None
    is_all_steps = assignment.part == AS_LIST and size and count % size == 0 and (size == 1 or count != size)
    return bool(description.sequences) and not is_all_steps and not assignment.target.endswith("[:]")


def put_steps(assignment: Assignment, feature: Message, kind: Kind, by_step: Sequence[list[Any]]) -> None:
    """`Assignment.put` for a feature of a TFDS sequence, with the values of each step."""
    assignment = assignment.onto(old := values_of(feature))
    description = assignment.description
    is_packed, size = description.is_packed and kind == "bytes", description.step_size
    if not by_step:
        store(feature, kind, [])
    elif isinstance(assignment.part, int) and (size == 1 if size or is_packed else len(old) == len(by_step)):
        assignment.put(feature, kind, by_step[assignment.part % len(by_step)])
    elif assignment.is_partial and len(old) % len(by_step):
        cause = f"it has {plural(len(old), 'value')} for {plural(len(by_step), 'step')}"
        raise Error(f"cannot set {assignment.target}: {cause}")
    elif is_packed:
        from tfredit.ops.set.repacking import repacked

        pairs = zip(old if len(old) == len(by_step) else [b""] * len(by_step), by_step, strict=True)
        store(feature, kind, [repacked(assignment, [value], new)[0] for value, new in pairs])
    else:
        if assignment.part == EACH and len(set(map(len, by_step))) > 1:  # as when only one branch of `if` is a list
            by_step = [values * (len(old) // len(by_step)) if len(values) == 1 else values for values in by_step]
        _check_widths(assignment, set(map(len, by_step)), size if description.dtype else None)
        assignment.put(feature, kind, [value for values in by_step for value in values], len(by_step))


def _check_widths(assignment: Assignment, widths: set[int], size: int | None) -> None:
    if len(widths) > 1:
        raise Error(f"cannot set {assignment.target}: its steps would have different numbers of values")
    if size and not assignment.is_partial and (width := widths.pop()) != size:
        assignment.check_whole(size, width)
        raise Error(
            f"cannot set {assignment.target}: {plural(width, 'value')} for a step, which has {size}",
            hint=f"Give the values of one step. To replace the list of all steps, set '{assignment.name}[:]'.",
        )


def for_all_steps(assignment: Assignment, old: Lists, new: Lists) -> Lists:
    """On columns, a sequence takes only one value for everything, or one for each old one."""
    description, size = assignment.description, assignment.description.step_size
    width = assignment.formula.step_width(description.sequences) if assignment.formula else 0
    require(size and description.dtype and not description.is_packed and assignment.part in (WHOLE, EACH))
    require(not (old.sizes() % size).any())
    if width == 0:
        require(new.lengths is None and (size == 1 or assignment.part == EACH))
    else:
        require(width == size and (new.sizes() == old.sizes()).all())
    return new.stretched(old.sizes())


def with_new_members(descriptions: Descriptions, names: Sequence[str]) -> Descriptions:
    """A feature that is added under the name of a sequence lies in it."""
    outermost = {each.sequences[0] for each in descriptions.values() if each.sequences}
    added = {}
    for name in names if outermost else ():
        old = descriptions.get(name)
        if old is None or (old.source == "user" and not old.sequences):
            for sequence in (each for each in outermost if not each or is_under(name, each + "/")):
                added[name] = (old or PLAIN)._replace(sequences=(sequence,))
    return {**descriptions, **added}
