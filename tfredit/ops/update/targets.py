"""How a cell of an `update` becomes a feature, in the form that the feature has."""

from __future__ import annotations

import copy
from itertools import chain, zip_longest
from typing import Any

from tfredit.errors import Error, plural
from tfredit.kernel.types import LISTS
from tfredit.ops.operation import Operation
from tfredit.ops.set.assignments import Assignment
from tfredit.ops.set.sequences import FlatSequence, is_for_each_step, put_steps, with_new_members
from tfredit.ops.set.targets import described
from tfredit.records.arrays.tensors import tensor_header
from tfredit.records.content import as_text
from tfredit.records.descriptions import Description, Descriptions, check_last_axes, spell_array
from tfredit.records.draft import Draft
from tfredit.records.messages import Message, kind_of, store, values_of
from tfredit.records.values import Kind, as_list
from tfredit.tables.cells import is_number
from tfredit.tables.nested import depth_of, flattened, levels, padded


class Target:
    """A feature, or a part of one, and the column that it is set from."""

    def __init__(self, target: str, column: int) -> None:
        self.of_value, self.column = Assignment(target, 0), column
        self.of_list = None if self.of_value.is_partial else Assignment(target, [])
        self.name = self.of_value.name
        self.sequence: FlatSequence | None = None
        self.has_steps = False  # whether it is a feature list in a record that lacks it
        self.has_arrays: bool | None = None  # whether a cell is a list of packed arrays, if the table says

    def described(
        self, operation: Operation, descriptions: Descriptions, has_steps: bool, has_arrays: bool | None
    ) -> Target:
        """In a bound operation."""
        target, descriptions = copy.copy(self), with_new_members(descriptions, [self.name])
        target.of_value = described(operation, self.of_value, self.name, descriptions)
        target.of_list = self.of_list and described(operation, self.of_list, self.name, descriptions)
        if is_for_each_step(target.of_value):
            target.sequence = FlatSequence(self.name, descriptions, operation.common_kinds)
        target.has_steps, target.has_arrays = has_steps, has_arrays
        return target

    def description_in(self, feature: Message) -> Description:
        values = feature.bytes_list.value
        return (self.of_value.onto(values) if values else self.of_value).description

    def is_feature_list(self, draft: Draft) -> bool:
        return self.name in draft.lists or (self.has_steps and self.name not in draft)

    def put_feature_list(self, draft: Draft, kind: Kind, cell: list[Any]) -> None:
        """The cell has an item for each step, unless it is plainly one step for all."""
        self._whole()
        steps = draft.entry(LISTS, self.name).feature
        is_flat = cell and not any(item is None or type(item) is list for item in cell)
        if is_flat and max(widths := {self._width(step, cell[0]) for step in steps}, default=0) > 1:
            if widths != {len(cell)}:
                raise Error(
                    f"a step of {self.name} has {plural(max(widths), 'value')}, and the list could be one step or all",
                    hint="Give a list of lists, with one for each step.",
                )
            cell = [cell] * len(steps)
        del steps[len(cell) :]
        for _ in cell[len(steps) :]:
            steps.add()
        for step, item in zip(steps, cell, strict=True):
            if item is not None or kind_of(step):
                self.put(draft, step, kind, [] if item is None else as_list(item))

    def put(self, draft: Draft, feature: Message, kind: Kind, value: object) -> None:
        """As in `set`, the values of one step go to each step."""
        steps = self.sequence.count(draft) if self.sequence and self.name not in draft.lists else 0
        description = self.description_in(feature)
        if description.is_packed and self.of_list and _is_stored(as_list(value), feature, description):
            store(feature, kind, as_list(value))
        elif isinstance(value, list):
            self._put_list(feature, kind, value, steps, description)
        else:
            self._put_value(feature, kind, value, steps)

    def check_holds_text(self, feature: Message, cell: object) -> None:
        """In a feature of bytes, numbers become their digits, which would ruin an array that nobody has described."""
        if {int, float}.isdisjoint(map(type, chain(*levels([cell])))):
            return
        texts = list(map(as_text, feature.bytes_list.value))
        if None in texts or (isinstance(cell, list) and not all(map(is_number, texts))):
            raise Error(
                f"it has numbers, and {self.name} holds other bytes",
                hint=f"If they are an array, say which, as in --as {self.name}=float32[4]. "
                f"To store text, add --type {self.name}=bytes.",
            )

    def _put_value(self, feature: Message, kind: Kind, value: object, steps: int) -> None:
        try:
            if steps:
                put_steps(self.of_value, feature, kind, [[value]] * steps)
            else:
                self.of_value.put(feature, kind, [value])
        except Error as error:
            if self.of_list:
                error.hint = (
                    f"Write the cell as a list, in [ ], to leave just this value, "
                    f"or add --columns '{self.name}[*]' to set each of them."
                )
            raise

    def _put_list(self, feature: Message, kind: Kind, cell: list[Any], steps: int, description: Description) -> None:
        assignment = self._whole()
        is_packed = description.is_packed and kind == "bytes"
        if is_packed and (arrays := self._arrays_in(cell, values_of(feature), description)) is not None:
            store(feature, kind, _packed(assignment.onto(old := values_of(feature)), old, arrays))
            return
        shape, values = flattened(cell)
        if (depth := len(shape)) > 1 and 0 not in shape:
            check_last_axes(self.name, shape, description)
        if steps and 1 < len(values) == description.step_size and depth <= max(1, len(description.shape or ())):
            put_steps(assignment, feature, kind, [values] * steps)
        else:
            assignment.put(feature, kind, values)

    def _arrays_in(self, cell: list[Any], old: list[bytes], description: Description) -> list[Any] | None:
        """One for each packed value. None for a flat list, which fills the arrays that are there, as in `set`."""
        own, depth = description.of_value(old[0] if old else b""), depth_of(cell)
        rank = 1 if own.shape is None else len(own.shape)
        if cell and isinstance(cell[0], bytes):
            return None
        if description.sequences:
            return cell if depth > rank or not cell or (depth > 1 and description.step_size is None) else None
        if self.has_arrays:
            return cell
        if depth == 1 and cell and (old or rank):
            return None
        if self.has_arrays is not None or (depth <= rank and len(old) < 2):
            return [cell]
        if len(old) == 1 < len(cell) and description.source == "content":
            raise Error(
                f"the cell has an axis more than {self.name}, and could be one tensor or several",
                hint=f"For several, add --as {self.name}={spell_array(own.dtype, own.shape)}. "
                "In Python, ops.Map gives a tensor another axis.",
            )
        return cell

    def _whole(self) -> Assignment:
        if self.of_list is None:
            raise Error(f"{self.of_value.target} takes one value, not a list", hint="Correct the cell.")
        return self.of_list

    def _width(self, step: Message, item: object) -> int:
        """How many items like this one the step has."""
        values, description = values_of(step), self.description_in(step)
        if isinstance(item, bytes) or not description.is_packed:
            return len(values)
        from tfredit.records.arrays.elements import read_elements

        return len(read_elements(values, description)[1])


