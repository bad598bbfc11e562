"""steps: editing single steps of episodes and other sequences."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

from tfredit.errors import Error, did_you_mean, plural
from tfredit.kernel.types import Role
from tfredit.ops.interfaces import ExplainsNoMatch, Findings
from tfredit.ops.items.operation import ItemEdit, ItemOperation
from tfredit.ops.items.removal import EMPTIED, ItemRemoval
from tfredit.ops.items.setting import Setting, Values
from tfredit.ops.items.view import StepView, full_name
from tfredit.ops.options import Options
from tfredit.ops.where import WhereLike
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.items.aligned import Items
from tfredit.records.items.steps import IS_FIRST, IS_LAST, RLDS_PREFIX, ROW_LENGTHS, Steps, is_under, steps_in
from tfredit.records.values import Kind

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep

_EPISODE_LENGTH = re.compile(
    r"(?i)(.*/)?(((episode|seq|sequence|traj|trajectory)_)?len(gth)?|(n|num)_(steps|timesteps|frames))"
)


class StepOperation(ItemOperation, ExplainsNoMatch):
    noun = "step"
    view = StepView

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._chosen_prefix = self.prefix or None

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        placed = copy.copy(self)
        sequences = sorted({each.sequences[0] for each in self.descriptions.values() if each.sequences})
        if not self.prefix and "" not in sequences and any(is_under(name, RLDS_PREFIX) for name in common_kinds):
            placed.prefix = RLDS_PREFIX
        if any(each.source == "tfds" for each in self.descriptions.values()):
            _check_sequence(placed.prefix, self.descriptions, sequences)
        for expression in self.expressions():
            for name in expression.reads & {"step", "steps"}:
                if full_name(name, common_kinds, placed.prefix) not in common_kinds:
                    raise Error(f"the steps have no feature {name!r}", hint=f"Did you mean the function {name}()?")
            expression.check_names({name.removeprefix(placed.prefix) for name in common_kinds})
        return super(StepOperation, placed).bound(types, common_kinds)

    def items_in(self, draft: Draft) -> Sequence[Items]:
        return [steps_in(draft, self.descriptions, self._chosen_prefix)]

    def why_no_match(self) -> str | None:
        if self.prefix and any(is_under(name, self.prefix) for name in self.common_kinds):
            return None
        return f"has steps under {self.prefix}" if self.prefix else f"has feature lists, or steps under {RLDS_PREFIX}"

    def writes(self, name: str) -> bool:
        return self._chosen_prefix is None or is_under(name, self._chosen_prefix) or super().writes(name)


def _check_sequence(prefix: str, descriptions: Descriptions, sequences: Sequence[str]) -> None:
    """Editing a part of a sequence, or one inside another, would leave the rest out of step."""
    if prefix.removesuffix("/") in sequences:
        return
    if not sequences:
        raise Error("features.json lists no sequence, so the records have no steps")
    name = prefix.removesuffix("/")
    outer = next((each for each in sequences if not each or prefix.startswith(each + "/")), None)
    if outer is not None and any(is_under(other, prefix) for other in descriptions):
        hint = f"Use --prefix {outer}/." if outer else "Leave out --prefix."
        raise Error(f"{name} lies inside a sequence, whose features must stay aligned", hint=hint)
    hint = did_you_mean(name, sequences) or f"Pick one with --prefix: {', '.join(sequences)}."
    raise Error(f"features.json has no sequence {name or 'steps'!r}", hint=hint)


class _StepRemoval(StepOperation, ItemRemoval):
    example = "'step() < 2'"

    def __init__(
        self,
        where: WhereLike,
        *,
        prefix: str | None = None,
        drop_empty: bool = False,
        expect: int | None = None,
        allow_no_match: bool = False,
        as_: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(where=where, prefix=prefix, expect=expect, allow_no_match=allow_no_match, as_=as_)
        self.drop_empty = self.changes_count = drop_empty

    @classmethod
    def recipe_options(cls, step: RecipeStep) -> dict[str, Any]:
        return super().recipe_options(step) | {"drop_empty": step.flag("drop_empty")}

    def settle(self, items: Steps, change: ItemEdit) -> ItemEdit:
        if not change.removed:
            return change
        if len(change.removed) == items.count:
            return change._replace(removed=(), deletes_record=self.drop_empty)
        kept = [number for number in range(items.count) if number not in change.removed]
        ends = {IS_FIRST: (0, kept[0]), IS_LAST: (items.count - 1, kept[-1])}
        values = {}
        for name in items.sizes:
            old, new = ends.get(name.rpartition("/")[2], (0, 0))
            if old != new and (flag := items.read(name, old))[0] and len(flag[1]) == 1 and flag[1][0]:
                values[name] = flag[0], {new: flag[1]}
        for name in filter(_EPISODE_LENGTH.fullmatch, items.draft.features.keys() - items.lists.keys()):
            if self._chosen_prefix in (None, RLDS_PREFIX) and items.draft.read(name) == ("int64", [items.count]):
                items.draft.write(name, "int64", [len(kept)])
        return change._replace(values=values)

    def writes(self, name: str) -> bool:
        return super().writes(name) or bool(_EPISODE_LENGTH.fullmatch(name))

    def conclude(self, findings: Findings) -> Iterator[str]:
        if (count := findings.notes[EMPTIED]) and not self.drop_empty:
            raise Error(
                f"no step would be left in {plural(count, 'record')}",
                hint="Check the condition, or add --drop-empty to remove such records.",
            )
        yield from super().conclude(findings)


class StepsDelete(_StepRemoval):
    """Removes the steps that match. A record that would have none left is an error, or goes with `drop_empty`."""

    verb = "steps delete"
    removes_picked = True


class StepsFilter(_StepRemoval):
    """Keeps the steps that match. A record that would have none left is an error, or goes with `drop_empty`."""

    verb = "steps filter"
    removes_picked = False


class StepsSet(StepOperation, Setting):
    """Sets values of the steps that match, all at once. A key is a feature's name, or its unique ending."""

    verb = "steps set"
    assigns_values = True

    def __init__(self, values: Values, *, prefix: str | None = None, **options: Unpack[Options]) -> None:
        super().__init__(values=values, prefix=prefix, **options)

    def role(self, name: str) -> Role:
        """Frames are most of an episode, and are left out where `is_first` can count the steps."""
        is_frame = name in self.descriptions and self.descriptions[name].form in ("image", "mask")
        if not is_frame or self.prefix + IS_FIRST not in self.common_kinds:
            return super().role(name)
        used = {each.name for each in self.assignments}.union(*(each.reads for each in self.expressions()))
        return Role.VALUE if name in map(self.resolve, used) else Role.ABSENT

    def replaces(self, items: Items) -> Sequence[str]:
        return ()  # Nothing but the lists themselves says how many steps there are.

    def settle(self, items: Steps, change: ItemEdit) -> ItemEdit:
        for name, (_, by_step) in change.values.items():
            if ROW_LENGTHS in name:
                raise Error(f"cannot set {name}, which says how the values of a ragged feature are shared out")
            if not (name in items.sizes or items.are_feature_lists or len(set(map(len, by_step.values()))) == 1):
                raise Error(f"cannot add {name}: its steps would have different numbers of values")
        return change
