"""How one record differs from another, as text to read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tfredit.changes.features import Keep, changes_between
from tfredit.changes.tolerance import Tolerance
from tfredit.errors import plural
from tfredit.kernel.types import LISTS
from tfredit.records.display import MAX_STEPS, MAX_VALUES, show_entry, show_value
from tfredit.records.forms import examine
from tfredit.records.messages import FeatureList, Message, float_bits, kind_of, steps_of, values_of
from tfredit.records.normal_form import digest, is_opaque, normal_form

_MAX_POSITIONS = 6
_PLAIN_NAN = 0x7FC00000


def show_changes(
    old: bytes | None, new: bytes | None, keep: Keep = lambda name: True, tolerance: Tolerance | None = None
) -> dict[str, tuple[str, str]]:
    """The old and the new value of each feature that differs between two payloads, of which one may be missing."""
    before, after = (b"" if payload is None else normal_form(payload, keep) for payload in (old, new))
    if is_opaque(before) or is_opaque(after):
        return {"(record)": _show_payloads(old, new)}
    changes = changes_between(before, after, tolerance)
    if changes == [] and old is not None and new is not None:
        return {"(wire form)": (_show_wire_form(old), _show_wire_form(new))}
    shown: dict[str, tuple[str, str]] = {}
    for change in sorted(changes or (), key=lambda change: change[:2]):
        name = f"{change.name} (steps)" if change.section == LISTS and change.name in shown else change.name
        shown[name] = _show_entries(*change.entries(), tolerance)
    return shown


def _show_payloads(old: bytes | None, new: bytes | None) -> tuple[str, str]:
    before, after = ("(absent)" if each is None else show_value(each, digest=True) for each in (old, new))
    if old and new and before == after:
        return f"{before} #{digest(old).hex()}", f"{after} #{digest(new).hex()}"
    return before, after


def _show_wire_form(payload: bytes) -> str:
    form = examine(payload)
    reasons = [*(f"{name}: {reason}" for name, reason in form.disputed.items()), form.rejection or "usual"]
    return f"<{reasons[0]}, #{digest(payload).hex()[:16]}>"


def _show_entries(old: Message | None, new: Message | None, tolerance: Tolerance | None) -> tuple[str, str]:
    """The two values as text that never looks the same. Of a long list, that is the positions that differ."""
    before, after = _show_whole(old), _show_whole(new)
    if old is None or new is None:
        return before, after
    if before == after or (_is_abridged(old) and _is_abridged(new)):
        before, after = _show_positions(old, new, tolerance)
    if _look_alike(before, after):
        before, after = (text.encode("ascii", "backslashreplace").decode() for text in (before, after))
    if before == after:
        return f"{before} {_fingerprint(old)}", f"{after} {_fingerprint(new)}"
    return before, after


def _show_whole(entry: Message | None) -> str:
    return "(absent)" if entry is None else show_entry(entry, digest=True)


def _is_abridged(entry: Message) -> bool:
    steps = steps_of(entry)
    return len(steps) > MAX_STEPS or any(len(values_of(step)) > MAX_VALUES for step in steps)


class _Cells:
    """The values of a Feature. Floats are held as their bits, which tell one NaN from another."""

    def __init__(self, feature: Message) -> None:
        self.kind, self.values = kind_of(feature), values_of(feature)
        self.exact: Sequence[Any] = memoryview(float_bits(feature)).cast("I") if self.kind == "float" else self.values

    def show(self, position: int) -> str:
        if position >= len(self.values):
            return "(absent)"
        value, exact = self.values[position], self.exact[position]
        return f"nan({exact:#x})" if value != value and exact != _PLAIN_NAN else show_value(value, digest=True)

    def positions_unlike(self, other: _Cells, tolerance: Tolerance | None) -> Iterator[int]:
        shared = min(len(self.values), len(other.values)) if self.kind == other.kind else 0
        tolerance = tolerance if self.kind == "float" else None
        for at in range(shared):
            if self.exact[at] != other.exact[at] and not (
                tolerance and tolerance.admits(self.values[at], other.values[at])
            ):
                yield at
        yield from range(shared, max(len(self.values), len(other.values)))


def _show_positions(old: Message, new: Message, tolerance: Tolerance | None) -> tuple[str, str]:
    rows: list[tuple[str, str, str]] = []  # (position, old, new)
    count, is_list = 0, type(old) is FeatureList
    before, after = steps_of(old), steps_of(new)
    for step in range(max(len(before), len(after))):
        place = f"[{step}]" if is_list else ""
        pair = [steps[step] if step < len(steps) else None for steps in (before, after)]
        if pair[0] is None or pair[1] is None or (is_list and kind_of(pair[0]) != kind_of(pair[1])):
            count += 1
            rows += [(place, _show_whole(pair[0]), _show_whole(pair[1]))] if count <= _MAX_POSITIONS else []
            continue
        old_cells, new_cells = _Cells(pair[0]), _Cells(pair[1])
        if not is_list and len(old_cells.values) == len(new_cells.values) == 1:
            return old_cells.show(0), new_cells.show(0)
        for at in old_cells.positions_unlike(new_cells, tolerance):
            count += 1
            rows += [(f"{place}[{at}]", old_cells.show(at), new_cells.show(at))] if count <= _MAX_POSITIONS else []
    more = f", and {count - len(rows):,} more" if count > len(rows) else ""
    return (
        f"{', '.join(f'{place}={value}' for place, value, _ in rows)}{more} ({_size(old)})",
        f"{', '.join(f'{place}={value}' for place, _, value in rows)}{more} ({_size(new)})",
    )


def _size(entry: Message) -> str:
    is_list = type(entry) is FeatureList
    return f"of {plural(len(entry.feature), 'step') if is_list else plural(len(values_of(entry)), 'value')}"


def _look_alike(old: str, new: str) -> bool:
    if old.isascii() and new.isascii():
        return False
    import unicodedata

    return unicodedata.normalize("NFKC", old) == unicodedata.normalize("NFKC", new)


def _fingerprint(entry: Message) -> str:
    import hashlib

    return f"#{hashlib.sha256(entry.SerializeToString()).hexdigest()}"
