"""The OLD=NEW pairs of a `relabel`, as they are typed and as one feature stores them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

from tfredit.expr.constants import is_number, spelled_number
from tfredit.ops.operation import as_pairs
from tfredit.ops.syntax import parse_scalar, split_edits
from tfredit.records.descriptions import Description
from tfredit.records.names import plain_name
from tfredit.records.python.values import plain
from tfredit.records.spelling import fold
from tfredit.records.values import ConversionError, Kind, Value, Word, check_whole_part, fit, how_to_round
from tfredit.tables.options import TableOptions

if TYPE_CHECKING:
    from tfredit.documents.mappings import Header

MAX_TYPED_PAIRS = 30
_TEXT = (Word, str, bytes)


class ValueMap:
    """For the feature `name`, whose `source` values become `target` ones. Both dicts go by `key_of` an old value."""

    def __init__(
        self,
        pairs: Sequence[tuple[Any, Any]],
        name: str,
        description: Description,
        source: Kind,
        target: Kind,
        may_round: bool = False,
    ) -> None:
        self._name, self._description = name, description
        self.table: dict[object, Value] = {}
        for old, new in pairs:
            key, new = key_of(fit(self._as_id(old, source), source)), self._as_id(new, target)
            try:
                if target == "float" and not may_round and isinstance(number := spelled_number(new), float):
                    check_whole_part(number, how_to_round(name))
                value = fit(new, target)
            except ConversionError as error:
                error.hint = error.hint or f"To change the type, add --type {name}=TYPE."
                raise
            if key_of(self.table.setdefault(key, value)) != key_of(value):
                raise ConversionError(f"the map gives {old!r} two new values", hint="Keep one of them.")
        self.watched: dict[object, list[int]] = {}  # where each is among the `watched_pairs`
        for at, (old, _) in enumerate(watched_pairs(pairs)):
            self.watched.setdefault(key_of(fit(self._as_id(old, source), source)), []).append(at)

    def _as_id(self, value: Any, kind: Kind) -> Any:
        """The name of a class stands for its id, and a bare number is an id even if a class is called so."""
        is_id = not isinstance(value, _TEXT) or (isinstance(value, Word) and is_number(value.text))
        if is_id or kind == "bytes" or not self._description.value_names:
            return value
        return self._description.number_of(cast(bytes, fit(value, "bytes")).decode(errors="replace"), self._name)


def key_of(value: Value) -> object:
    return value if value == value else "nan"


def watched_pairs(pairs: Sequence[tuple[Any, Any]]) -> Sequence[tuple[Any, Any]]:
    """A short map was probably typed, so a key that nothing matches may be a typo."""
    return pairs if len(pairs) <= MAX_TYPED_PAIRS else []


def given_pairs(map: object, encoding: str | None, example: str) -> tuple[list[tuple[Any, Any]], Header | None]:
    """From a mapping, a list or a file. Also the file's header, if the records may yet show that it is a pair."""
    if isinstance(map, str | os.PathLike):
        from tfredit.documents.mappings import read_mapping

        map = read_mapping(map, TableOptions(encoding))
    pairs = [] if map is None else as_pairs(map, example)
    return [(plain(old), plain(new)) for old, new in pairs], getattr(map, "header", None)


def parse_pairs(words: Iterable[str]) -> list[tuple[object, object]]:
    return [(parse_scalar(plain_name(old)), parse_scalar(new)) for old, new in split_edits(words)]


def sought_texts(pairs: Iterable[tuple[object, object]]) -> list[bytes]:
    """The keys of a map that are text. A pair such as Cat=cat knows of both spellings, and is content with either."""
    texts: list[Any] = []
    for old, new in pairs:
        if isinstance(old, _TEXT):
            texts.append(fit(old, "bytes"))
            if isinstance(new, _TEXT) and fold(other := cast(bytes, fit(new, "bytes"))) == fold(texts[-1]):
                texts.append(other)
    return texts
