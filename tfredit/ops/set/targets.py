"""What the targets of a `set` hold, before it and after it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from tfredit.ops.operation import Operation
from tfredit.ops.set.assignments import Assignment
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.descriptions import PLAIN, Description, Descriptions
from tfredit.records.values import Kind, Word


def described(
    operation: Operation,
    assignment: Assignment,
    name: str,
    descriptions: Descriptions,
    kinds: Mapping[str, Kind] | None = None,
) -> Assignment:
    """`assignment` in a bound operation, for the feature `name`. The rest go by its formula's names too."""
    target, kind = descriptions.get(name), operation.common_kinds.get(name)
    if target and name in operation.types and (target.is_packed or operation.types[name] != kind):
        shape = target.shape if target.form == "array" and not target.is_packed else None
        target = PLAIN._replace(form="array" if shape else "bytes", shape=shape, sequences=target.sequences)
    elif target and name in operation.types:
        target = target.widened(operation.types[name])
    elif not (kind or name in operation.types) and _is_new_flag(assignment, target or PLAIN, descriptions):
        target = Description("array", "user", "bool", (), sequences=(target or PLAIN).sequences)
    source_name = assignment.formula.copied if assignment.formula and not assignment.is_partial else None
    if source_name and (source := descriptions.get(source_name)) and source.is_packed:
        # A copy of a packed array stays one, unless its new place holds arrays in another way.
        is_plain = (target is None or target.form != "array") and operation.types.get(name, kind) in (None, "bytes")
        if is_plain or (target and _layout(target) == _layout(source)):
            descriptions = {**descriptions, source_name: source.as_stored()}
    return assignment.described(target, operation.types.get(name), descriptions, kinds or operation.common_kinds)


def descriptions_after(
    operation: Operation, assignments: Iterable[tuple[str, Assignment]], descriptions: Descriptions
) -> Descriptions:
    """For assignments that are `described` with these `descriptions`, each with the name of its feature."""
    after = dict(operation.descriptions)
    for name, each in assignments:
        own, formula = each.description, each.formula
        copied = descriptions.get(formula.copied or "") if formula and name not in operation.common_kinds else None
        is_whole_list = each.target.endswith("[:]") and not own.is_packed
        if copied and not own.dtype and copied.sequences == own.sequences:
            after[name] = copied
        elif own.sequences and not each.is_partial and (is_whole_list or _is_open(own)):
            size = None if is_whole_list else formula.step_size if formula else len(each.constant)
            after[name] = Description("array", "content", shape=() if size == 1 else (size,), sequences=own.sequences)
        elif name in after or own.dtype:
            after[name] = own
    return after


def _is_new_flag(assignment: Assignment, target: Description, descriptions: Descriptions) -> bool:
    """Only in TFDS data and in episodes is there a bool for true and false to be."""
    if target.source != "content" or not _is_open(target) or len(assignment.constant) != 1:
        return False
    value = assignment.constant[0]
    is_flag = isinstance(value, bool) or (type(value) is Word and value.text.lower() in ("true", "false"))
    return is_flag and (bool(target.sequences) or any(each.source == "tfds" for each in descriptions.values()))


def _is_open(description: Description) -> bool:
    """Whether it takes any number of values, as a new feature does."""
    return description.form in ("bytes", "array") and not description.dtype and not description.is_packed


def _layout(description: Description) -> object:
    return description.storage, description.dtype, description.source == "content" or description.shape


def stated_kind(description: Description) -> Kind | None:
    if description.source != "user" and not description.is_packed:
        return None
    return "bytes" if description.is_packed else DTYPES[description.dtype].kind if description.dtype else None
