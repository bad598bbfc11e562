"""Edits as they are typed on a command line: `label=3`, `box=[0.1,0.2]`, `image=@new.jpg`."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable

from tfredit.errors import Error
from tfredit.kernel.types import MAX_RECORD_SIZE
from tfredit.records.values import Word
from tfredit.storage.files import blocks_of, require_file
from tfredit.storage.paths import starting_at

_EDIT = re.compile(r'((?:\{[^}]*\}|"[^"]*")?[^=]*)=(.*)', re.DOTALL)
_JOINED_EDIT = re.compile(r",[-\w/.*]+:?=")
_LIST_ITEM = re.compile(r'\s*("[^"]*"|[^,"\[\]]*?)\s*(?:,|\Z)', re.DOTALL)
_TEXT_WITH_AT = "For text that starts with @, use double quotes: 'name=\"@text\"'."


class Quoted(str):
    """Text that was typed in double quotes, and so is meant as text."""


def split_edit(word: str) -> tuple[str, str]:
    """The two sides of `left=right`."""
    found = _EDIT.fullmatch(word)
    if not found:
        raise Error(f"{word!r} is not an edit", hint="Write NAME=VALUE, with no spaces around the =.")
    left, right = found.groups()
    if not left or not right:
        quoted = "=".join(side or '""' for side in (left, right))
        raise Error(
            f"{word!r} has nothing {'after' if left else 'before'} the =",
            hint=f"Is a shell variable unset? The empty string is written '{quoted}'.",
        )
    if right.startswith("="):
        raise Error(f"{word!r} has two = signs", hint=f"Write {left}={right[1:]}; a condition goes after --where.")
    if not left.endswith(":") and right[0] not in '"[@{' and (joined := _JOINED_EDIT.search(right)):
        first = word[: len(word) - len(right) + joined.start()]
        raise Error(
            f"{word!r} looks like several edits",
            hint=f"Put spaces between them: {first} {right[joined.start() + 1 :]}. As one value, it needs double "
            "quotes; as one name, braces.",
        )
    return left, right


def split_edits(words: Iterable[str]) -> list[tuple[str, str]]:
    return [split_edit(word) for word in words]


def parse_scalar(text: str) -> Word | str:
    """Text in double quotes, or a Word."""
    return Quoted(text[1:-1]) if len(text) > 1 and text[0] == text[-1] == '"' else Word(text)


def parse_value(text: str, folder: str = "") -> object:
    """A scalar, the bytes of an `@file`, or a list of those."""
    if text.startswith("@"):
        return read_file(starting_at(folder, os.path.expanduser(text[1:])))
    if not text.startswith("["):
        return parse_scalar(text)
    inner, items, at = text[1:-1].strip(), [], 0
    while text.endswith("]") and at < len(inner) and (item := _LIST_ITEM.match(inner, at)) and item[1]:
        items.append(parse_value(item[1], folder))
        at = item.end()
    if not text.endswith("]") or at < len(inner):
        raise Error(
            f"{text!r} is not a list",
            hint=f"Write a list as [1,2], in quotes if it has spaces. As text, it needs double quotes: '\"{text}\"'.",
        )
    return items


def read_file(path: str) -> bytes:
    try:
        file = require_file(path)
    except Error as error:
        error.hint = f"{error.hint or 'Check the path.'} {_TEXT_WITH_AT}"
        raise
    if (file.size or 0) < MAX_RECORD_SIZE:
        data = io.BytesIO()
        data.writelines(blocks_of(file, limit=MAX_RECORD_SIZE))  # A pipe has no size to go by.
        if data.tell() < MAX_RECORD_SIZE:
            return data.getvalue()
    raise Error("a record must be under 2 GiB, and this file is not", hint="Store its path, or split it.", path=path)
