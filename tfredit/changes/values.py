"""What an edit wrote into features: more than the counts of a pass hold, and gathered only for those who need it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

from tfredit.kernel.types import CONTEXT, DELETE, Outcome, Projection
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.images import image_format, image_size
from tfredit.records.messages import Feature, Message, kind_of, values_of

# The lengths of a record's features, by name.
Profile: TypeAlias = frozenset[tuple[str, int]]


class Interest(NamedTuple):
    """`sequences` are the prefixes of features whose lengths go together."""

    sequences: tuple[str, ...] = ()
    image_sizes: bool = False


class Written:
    """The new values of one feature."""

    def __init__(self) -> None:
        self.records = 0
        self.lengths: set[int] = set()
        self.integers: set[int] = set()  # the lowest and the highest
        self.byte_sizes: set[int] = set()  # likewise
        self.image_sizes: set[tuple[int, int]] = set()
        self.has_other_bytes = False  # than images
        self.is_resized = False  # whether a record has more or fewer values than before

    def add(self, feature: Message, records: int, interest: Interest) -> int:
        """Returns the number of values."""
        values = values_of(feature)
        self.add_all(kind_of(feature), values, [len(values)], records, interest)
        return len(values)

    def add_all(
        self, kind: str | None, values: list[Any], lengths: list[int], records: int, interest: Interest
    ) -> None:
        self.records += records
        self.lengths.update(lengths)
        if values and kind == "int64":
            self.integers = _extremes([*self.integers, *values])
        elif values and kind == "bytes":
            self.byte_sizes = _extremes([*self.byte_sizes, *map(len, values)])
            self.has_other_bytes = self.has_other_bytes or not all(map(image_format, values))
            if interest.image_sizes and not self.has_other_bytes:
                self.image_sizes.update(filter(None, map(image_size, values)))

    def __iadd__(self, other: Written) -> Self:
        self.records += other.records
        self.lengths |= other.lengths
        self.integers = _extremes([*self.integers, *other.integers])
        self.byte_sizes = _extremes([*self.byte_sizes, *other.byte_sizes])
        self.image_sizes |= other.image_sizes
        self.has_other_bytes |= other.has_other_bytes
        self.is_resized |= other.is_resized
        return self


def _extremes(numbers: list[int]) -> set[int]:
    return {min(numbers), max(numbers)} if numbers else set()


class ValueChanges:
    """Those of shards merge by addition."""

    def __init__(self, interest: Interest) -> None:
        self.interest = interest
        self.written: dict[str, Written] = {}
        # How often a value vanished under one name and appeared under another, which is how a function renames.
        self.moves: Counter[tuple[str, str]] = Counter()
        # Of the records in which a member of a sequence is new or has another length.
        self.profiles: set[Profile] = set()

    def __iadd__(self, other: ValueChanges) -> Self:
        for name, written in other.written.items():
            self.of(name).__iadd__(written)
        self.moves.update(other.moves)
        self.profiles |= other.profiles
        return self

    def of(self, name: str) -> Written:
        return self.written.get(name) or self.written.setdefault(name, Written())

    def observe(
        self,
        projection: Projection,
        outcomes: Sequence[Outcome],
        records: range,
        new_payload: Callable[[int, Outcome], bytes | None],
    ) -> None:
        """Look once at each group among `records`, and at single records only where a sequence may be out of step."""
        groups, doubtful = projection.group_of[records.start : records.stop], set()
        for group, weight in Counter(groups).items():
            outcome = outcomes[group] if group >= 0 else None
            if outcome is not None and outcome is not DELETE:
                resized = self._observe_group(projection.payloads[group], outcome, weight)
                if any(name.startswith(self.interest.sequences) for name in resized):
                    doubtful.add(group)
        for record, group in zip(records, groups, strict=True) if doubtful else ():
            if group in doubtful:
                self.profiles.add(self._profile(open_draft(new_payload(record, outcomes[group]) or b"")))

    def _observe_group(self, payload: bytes, outcome: Outcome, records: int) -> list[str]:
        """Returns the names that are new or have another length."""
        if isinstance(outcome, bytes):
            old, new = open_draft(payload).features, open_draft(outcome).features
            dropped = [name for name in old if name not in new]
            writes = [(name, name, new[name]) for name in new if name not in old or not _same(old[name], new[name])]
        else:
            splices = [each for each in outcome if each[0] == CONTEXT]  # type: ignore[union-attr]
            writes = [
                (before or after, after, Feature.FromString(value))
                for _, before, after, value in splices
                if after is not None and value is not None
            ]
            if not writes:
                return []
            old = Draft(payload).features
            dropped = [before for _, before, after, _ in splices if after is None]
        gone_by_value: dict[bytes, list[str]] = {}
        for gone in dropped if any(source not in old for source, _, _ in writes) else ():
            gone_by_value.setdefault(old[gone].SerializeToString(), []).append(gone)
        resized = []
        for source, name, feature in writes:
            written = self.of(name)
            length = written.add(feature, records, self.interest)
            if source not in old:
                resized.append(name)
                for gone in gone_by_value.get(feature.SerializeToString(), ()) if gone_by_value else ():
                    self.moves[gone, name] += records
            elif length != _length(old[source]):
                resized.append(name)
                written.is_resized = True
        return resized

    def _profile(self, draft: Draft) -> Profile:
        names = (name for name in draft.features if name.startswith(self.interest.sequences))
        return frozenset((name, _length(draft.features[name])) for name in names)


def _length(feature: Message) -> int:
    field = feature.WhichOneof("kind")
    return len(getattr(feature, field).value) if field else 0


def _same(left: Message, right: Message) -> bool:
    return bool(left.SerializeToString() == right.SerializeToString())
