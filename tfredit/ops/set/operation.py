"""set: giving features new values, or adding them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, Unpack

from tfredit.errors import Error, Fallback, require
from tfredit.expr import Condition, Formula
from tfredit.kernel.types import Role
from tfredit.ops.boxes.image_classes import OBJECT_IDS, check_renumbered
from tfredit.ops.interfaces import ChecksConstants, Concludes, Findings, MapsClasses, Redescribes, RunsOnColumns
from tfredit.ops.operation import MATCHED, Operation, Verdict, as_pairs
from tfredit.ops.options import Options
from tfredit.ops.set.assignments import EACH, Assignment
from tfredit.ops.set.constants import check_formulas, check_list, check_text, typed_texts
from tfredit.ops.set.new_features import LeftAlone, check_inferred, infer, kind_for
from tfredit.ops.set.parsing import recipe_values
from tfredit.ops.set.sequences import (
    FeatureListView,
    FlatSequence,
    for_all_steps,
    is_for_each_step,
    put_steps,
    with_new_members,
)
from tfredit.ops.set.targets import described, descriptions_after, stated_kind
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.records.messages import Message, has_nan, kind_of, values_of
from tfredit.records.names import Pattern, exactly
from tfredit.records.values import KINDS, Kind, common_kind

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.columns.lists import Lists
    from tfredit.ops.recipes.step import RecipeStep


class Set(Operation, RunsOnColumns, ChecksConstants, Concludes, MapsClasses, Redescribes):
    """Sets or adds features, all at once. A key is `name`, `name[0]` or `name[*]`."""

    verb = "set"
    assigns_values = True

    def __init__(
        self,
        values: Mapping[str, object] | list[tuple[str, object]],
        *,
        if_missing: bool = False,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.assignments = [Assignment(*pair) for pair in as_pairs(values, "{'label': 3}")]
        self.if_missing = if_missing
        self._names = {assignment.name for assignment in self.assignments}
        self._sequences: dict[Assignment, FlatSequence] = {}
        self._step_conditions: dict[Assignment, Condition] = {}
        self._typed_texts: dict[Assignment, list[str]] = {}
        targets = Counter((each.name, each.part if each.is_partial else None) for each in self.assignments)
        for (name, _), count in targets.items():
            if count > 1:
                raise Error(f"{name!r} is set twice", hint="Give it once. A condition goes after --where.")

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        return cls(recipe_values(step), if_missing=step.flag("if_missing"), **step.options())

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        bound = super().bound(types, common_kinds)
        bound.descriptions = descriptions = with_new_members(self.descriptions, sorted(self._names))
        bound.assignments = [described(bound, each, each.name, descriptions) for each in self.assignments]
        bound._typed_texts = {each: texts for each in bound.assignments if (texts := typed_texts(each))}
        members = filter(is_for_each_step, bound.assignments)
        bound._sequences = {each: FlatSequence(each.name, descriptions, common_kinds) for each in members}
        bound._step_conditions = {
            each: condition
            for each, sequence in bound._sequences.items()
            for condition in (self.where.conditions if self.where else ())
            if condition.tests_each_step(sequence.names)
            and not (isinstance(each.part, int) and each.description.step_size == 1)
        }
        return bound

    def check_constants(self, first_lists: Callable[[str], Iterable[list[Any]]], narrowed: bool) -> None:
        for each in self.assignments:
            if self.types.get(each.name) != "bytes":
                check_formulas(each, self.common_kinds.get)
        for each, texts in self._typed_texts.items():
            if each.name not in self.types and self.common_kinds.get(each.name) == "bytes":
                check_text(each, texts, chain.from_iterable(first_lists(each.name)))
        for each in () if self.where or narrowed else self.assignments:
            is_bare_list = len(each.constant) > 1 and not each.target.endswith("[:]")
            if is_bare_list and not (each.description.is_packed or each.description.sequences):
                check_list(each, first_lists(each.name))

    def descriptions_after(self) -> Descriptions:
        return descriptions_after(self, [(each.name, each) for each in self.assignments], self.descriptions)

    def kinds_made(self) -> Mapping[str, Kind]:
        """A later formula must know a new float for one, since it may round what comes from that."""
        new = (each for each in self.assignments if each.name not in self.common_kinds and not each.description.dtype)
        floats = (each.name for each in new if each.formula and each.formula.default_kind == "float")
        return {**dict.fromkeys(floats, "float"), **self.types}

    def apply(self, draft: Draft) -> Verdict:
        # Every value is computed before any is written, so that `a:=b b:=a` swaps.
        planned = [(assignment, self._values(assignment, draft)) for assignment in self.assignments]
        notes: list[object] = []
        matched = self.if_missing
        for assignment, steps in planned:
            features: Sequence[Message] = ()
            for step, values in steps.items():
                if values is None:
                    notes.append(LeftAlone(assignment.target))
                    continue
                features = features or draft.edit(assignment.name)
                chosen = self.types.get(assignment.name)
                by_step = values if self._is_flat_sequence(assignment, draft) else [values]
                kind = chosen or kind_of(features[step]) or self._infer(assignment, draft, by_step, notes)
                # The first records have answered this already, if they have the feature.
                if assignment.name not in self.common_kinds and assignment in self._typed_texts and not chosen:
                    check_text(assignment, self._typed_texts[assignment], values_of(features[step]))
                if self._is_flat_sequence(assignment, draft):
                    put_steps(assignment, features[step], kind, by_step)
                else:
                    assignment.put(features[step], kind, by_step[0])
                matched = True
        return MATCHED if matched and not notes else Verdict(matched, notes=tuple(dict.fromkeys(notes)))

    def _is_flat_sequence(self, assignment: Assignment, draft: Draft) -> bool:
        return assignment in self._sequences and assignment.name not in draft.lists

    def _infer(self, assignment: Assignment, draft: Draft, by_step: list[list[Any]], notes: list[object]) -> Kind:
        values = [value for values in by_step for value in values] or assignment.constant
        kind = common_kind(values) or (assignment.formula.default_kind if assignment.formula else None)
        return stated_kind(assignment.description) or infer(self, draft, assignment.name, kind, notes)

    def _values(self, assignment: Assignment, draft: Draft) -> dict[int, list[Any] | None]:
        """The values for each Feature that is to be set, by step in a flat sequence. None if a feature is missing."""
        name, formula = assignment.name, assignment.formula
        is_list = name in draft.lists
        steps: Iterable[int] = range(len(draft.steps(name))) if is_list else (0,)
        if self.if_missing or assignment.part == EACH:
            filled = [bool(values_of(step)) for step in draft.steps(name)] or [False]
            steps = [step for step in steps if filled[step] != self.if_missing]
        if steps and self._is_flat_sequence(assignment, draft):
            sequence = self._sequences[assignment]
            if not (count := sequence.count(draft)) and (name in draft or assignment.is_partial):
                return {}
            if assignment in self._step_conditions:
                sequence.check_every_step(self._step_conditions[assignment], assignment, draft, count)
            if formula is None or not count:
                return {0: [assignment.constant] * count}
            return {0: sequence.computed(formula, draft, count)}
        if formula is None:
            return dict.fromkeys(steps, assignment.constant)
        computed = {step: formula.values(FeatureListView(draft, step) if is_list else draft) for step in steps}
        if formula.is_copy and not is_list and has_nan(computed.get(0) or ()):
            return {0: formula.values(FeatureListView(draft, None))}
        return computed

    def apply_columns(self, records: ColumnDraft) -> None:
        if self.if_missing:
            records.match()
        for assignment, targets, computed in [self._planned(each, records) for each in self.assignments]:
            if len(targets):
                targets.match()
                lists = self._fitted(assignment, targets, computed)
                if assignment in self._sequences:
                    lists = for_all_steps(assignment, targets.read(assignment.name), lists)
                assignment.put_columns(targets, lists)

    def _planned(self, assignment: Assignment, records: ColumnDraft) -> tuple[Assignment, ColumnDraft, Lists | None]:
        """The records that are to be set, and the values of their formula."""
        if assignment in self._sequences:
            require(not (self.if_missing or self._step_conditions) and records.has(assignment.name).all())
        if self.if_missing or assignment.part == EACH or assignment in self._sequences:
            records = records.only(records.read(assignment.name).filled() != self.if_missing)
        if assignment.formula is None or not len(records):
            return assignment, records, None
        computed, filled = assignment.formula.results_in(records)
        records.only(~filled).note(LeftAlone(assignment.target))
        return assignment, records.only(filled), computed.only(filled)

    def _fitted(self, assignment: Assignment, records: ColumnDraft, computed: Lists | None) -> Lists:
        from tfredit.columns.lists import Lists

        name, constant = assignment.name, assignment.numbered(assignment.constant)
        require(not stated_kind(assignment.description) or records.is_typed(name).all())
        if assignment.description.is_packed:
            if computed is None:
                raise Fallback
            return computed.widened()
        if computed is not None:
            of_values: Kind = computed.kind if computed.kind in KINDS else "float"
            is_default = assignment.formula and assignment.formula.default_kind == of_values
            kind = kind_for(self, records, name, of_values if is_default or computed.filled().all() else None)
            if kind == "float":
                assignment.check_whole_columns(computed)
            return computed.fit(kind)
        require(name in self.common_kinds or assignment not in self._typed_texts or records.kind(name) != "bytes")
        kind = kind_for(self, records, name, common_kind(constant))
        return Lists.repeat(kind, assignment.fitted(constant, kind), len(records)).fit(kind)

    def expressions(self) -> list[Condition | Formula]:
        return super().expressions() + [each.formula for each in self.assignments if each.formula]

    def writes(self, name: str) -> bool:
        return name in self._names

    def role(self, name: str) -> Role:
        return Role.VALUE if any(name == each.counter for each in self._sequences.values()) else super().role(name)

    def required(self) -> Iterable[Pattern]:
        return [*super().required(), *(exactly(each.name) for each in self.assignments if each.is_partial)]

    def maps_classes(self, name: str) -> bool:
        formulas = (each.formula for each in self.assignments if each.name == name and not isinstance(each.part, int))
        return any(each and name in each.reads and not each.makes_list for each in formulas)

    def conclude(self, findings: Findings) -> Iterator[str]:
        if self.maps_classes(OBJECT_IDS):
            check_renumbered(findings, self._names)
        return check_inferred(findings)
