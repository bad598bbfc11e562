"""Keeping text as text in a CSV file: an apostrophe goes before whatever would be run or misread."""

from __future__ import annotations

import re

_EMPTY = "''"
_NEGATIVE_NUMBER = re.compile(r"-(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)")
_AT_RISK = re.compile(r"[\t\r]|\s*([-=+@]|\Z|[0-9]([.,][0-9]+)?E\+[0-9]+\s*\Z)")


def protect(text: str) -> str:
    """`text` as a cell that no spreadsheet runs, and that the table reader gives back unchanged.

    Besides formulas this covers what the reader would take for an empty cell, or for an id that a spreadsheet rounded.
    """
    if not text:
        return _EMPTY
    return "'" + text if _needs_apostrophe(text) else text


def unprotect(text: str) -> str:
    """The inverse of `protect`. Other apostrophes, as in `'tis`, stay."""
    if text == _EMPTY:
        return ""
    return text[1:] if text.startswith("'") and _needs_apostrophe(text[1:]) else text


def _needs_apostrophe(text: str) -> bool:
    bare = text.lstrip("'")
    if not bare:
        return text.startswith(_EMPTY)
    return bool(_AT_RISK.match(bare)) and not (_NEGATIVE_NUMBER.fullmatch(bare) and "E+" not in bare)
