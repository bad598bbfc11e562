"""retype: changing the type of features."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

from tfredit.errors import Error, plural, require
from tfredit.ops.interfaces import Concludes, Findings, Redescribes, RunsOnColumns
from tfredit.ops.operation import Operation, Verdict, as_pairs
from tfredit.ops.options import Options
from tfredit.records.arrays.dtypes import LIST_DTYPES, parse_real_dtype
from tfredit.records.descriptions import PLAIN, Description, Descriptions
from tfredit.records.draft import Draft
from tfredit.records.messages import Message, float_bits, kind_of, store, values_of
from tfredit.records.names import Pattern
from tfredit.records.values import (
    LOSSY,
    ConversionError,
    Kind,
    Value,
    check_whole_part,
    fit,
    format_float,
    parse_kind,
    parse_number,
    to_float32,
)

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.ops.recipes.step import RecipeStep


class Retype(Operation, RunsOnColumns, Concludes, Redescribes):
    """Converts features between int64, float and bytes: decimal text, raw numbers or a serialised tensor."""

    verb = "retype"

    def __init__(
        self,
        features: Mapping[str, str],
        *,
        lossy: bool = False,
        from_raw: str | None = None,
        to_raw: str | None = None,
        to_tensor: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.targets = [(Pattern(name), parse_kind(kind)) for name, kind in as_pairs(features, "{'label': 'int64'}")]
        if to_raw and to_tensor:
            raise Error("--to-raw and --to-tensor exclude each other", hint="Give one of them.")
        self.lossy, self.from_raw = lossy, from_raw and parse_real_dtype(from_raw)
        self.packing: Description | None = None
        if dtype := to_raw or to_tensor:
            self.packing = Description("array", "user", parse_real_dtype(dtype), storage="raw" if to_raw else "tensor")
        for pattern, kind in self.targets:
            if self.packing and kind != "bytes":
                raise Error(f"--to-{self.packing.storage} gives bytes", hint=f"Write {pattern.text}=bytes.")
            if from_raw and not self.packing and kind == "bytes":
                raise Error("--from-raw gives numbers", hint=f"Write {pattern.text}=float or {pattern.text}=int64.")
            if self.types.setdefault(pattern.text, kind) != kind:
                raise Error(f"{pattern.text!r} is given two types")

    @classmethod
    def from_recipe(cls, step: RecipeStep) -> Self:
        raw = {key: step.text(key) for key in ("from_raw", "to_raw", "to_tensor")}
        return cls(step.text_pairs(), lossy=step.flag("lossy"), **raw, **step.options())

    def apply(self, draft: Draft) -> Verdict:
        targets = [(name, kind) for name in draft.names() if (kind := self._target(name))]
        rounded = []
        for name, kind in targets:
            description = self.descriptions.get(name, PLAIN)
            try:
                if kind != "bytes" and not (self.from_raw or description.is_packed) and _drop_blanks(draft, name, kind):
                    continue
                if any([self._convert(step, kind, description) for step in draft.edit(name) if kind_of(step)]):  # noqa: C419
                    rounded.append(name)
            except ConversionError as error:
                error.prefixed(f"cannot retype {name}")
                raise
        return Verdict(bool(targets), notes=tuple(rounded))

    def apply_columns(self, records: ColumnDraft) -> None:
        require(not (self.from_raw or self.packing))
        for name in records.names():
            if kind := self._target(name):
                require(not self.descriptions.get(name, PLAIN).is_packed)
                having = records.only(records.has(name))
                having.touch(name)
                having.match()
                if having.kind(name) not in (None, kind):
                    self._convert_columns(having.only(having.is_typed(name)), name, kind)

    def descriptions_after(self) -> Descriptions:
        after = dict(self.descriptions)
        for name in {*self.descriptions, *self.common_kinds}:
            old, kind = self.descriptions.get(name, PLAIN), self._target(name)
            shape = old.shape if old.form == "array" else None
            if kind and self.packing:
                after[name] = self.packing._replace(source=old.source, shape=shape, sequences=old.sequences)
            elif kind and name in after and kind != self.common_kinds.get(name) and not (self.where and old.is_packed):
                after[name] = Description("array", "content", LIST_DTYPES[kind], shape, sequences=old.sequences)
            elif kind and name in after:
                after[name] = old.widened(kind)
        return after

    def writes(self, name: str) -> bool:
        return self._target(name) is not None

    def required(self) -> Iterable[Pattern]:
        return [*super().required(), *(pattern for pattern, _ in self.targets)]

    def conclude(self, findings: Findings) -> Iterator[str]:
        for name, count in findings.notes.items():
            yield f"{name} lost precision in {plural(count, 'record')}"

    def _target(self, name: str) -> Kind | None:
        return self.types.get(name) or next((kind for each, kind in self.targets if each.match(name) is not None), None)

    def _convert(self, feature: Message, kind: Kind, description: Description) -> bool:
        """Convert one Feature, and say whether a number changed."""
        source, values = kind_of(feature), values_of(feature)
        if source == kind and not self.packing and not self.from_raw:
            return False
        description = description.holding(values)
        is_packed = source == "bytes" and description.is_packed
        if (self.from_raw and source != "bytes") or (
            self.packing and source == "bytes" and not (is_packed or self.from_raw)
        ):
            raise ConversionError(f"it is {source}, not {'packed bytes' if self.from_raw else 'numbers'}")
        if is_packed or self.from_raw or self.packing:
            return self._convert_arrays(feature, kind, description)
        if kind == "bytes":
            store(feature, kind, self._to_text(feature, values))
            return False
        converted = [self._from_text(value, kind) if isinstance(value, bytes) else self._to_number(value, kind)
                     for value in values]  # fmt: skip
        store(feature, kind, converted)
        return source != "bytes" and _differ(values, converted)

    def _convert_arrays(self, feature: Message, kind: Kind, description: Description) -> bool:
        from tfredit.ops.retype.packing import arrays_in, store_listed, store_packed

        arrays = arrays_in(feature, description, self.from_raw)
        if self.packing:
            return store_packed(feature, arrays, self.packing, self.lossy)
        if len(arrays) > 1 and not (self.lossy or description.sequences):
            raise ConversionError(f"its {len(arrays)} values would run together in one list", hint=LOSSY)
        return store_listed(feature, arrays, kind, self.lossy)

    def _convert_columns(self, records: ColumnDraft, name: str, kind: Kind) -> None:
        from tfredit.columns.lists import array_of, map_values

        lists = records.read(name)
        if lists.kind == "bytes":
            is_blank = lists.any(~array_of("bool", [*map(bytes.strip, lists.values)])) & (lists.sizes() == 1)
            records.only(is_blank).remove(name)
            records, lists = records.only(~is_blank), lists.only(~is_blank)
            lists = map_values(lambda texts: (kind, [self._from_text(text, kind) for text in texts]), lists)
        elif kind == "bytes":
            require(self.lossy or (lists.values == lists.values).all())
            lists = map_values(lambda numbers: (kind, [_spelled(number).encode() for number in numbers]), lists)
        elif self.lossy:
            old = lists.values.tolist()
            lists = map_values(lambda numbers: (kind, [self._to_number(number, kind) for number in numbers]), lists)
            records.only(lists.any(array_of("bool", [*map(operator.ne, old, lists.values.tolist())]))).note(name)
        records.write(name, lists.fit(kind))

    def _to_text(self, feature: Message, numbers: list[Any]) -> list[Value]:
        texts = list(map(_spelled, numbers))
        if "nan" in texts and not self.lossy and float_bits(feature) != _pack_floats(map(float, texts)):
            raise ConversionError("text cannot hold the sign and payload of a NaN", hint=LOSSY)
        return [text.encode() for text in texts]

    def _from_text(self, data: bytes, kind: Kind) -> Value:
        text = data.decode(errors="backslashreplace").strip()
        if not text:
            hint = "Give it a value first, as with `tfredit relabel NAME '\"\"=0'`."
            raise ConversionError(
                "a blank among several values cannot be left out, since the others would move", hint=hint
            )
        try:
            parsed = parse_number(text, kind)
            if kind == "float":
                check_whole_part(float(text))
            return parsed
        except ConversionError as error:
            try:
                number = float(text.replace("_", "?"))
            except ValueError:
                error.hint = "For names, use `tfredit relabel` with --type; for packed numbers, --from-raw."
                raise error from None
            if self.lossy:
                return self._to_number(number, kind)
            error.hint = LOSSY
            raise

    def _to_number(self, number: int | float, kind: Kind) -> Value:
        if self.lossy and math.isfinite(number):
            return fit(int(number), kind) if kind == "int64" else to_float32(float(number))
        try:
            if kind == "float":
                check_whole_part(number)
            is_exact_integer = isinstance(number, float) and number.is_integer() and abs(number) <= 2**53
            return fit(int(number) if is_exact_integer and number else number, kind)
        except ConversionError as error:
            error.hint = LOSSY if math.isfinite(number) else None
            raise


def _drop_blanks(draft: Draft, name: str, kind: Kind) -> bool:
    """Make blank text a missing number: an empty step, or no feature. Returns whether the feature is gone."""
    for step in draft.edit(name):
        if kind_of(step) == "bytes" and len(values := step.bytes_list.value) == 1 and not values[0].strip():
            if name not in draft.lists:
                # Not an empty list, for which tf.io.FixedLenFeature fails instead of using its default.
                draft.remove(name)
                return True
            store(step, kind, [])
    return False


def _spelled(number: int | float) -> str:
    return format_float(number) if isinstance(number, float) else str(number)


def _pack_floats(numbers: Iterable[float]) -> bytes:
    return b"".join(struct.pack("<f", number) for number in numbers)


def _differ(old: list[Any], new: list[Any]) -> bool:
    return old != new and any(before != after and before == before for before, after in zip(old, new, strict=True))
