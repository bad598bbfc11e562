"""What an edit makes of a label map that would be copied to the output folder."""

from __future__ import annotations

import re
from collections.abc import Collection

from tfredit.engine.plan import Plan
from tfredit.engine.tally import Tally
from tfredit.errors import Error
from tfredit.ops.boxes.operation import BoxOperation
from tfredit.ops.operation import Operation
from tfredit.ops.relabel import Relabel
from tfredit.ops.set import Set
from tfredit.records.values import encode_text
from tfredit.storage.store import Shard

_CLASS_FEATURE = re.compile(r"(.*/)?(class/text|class|label)")


def label_map_after(plan: Plan, tally: Tally, file: Shard) -> bytes | None:
    """The file's new content: empty if it stays as it is, and None if it may be untrue and no new map is known."""
    changed = {
        old for _, old, _, new, _ in tally.schema_changes if old and old == new and _CLASS_FEATURE.fullmatch(old)
    }
    if not changed and not any(isinstance(operation, BoxOperation) for operation in plan.operations):
        return b""
    from tfredit.documents.label_map import read_label_map

    try:
        label_map = original = read_label_map(file.path)
    except Error:  # Other messages are saved as .pbtxt too.
        return b""
    for number, operation in enumerate(plan.operations):
        if isinstance(operation, BoxOperation):
            after = operation.map_after(label_map, [note for step, note in tally.notes if step == number], changed)
            if after is None:
                return None
            label_map = after
        elif tally.by_operation[number, "changed"] and not plan.where and _changes_whole_classes(operation, changed):
            return None
    return b"" if label_map.classes == original.classes else encode_text(label_map.to_text())


def _changes_whole_classes(operation: Operation, changed: Collection[str]) -> bool:
    """With a condition, it corrects single records, and the ids keep their meaning."""
    is_by_rule = operation.calls_function or isinstance(operation, Set | Relabel)
    return is_by_rule and not operation.where and any(map(operation.writes, changed))
