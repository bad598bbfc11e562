"""The errors that tfredit raises, and the helpers that word them."""

from __future__ import annotations

import errno
import importlib
import operator
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, Self, SupportsIndex


class Error(Exception):
    """Anything that stops tfredit: the cause, the next step (`hint`), and the place where there is one.

    `record` counts from 0 within `path`. `offset` counts bytes, after decompression.
    """

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        path: str | None = None,
        record: int | None = None,
        offset: int | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.path = path
        self.record = record
        self.offset = offset

    def at(self, path: str | None = None, record: int | None = None, offset: int | None = None) -> Self:
        """Add the parts of the place that a lower layer did not know."""
        if self.path is None or self.path == path:
            self.path = path
            self.record = record if self.record is None else self.record
            self.offset = offset if self.offset is None else self.offset
        return self

    def prefixed(self, subject: str) -> Self:
        """Put in front of the cause what it concerns, or what could not be done."""
        self.message = f"{subject}: {self.message}"
        return self

    def __str__(self) -> str:
        place = describe_place(self.path, self.record, self.offset)
        cause = f"{place}: {self.message}" if place else self.message
        return f"{cause}\n{self.hint}" if self.hint else cause


class DamageError(Error):
    """Bytes that are not the intact frames of a TFRecord file."""


class NotCommitted(Error):
    """An edit that ran to its end and got a negative answer: no match, `expect` unmet, or nothing left."""

    report: Any = None  # what the call would have returned


def describe_place(path: str | None, record: int | None = None, offset: int | None = None) -> str:
    parts = [
        "standard input" if path == "-" else path,
        None if record is None else f"record {record}",
        None if offset is None else f"offset {offset}",
    ]
    return ", ".join(part for part in parts if part)


def did_you_mean(word: str, known: Iterable[str], closeness: float = 0.6) -> str | None:
    """A hint with the names in `known` that `word` may be a misspelling of."""
    import difflib

    names = sorted(set(known))
    folded = word.casefold()
    similar = [name for name in names if folded in (name.casefold(), *name.casefold().split("/"))]
    similar += [name for name in difflib.get_close_matches(word, names, cutoff=closeness) if name not in similar]
    return f"Did you mean {' or '.join(map(repr, similar[:3]))}?" if similar else None


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_at_least(least: int, name: str, value: object) -> None:
    if not isinstance(value, SupportsIndex) or operator.index(value) < least:
        raise Error(f"{name} must be {least} or more, not {value!r}")


_FREE_SPACE = "Free some space, or write to another disk with -o."
_NEXT_STEPS = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EFBIG: "Raise the limit on file size, or write to another disk with -o.",
    errno.EACCES: "Check the permissions of the file and its folder.",
    errno.EROFS: "Write to another disk with -o.",
    errno.ENOENT: "Check the path.",
}


@contextmanager
def os_errors(action: str, path: str) -> Iterator[None]:
    """Turn an OSError into an Error that says what could not be done (`action`: "read", "write") and where."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or str(error)
        path = "standard output" if (action, path) == ("write", "-") else path
        raise Error(f"cannot {action}: {cause}", hint=_NEXT_STEPS.get(error.errno or 0), path=path) from error


@contextmanager
def located(place: str, path: str | None = None) -> Iterator[None]:
    """Say where an Error arose, in the caller's terms: a row, an object, a feature."""
    try:
        yield
    except Error as error:
        error.prefixed(place)
        if path:
            error.at(path)
        raise


class Fallback(Exception):
    """Many records at once cannot be trusted to give the same result here, so they are done one by one."""


def require(condition: object) -> None:
    if not condition:
        raise Fallback


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an optional extra installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError):
            raise Error(f"this needs the {extra} extra: run `pip install 'tfredit[{extra}]'`") from error
        # pyarrow does not declare the NumPy that it needs, so pip pairs it with that of an older TensorFlow.
        is_too_new = "pyarrow requires NumPy" in str(error)
        hint = "To keep this NumPy, run `pip install 'pyarrow<26'`." if is_too_new else "Install it again."
        raise Error(f"{module} is installed, but cannot be imported: {error}", hint=hint) from error
