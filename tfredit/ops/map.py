"""Editing with a Python function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Unpack

from tfredit.errors import Error
from tfredit.kernel.types import DELETE
from tfredit.ops.interfaces import Concludes, Findings
from tfredit.ops.operation import DELETED, MATCHED, Operation, Verdict
from tfredit.ops.options import Options
from tfredit.ops.set import check_new_names
from tfredit.ops.where import call
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.record import Record, serialised


class Map(Operation, Concludes):
    """Calls `function` with each Record. It returns that record, another (a dict will do), or `tfredit.DELETE`."""

    verb = "map"
    calls_function = True

    def __init__(self, function: Callable[[Any], object], **options: Unpack[Options]) -> None:
        super().__init__(**options)
        if not callable(function):
            raise Error(f"{type(self).__name__} needs a function, not {function!r:.60}")
        self.function = function

    def apply(self, draft: Draft) -> Verdict:
        kinds = {**self.common_kinds, **self.types} if self.types else self.common_kinds
        record = Record._of(draft, kinds, self.descriptions)
        result = call(self.function, record)
        if result is record:
            return MATCHED
        if isinstance(result, Mapping) and not isinstance(result, Record):
            _replace_content(record, result)
            return MATCHED
        return self.adopt(draft, result)

    def adopt(self, draft: Draft, result: object) -> Verdict:
        """Make the record what the function returned."""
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


def _replace_content(record: Record, content: Mapping[str, object]) -> None:
    for name in [name for name in record if name not in content]:
        del record[name]
    for name, value in content.items():
        if value is not record.get(name, record):
            record[name] = value
