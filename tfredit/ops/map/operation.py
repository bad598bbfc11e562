"""Editing with a Python function."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

from google.protobuf.message import DecodeError

from tfredit.errors import Error, check_at_least
from tfredit.kernel.types import DELETE, Removal
from tfredit.ops.interfaces import ChecksConstants, Concludes, DependsOnPlan, Findings
from tfredit.ops.operation import DELETED, MATCHED, Operation, Verdict
from tfredit.ops.options import Options
from tfredit.ops.set.new_features import check_inferred, check_new_names
from tfredit.ops.where import WhereLike, call
from tfredit.records.draft import Draft
from tfredit.records.forms import PAYLOAD, open_draft
from tfredit.records.python.record import Record, serialised
from tfredit.records.values import Kind


class Map(Operation, Concludes):
    """Calls `function` with each Record. It returns that record, another (a dict will do), or `tfredit.DELETE`."""

    verb = "map"
    calls_function = changes_count = True

    def __init__(self, function: Callable[[Any], object], **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.function = _checked(function, self)

    def apply(self, draft: Draft) -> Verdict:
        record = Record._of(draft, self.kinds, self.descriptions)
        return self.settle(record, call(self.function, record))

    @property
    def kinds(self) -> Mapping[str, Kind]:
        """The types that new features take."""
        return {**self.common_kinds, **self.types} if self.types else self.common_kinds

    def settle(self, record: Record, result: object) -> Verdict:
        """Make the record what the function returned."""
        if result is record:
            return MATCHED
        if isinstance(result, Mapping) and not isinstance(result, Record):
            _replace_content(record, result)
            return MATCHED
        return self.adopt(record._draft, result)

    def adopt(self, draft: Draft, result: object) -> Verdict:
        if result is DELETE:
            return DELETED
        if result is None:
            raise Error("the function returned None", hint="End it with `return record`, or return tfredit.DELETE.")
        draft.become(open_draft(serialised(result)))
        return MATCHED

    def conclude(self, findings: Findings) -> Iterator[str]:
        check_new_names(set(findings.changed) - set(self.types), findings)
        return iter(())

    def writes(self, name: str) -> bool:
        return True


class MapBatches(Operation, ChecksConstants, Concludes, DependsOnPlan):
    """Calls `function` with up to `size` records, as a dict of NumPy arrays like those of `Dataset.batches`.

    It returns the columns that it changes or adds.
    """

    verb = "map batches"
    calls_function = True

    def __init__(
        self,
        function: Callable[[Any], object],
        columns: str | Sequence[str] | None = None,
        size: int = 1024,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        check_at_least(1, "size", size)
        self.function, self.columns, self.size = _checked(function, self), columns, operator.index(size)
        self.survey: Any = None  # The types of the columns, which the engine chooses once for each bound copy.
        self.most_values: dict[str, int] = {}  # in the first records; 1 only if each has one

    def check_constants(self, first_lists: Callable[[str], Iterable[list[Any]]], narrowed: bool) -> None:
        """What the function returns is not known yet, so `Returned` does the checking."""
        numbers = (name for name, kind in self.common_kinds.items() if kind != "bytes" and name not in self.types)
        lengths = {name: set(map(len, first_lists(name))) for name in numbers}
        self.most_values = {name: max(each) for name, each in lengths.items() if each == {1} or each - {0, 1}}

    def among(self, earlier: Sequence[Operation], later: Sequence[Operation], narrowed: bool) -> Operation:
        """The earlier operations run twice: to show the function its records, and to edit them."""
        for each in earlier:
            if (each.is_opaque or (each.where and each.where.functions)) and not isinstance(each, MapBatches):
                raise Error(
                    "MapBatches cannot follow a patch or a function of single records", hint="Make it two edits."
                )
        return self

    def conclude(self, findings: Findings) -> Iterator[str]:
        return check_inferred(findings)

    def writes(self, name: str) -> bool:
        return True


class MapBytes(Operation):
    """Calls `function` with the bytes of each record, of any kind. It returns bytes, or `tfredit.DELETE`."""

    verb = "map bytes"
    calls_function = changes_count = True

    def __init__(
        self,
        function: Callable[[Any], object],
        *,
        where: WhereLike = None,
        expect: int | None = None,
        allow_no_match: bool = False,
    ) -> None:
        super().__init__(where=where, expect=expect, allow_no_match=allow_no_match)
        self.function = _checked(function, self)

    def apply(self, draft: Draft) -> Verdict:
        result = self.mapped(draft.read(PAYLOAD)[1][0])
        if result is DELETE:
            return DELETED
        draft.write(PAYLOAD, "bytes", [result])
        return MATCHED

    def mapped(self, payload: bytes) -> bytes | Removal:
        result: object = call(self.function, payload)
        if not isinstance(result, bytes | bytearray | memoryview | Removal):
            raise Error(f"the function returned {result!r:.60}", hint="Return bytes, or tfredit.DELETE.")
        return result if isinstance(result, Removal) else bytes(result)

    def writes(self, name: str) -> bool:
        return name == PAYLOAD


class MapMessage(MapBytes):
    """Calls `function` with each record as a `message_class`. It returns such a message, or `tfredit.DELETE`."""

    verb = "map message"

    def __init__(self, message_class: Any, function: Callable[[Any], object], **options: Any) -> None:
        from tfredit.records.adapters.schemas import check_class

        check_class(message_class)
        super().__init__(function, **options)
        self.message_class = message_class

    def mapped(self, payload: bytes) -> bytes | Removal:
        name = self.message_class.DESCRIPTOR.full_name
        try:
            message = self.message_class.FromString(payload)
        except DecodeError:
            raise Error(f"this record is not a {name}: it is damaged, or of another type") from None
        before, was_whole = message.SerializePartialToString(deterministic=True), message.IsInitialized()
        result: Any = call(self.function, message)
        if result is DELETE:
            return Removal.DELETE
        if not isinstance(result, self.message_class):
            raise Error(f"the function returned {result!r:.60}", hint=f"Return the {name}, or tfredit.DELETE.")
        if was_whole and not result.IsInitialized():
            raise Error(f"the function returned a {name} without its required {result.FindInitializationErrors()[0]}")
        after: bytes = result.SerializePartialToString(deterministic=True)
        return payload if after == before else after


def _checked(function: Callable[[Any], object], operation: Operation) -> Callable[[Any], object]:
    if not callable(function):
        raise Error(f"{type(operation).__name__} needs a function, not {function!r:.60}")
    return function


def _replace_content(record: Record, content: Mapping[str, object]) -> None:
    for name in [name for name in record if name not in content]:
        del record[name]
    for name, value in content.items():
        if value is not record.get(name, record):
            record[name] = value
