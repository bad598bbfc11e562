"""What an import is asked for, and what it finds on the way."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tfredit.errors import Error, did_you_mean
from tfredit.records.values import Kind


class Request(NamedTuple):
    """The options that only some sources take, named as on the command line."""

    columns: Mapping[str, str]  # by feature
    type: Mapping[str, Kind]
    embed: Mapping[str, str]
    root: str | None
    group_by: str | None
    boxes: bool
    label_map: str | None
    skip_bad: bool
    names: Sequence[str] | None
    encoding: str | None
    delimiter: str | None
    sheet: str | int | None
    all_rows: bool

    def allow_only(self, source: str, *allowed: str) -> None:
        for name, value in self._asdict().items():
            if value and name not in allowed:
                raise Error(f"--{name.replace('_', '-')} does not apply to {source}", hint="Leave it out.")

    def check_types(self, features: Collection[str]) -> None:
        for name in self.type:
            if name not in features:
                hint = did_you_mean(name, features) or f"The features are {', '.join(map(repr, features)):.400}."
                raise Error(f"--type names {name!r}, which is not imported", hint=hint)


class Findings:
    def __init__(self, skip_bad: bool) -> None:
        self._skip_bad = skip_bad
        self.types: dict[str, str] = {}
        self.classes: dict[str, int] = {}
        self.skipped: list[str] = []
        self.warnings: list[str] = []
        self.dtypes: dict[str, str] = {}

    def reject(self, error: Error) -> None:
        """Leave out a record, or stop the import."""
        if not self._skip_bad:
            error.hint = f"{error.hint} To leave out such records, add --skip-bad."
            raise error from None
        self.skipped.append(error.message)


class Incoming(NamedTuple):
    """The records of a source, and their number where that is known beforehand."""

    payloads: Iterator[bytes]
    total: int | None = None