def _is_stored(values: list[Any], feature: Message, description: Description) -> bool:
    """Whether they are the arrays' own bytes, as in a column that cannot show them as lists."""
    if kind_of(feature) == "bytes" and values == values_of(feature):
        return True
    are_tensors = all(isinstance(value, bytes) and tensor_header(value) for value in values)
    return bool(values) and are_tensors and description.source == "content"


def _packed(assignment: Assignment, old: list[bytes], arrays: list[Any]) -> list[bytes]:
    from tfredit.ops.set.repacking import repacked

    packed = []
    for before, array in zip_longest(old[: len(arrays)], arrays, fillvalue=old[-1] if old else b""):
        shape, elements = flattened(array)
        packed += repacked(assignment, [_reshaped(before, shape, assignment.description)], elements)
    return packed


def _reshaped(old: bytes, shape: tuple[int, ...], description: Description) -> bytes:
    """A value of this shape that is stored as `old` is. The shape stays for a flat list, or if it is kept elsewhere."""
    import numpy as np

    from tfredit.records.arrays.codec import pack, unpack

    own = description.of_value(old)
    shape = padded(shape, own.shape)
    is_elsewhere = own.storage != "tensor" and (own.shape or ()).count(None) > 1
    if own.dtype is None or len(shape) == 1 or is_elsewhere or (old and unpack(old, description).shape == shape):
        return old
    blank = np.zeros(shape, "S" if own.dtype == "string" else bool)
    return pack(blank, own._replace(shape=None if description.source == "content" else description.shape))
