"""How one record differs from another, as `diff` and a dry run tell it."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from tfredit.changes.display import ABSENT, show_change
from tfredit.changes.features import Keep, changes_between
from tfredit.changes.sequences import SequenceChange, sequence_changes
from tfredit.changes.tolerance import Tolerance
from tfredit.kernel.types import LISTS
from tfredit.records.descriptions import Descriptions
from tfredit.records.display import show_value
from tfredit.records.forms import PAYLOAD, examine, open_draft
from tfredit.records.normal_form import digest, is_opaque, normal_form


class Comparison(NamedTuple):
    """Of the features to `keep`, between records that have the `old` and the `new` descriptions."""

    old: Descriptions
    new: Descriptions
    keep: Keep = lambda name: True
    tolerance: Tolerance | None = None

    def show(self, old: bytes | None, new: bytes | None) -> tuple[dict[str, tuple[str, str]], list[SequenceChange]]:
        """Each feature that differs between two payloads, with its values as text; and the same by object or step."""
        before, after = (b"" if payload is None else normal_form(payload, self.keep) for payload in (old, new))
        if is_opaque(before) or is_opaque(after):
            are_opaque = all(is_opaque(form) or each is None for form, each in ((before, old), (after, new)))
            return (are_opaque and _show_outlines(old, new)) or {PAYLOAD: _show_payloads(old, new)}, []
        changes = changes_between(before, after, self.tolerance)
        shown: dict[str, tuple[str, str]] = {}
        for change in sorted(changes or (), key=lambda change: change[:2]):
            name = f"{change.name} (steps)" if change.section == LISTS and change.name in shown else change.name
            described = self.old.get(change.name), self.new.get(change.name)
            shown[name] = show_change(*change.entries(), described, self.tolerance)
        if old is None or new is None or changes is None:
            return shown, []
        if not changes:
            return {"(wire form)": (_show_wire_form(old), _show_wire_form(new))}, []
        names = Counter(change.name for change in changes)
        drafts, changed = (open_draft(old), open_draft(new)), [name for name in names if names[name] == 1]
        return shown, list(sequence_changes(drafts, (self.old, self.new), changed, self.keep, self.tolerance))


def _show_outlines(old: bytes | None, new: bytes | None) -> dict[str, tuple[str, str]]:
    """By the numbers of their fields, where those tell them apart."""
    from tfredit.records.adapters.outline import outline

    before, after = ((None, {}) if each is None else outline(each) for each in (old, new))
    return Comparison(before[1], after[1]).show(before[0], after[0])[0]


def _show_payloads(old: bytes | None, new: bytes | None) -> tuple[str, str]:
    before, after = (ABSENT if each is None else show_value(each, digest=True) for each in (old, new))
    if old and new and before == after:
        return f"{before} #{digest(old).hex()}", f"{after} #{digest(new).hex()}"
    return before, after


def _show_wire_form(payload: bytes) -> str:
    form = examine(payload)
    reasons = [*(f"{name}: {reason}" for name, reason in form.disputed.items()), form.rejection or "valid"]
    return f"<{reasons[0]}, #{digest(payload).hex()[:16]}>"
