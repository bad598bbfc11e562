"""The old and the new value of a feature, as text that never looks the same."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tfredit.changes.packed import Described, unpacked
from tfredit.changes.tolerance import Tolerance
from tfredit.errors import plural
from tfredit.records.content import as_text
from tfredit.records.descriptions import Description, size_of, spell_array
from tfredit.records.display import MAX_STEPS, MAX_TEXT, MAX_VALUES, show_entry, show_value
from tfredit.records.messages import FeatureList, Message, float_bits, kind_of, steps_of, values_of

ABSENT = "(absent)"

_MAX_POSITIONS = 6
_PLAIN_NAN = 0x7FC00000


class _Row(NamedTuple):
    place: Sequence[int]
    old: str
    new: str


def show_change(
    old: Message | None, new: Message | None, described: Described, tolerance: Tolerance | None
) -> tuple[str, str]:
    """Two Features or FeatureLists. Of a long list, array or text, only the parts that differ are shown."""
    before, after = _show_whole(old, described[0]), _show_whole(new, described[1])
    if old is None or new is None:
        return before, after
    values = _only_value(old), _only_value(new)
    shape = _shared_shape(old, new, described)
    if parts := _show_elements(*values, described, tolerance) or _show_words(*values):
        before, after = parts
    elif shape or before == after or (_is_abridged(old) and _is_abridged(new)):
        before, after = _show_positions(old, new, described, tolerance)
    if _look_alike(before, after):
        before, after = (text.encode("ascii", "backslashreplace").decode() for text in (before, after))
    if before == after:
        return f"{before} {_fingerprint(old)}", f"{after} {_fingerprint(new)}"
    return before, after


def _show_whole(entry: Message | None, description: Description | None) -> str:
    return ABSENT if entry is None else show_entry(entry, True, description)


def _only_value(entry: Message) -> bytes | None:
    values: Sequence[bytes] = () if type(entry) is FeatureList else entry.bytes_list.value
    return values[0] if len(values) == 1 else None


def _is_abridged(entry: Message) -> bool:
    steps = steps_of(entry)
    return len(steps) > MAX_STEPS or any(len(values_of(step)) > MAX_VALUES for step in steps)


def _show_words(old: bytes | None, new: bytes | None) -> tuple[str, str] | None:
    before, after = as_text(old or b""), as_text(new or b"")
    if not (before and after and max(len(before), len(after)) > MAX_TEXT):
        return None
    from tfredit.changes.words import show_changed_words

    return show_changed_words(before, after)


def _show_elements(
    old: bytes | None, new: bytes | None, described: Described, tolerance: Tolerance | None
) -> tuple[str, str] | None:
    before, after = unpacked(old, described[0]), unpacked(new, described[1])
    if not (before and after and before.spelling == after.spelling and before.array.ndim):
        return None
    allowed = (tolerance.absolute, tolerance.relative) if tolerance else (0, 0)
    places = before.differs_from(after, *allowed).nonzero()[0]
    rows = [
        _Row(_unravel(place, before.array.shape), _show_element(before.array, place), _show_element(after.array, place))
        for place in places[:_MAX_POSITIONS].tolist()
    ]
    return _joined(rows, len(places), (before.spelling, after.spelling)) if rows else None


def _show_element(array: Any, place: int) -> str:
    element = array.flat[place]
    return show_value(element, True) if isinstance(element, bytes) else str(element).lower()


class _Cells:
    """The values of a Feature. Floats are held as their bits, which tell one NaN from another."""

    def __init__(self, feature: Message, description: Description | None) -> None:
        self.kind, self.values, self._description = kind_of(feature), values_of(feature), description
        self.exact: Sequence[Any] = memoryview(float_bits(feature)).cast("I") if self.kind == "float" else self.values

    def show(self, position: int) -> str:
        if position >= len(self.values):
            return ABSENT
        value, exact = self.values[position], self.exact[position]
        is_odd_nan = value != value and exact != _PLAIN_NAN
        return f"nan({exact:#x})" if is_odd_nan else show_value(value, True, self._description)

    def positions_unlike(self, other: _Cells, tolerance: Tolerance | None) -> Iterator[int]:
        shared = min(len(self.values), len(other.values)) if self.kind == other.kind else 0
        tolerance = tolerance if self.kind == "float" else None
        for at in range(shared):
            if self.exact[at] != other.exact[at] and not (
                tolerance and tolerance.admits(self.values[at], other.values[at])
            ):
                yield at
        yield from range(shared, max(len(self.values), len(other.values)))


def _show_positions(old: Message, new: Message, described: Described, tolerance: Tolerance | None) -> tuple[str, str]:
    rows: list[_Row] = []
    count, is_list = 0, type(old) is FeatureList
    before, after = steps_of(old), steps_of(new)
    shape = _shared_shape(old, new, described)
    for step in range(max(len(before), len(after))):
        place = [step] if is_list else []
        pair = [steps[step] if step < len(steps) else None for steps in (before, after)]
        if pair[0] is None or pair[1] is None or (is_list and kind_of(pair[0]) != kind_of(pair[1])):
            count += 1
            rows += [_Row(place, *map(_show_whole, pair, described))] if count <= _MAX_POSITIONS else []
            continue
        old_cells, new_cells = map(_Cells, pair, described)
        if not is_list and len(old_cells.values) == len(new_cells.values) == 1:
            return old_cells.show(0), new_cells.show(0)
        for at in old_cells.positions_unlike(new_cells, tolerance):
            count += 1
            if count <= _MAX_POSITIONS:
                rows.append(
                    _Row(_unravel(at, shape) if shape else [*place, at], old_cells.show(at), new_cells.show(at))
                )
    return _joined(rows, count, map(_size, (old, new), described))


def _joined(rows: Sequence[_Row], count: int, sizes: Iterable[str]) -> tuple[str, str]:
    more = f", and {count - len(rows):,} more" if count > len(rows) else ""
    places = ["".join(f"[{index}]" for index in row.place) for row in rows]
    before, after = (
        f"{', '.join(f'{place}={row[side]}' for place, row in zip(places, rows, strict=True))}{more} (of {size})"
        for side, size in enumerate(sizes, 1)
    )
    return before, after


def _shared_shape(old: Message, new: Message, described: Described) -> tuple[int, ...] | None:
    shapes = set(map(_shape_of, (old, new), described))
    return shapes.pop() if len(shapes) == 1 else None


def _shape_of(entry: Message, description: Description | None) -> tuple[int, ...] | None:
    """That of an array which is stored as a list."""
    if not description or description.is_packed or description.sequences or type(entry) is FeatureList:
        return None
    shape, values = description.shape or (), len(values_of(entry))
    sizes = tuple(size or values // (size_of(tuple(filter(None, shape))) or 1) for size in shape)
    return sizes if sizes and description.form == "array" and size_of(sizes) == values else None


def _unravel(position: int, shape: Sequence[int]) -> list[int]:
    indexes: list[int] = []
    for size in reversed(shape):
        position, index = divmod(position, size)
        indexes.insert(0, index)
    return indexes


def _size(entry: Message, description: Description | None) -> str:
    if description and (shape := _shape_of(entry, description)):
        return spell_array(description.dtype, shape)
    return plural(len(entry.feature), "step") if type(entry) is FeatureList else plural(len(values_of(entry)), "value")


def _look_alike(old: str, new: str) -> bool:
    if old.isascii() and new.isascii():
        return False
    import unicodedata

    return unicodedata.normalize("NFKC", old) == unicodedata.normalize("NFKC", new)


def _fingerprint(entry: Message) -> str:
    import hashlib

    return f"#{hashlib.sha256(entry.SerializeToString()).hexdigest()}"
