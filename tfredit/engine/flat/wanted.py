"""The features that `columns` names."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence

from tfredit.errors import Error, did_you_mean
from tfredit.records.names import Names, split_names

_LONGEST_HINT = 2000


class Wanted:
    """Without `columns`, every feature. It remembers the names that it is asked about, for a hint."""

    def __init__(self, columns: str | Sequence[str] | None) -> None:
        self.is_all = columns is None
        given = "*" if columns is None else columns
        self._patterns = Names(split_names(given) if isinstance(given, str) else given).patterns
        if not self._patterns:
            raise Error("no column is named", hint="Name some, or leave out the option to export all.")
        self.texts = [pattern.text for pattern in self._patterns]
        self._ranks: dict[str, int | None] = {}

    def __contains__(self, name: str) -> bool:
        return self.is_all or self.rank(name) is not None

    def rank(self, name: str) -> int | None:
        """Which of the columns is the first to match `name`."""
        if name not in self._ranks:
            matching = (at for at, pattern in enumerate(self._patterns) if pattern.match(name) is not None)
            self._ranks[name] = next(matching, None)
        return self._ranks[name]

    def missing(self, found: Iterable[str]) -> list[str]:
        """The columns that match none of these names."""
        patterns, names = () if self.is_all else self._patterns, set(found)
        unnamed = (each for each in patterns if each.text not in names)
        return [each.text for each in unnamed if all(each.match(name) is None for name in names)]

    def check_found(self, found: Iterable[str]) -> None:
        found = set(found)
        for text in self.missing(found):
            known = sorted(found.union(self._ranks) - {text})
            raise Error(
                f"--columns names {text!r}, which none of the records has",
                hint=did_you_mean(text, known) or f"The features are {', '.join(map(repr, known)):.400}.",
            )


def columns_option(names: Iterable[str]) -> str:
    """The option that picks exactly `names`, as it is typed in a shell."""
    listed = ",".join(f"{{{name}}}" if re.search(r"[,*]|^[-{]", name) else name for name in names)
    return f"--columns {shlex.quote(listed)}" if len(listed) <= _LONGEST_HINT else "--columns NAME,PREFIX*"
