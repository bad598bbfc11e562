"""Constants of a `set` that the input's first records show to be mistakes."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tfredit.errors import Error
from tfredit.expr.constants import with_spaces
from tfredit.expr.parser import Parser
from tfredit.expr.tree import Arithmetic, Call, Feature, feature_names
from tfredit.ops.set.assignments import Assignment
from tfredit.ops.syntax import Quoted
from tfredit.records.content import content_of
from tfredit.records.values import Kind, Word

_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9_]{0,11}\Z")


def typed_texts(assignment: Assignment) -> list[str]:
    """The constants that are not plainly meant as text, unless the feature is known to take them."""
    description = assignment.description
    is_said_to_be_bytes = description.form == "bytes" and description.source == "user"
    if description.is_packed or description.form == "text" or is_said_to_be_bytes:
        return []
    return _unquoted_texts(assignment)


def _unquoted_texts(assignment: Assignment) -> list[str]:
    typed = (value for value in assignment.constant if isinstance(value, Word | str) and not isinstance(value, Quoted))
    return [text for value in typed if (text := value.text if isinstance(value, Word) else value)]


def check_text(assignment: Assignment, texts: Sequence[str], old_values: Iterable[object]) -> None:
    """Refuse to put the name of a file where records hold the content of one."""
    for value in old_values:
        if not isinstance(value, bytes) or (content := content_of(value)) == "text" or _is_a_name_too(value):
            continue
        if path := next((text for text in texts if _is_a_path(text, may_lack_ending=content != "binary")), None):
            name, target = assignment.name, assignment.target
            raise Error(
                f"{name} holds {content} data, and would get the text {path!r}",
                hint=f"For the file's content, write {target}=@{path}: in a recipe {{file: {path}}}, in Python its "
                f"bytes. For the text, add --type {name}=bytes.",
            )


def check_formulas(assignment: Assignment, kind_of: Callable[[str], Kind | None]) -> None:
    """Refuse to store the text of a formula over these very records."""

    def spaced(word: re.Match[str]) -> str:
        is_name = kind_of(word[0]) is not None
        return (not is_name and with_spaces(word[0], lambda name: kind_of(name) in ("int64", "float"))) or word[0]

    for text in _unquoted_texts(assignment):
        # `fold-1` is a likely value for a feature that holds text already.
        formula = text if kind_of(assignment.name) == "bytes" else re.sub(r"[\w./-]+", spaced, text)
        if _is_a_formula(formula, kind_of) and text not in assignment.description.class_names:
            quoted = shlex.quote(formula) if "'" in formula else f"'{formula}'"
            raise Error(
                f"{assignment.name} would get the text {text!r}, which looks like a formula",
                hint=f"To compute it, write {assignment.target}:={quoted}. "
                f"For the text, add --type {assignment.name}=bytes.",
            )


def _is_a_formula(text: str, kind_of: Callable[[str], Kind | None]) -> bool:
    try:
        tree = Parser(text, lambda path, subject: ()).parse(condition=False)
        names = list(feature_names(tree))
        computes = isinstance(tree, Arithmetic) or (isinstance(tree, Feature) and tree.item is not None)
        return (isinstance(tree, Call) or (computes and bool(names))) and all(map(kind_of, names))
    except Error:
        return False


def check_list(assignment: Assignment, old_lists: Iterable[list[Any]]) -> None:
    """Refuse a list that looks meant to be dealt out, one value to each record."""
    if set(map(len, old_lists)) == {1}:
        raise Error(
            f"{assignment.name} has one value in each record, and every record would get the whole list of "
            f"{len(assignment.constant):,}",
            hint="To give each record its own value, use `tfredit update` (ops.Update). "
            f"To give them all this list, set '{assignment.target}[:]' instead.",
        )


def _is_a_path(text: str, may_lack_ending: bool) -> bool:
    return bool(_EXTENSION.search(text) or (may_lack_ending and "/" in text) or os.path.isfile(text))


def _is_a_name_too(value: bytes) -> bool:
    """A file's name in another encoding than UTF-8 is not text either."""
    return b"\0" not in value and _EXTENSION.search(value[-16:].decode("latin-1")) is not None
