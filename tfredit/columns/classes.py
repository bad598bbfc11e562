"""Telling records apart by the values of some features: a split's key, or a class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfredit.columns.batch import Batch
from tfredit.errors import Error, did_you_mean, plural
from tfredit.kernel.types import Projection
from tfredit.records.census import names_in
from tfredit.records.draft import Draft
from tfredit.records.forms import open_draft
from tfredit.records.normal_form import digest
from tfredit.records.values import Value, format_float

if TYPE_CHECKING:
    from tfredit.columns.lists import Array

MAX_CLASSES = 200_000


class ClassNumbers:
    """Numbers the values that records have in the features `names`, as they are met. Having none is a class too.

    A list counts as one value, so a one-hot label works.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.identities: dict[bytes, int] = {}  # the numbers, by a digest that no order or type changes
        self.shown: list[str] = []
        self.lacking: set[int] = set()  # the classes without a value in some feature
        self._by_payload: dict[bytes, int] = {}
        self._seen: set[str] = set()

    def project(self, batch: Batch, records: Sequence[int] | None = None) -> Projection:
        """The part of the work that can be done ahead, on any thread."""
        return batch.project(self.names.__contains__, records)

    def numbers(self, batch: Batch, projection: Projection) -> Array:
        """The class of each record that was projected. Batches come in order."""
        import numpy as np

        if not self._seen.issuperset(self.names):
            self._seen |= names_in(batch.census())
        payloads = list(map(digest, projection.payloads))
        if not all(map(self._by_payload.__contains__, payloads)):
            self._meet(batch, projection, payloads)
        groups = np.asarray(projection.group_of)
        numbers: Array = np.array([self._by_payload[each] for each in payloads], np.uint32)[groups[groups >= 0]]
        return numbers

    def check(self, records: int) -> list[str]:
        """After the pass: refuse a name that no record has, and return the warnings."""
        for name in self.names if records else ():
            if name not in self._seen:
                raise Error(f"no record has a feature {name!r}", hint=did_you_mean(name, self._seen))
        named = " and ".join(self.names)
        warnings = [f"the records without {named} count as a class of their own"] if self.lacking else []
        if len(self.shown) > max(20, records / 2):
            warnings.append(
                f"{named} is hardly a class: it has {plural(len(self.shown), 'value')} in {records:,} records"
            )
        return warnings

    def _meet(self, batch: Batch, projection: Projection, payloads: list[bytes]) -> None:
        if len(self._by_payload) > MAX_CLASSES:  # Records in an odd wire form are not cut down, so each is new.
            self._by_payload.clear()
        for group, payload in enumerate(payloads):
            if payload not in self._by_payload:
                try:
                    draft = (open_draft if group in projection.noncanonical else Draft)(projection.payloads[group])
                    self._by_payload[payload] = self._number(draft)
                except Error as error:
                    raise batch.chunk.locate(error, projection.firsts[group]) from None

    def _number(self, draft: Draft) -> int:
        values = [list(map(spell, values_in(draft, name))) for name in self.names]
        identity = digest(repr(values).encode())
        number = self.identities.setdefault(identity, len(self.identities))
        if number == MAX_CLASSES:
            hint = (
                "Name a feature whose values many records share. For a number, `tfredit set` and bucketize() make one."
            )
            raise Error(f"there are more than {MAX_CLASSES:,} classes, the limit", hint=hint)
        if number == len(self.shown):
            shown = (b",".join(each)[:40].decode(errors="replace") for each in values)
            self.shown.append(" and ".join(map("{}={}".format, self.names, shown)))
            self.lacking.update(() if all(values) else [number])
        return number


def values_in(draft: Draft, name: str) -> Sequence[Value]:
    if name in draft.disputed:
        raise Error(f"{name!r} is in doubt: {draft.disputed[name]}", hint="Delete the record.")
    return draft.read(name)[1]


def spell(value: Value) -> bytes:
    """Numbers as decimal text, so that an id stays in its split when it is retyped."""
    if isinstance(value, float):
        return b"%d" % value if value.is_integer() else format_float(value).encode()
    return value if isinstance(value, bytes) else b"%d" % value
