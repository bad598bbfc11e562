"""Keeping text as text in a CSV file: an apostrophe goes before whatever would be run or misread."""

from __future__ import annotations

import re

_EMPTY = "''"
_FORMULA_OR_BLANK = r"[\t\r]|\s*([-=+@]|\Z)"
_NUMBER = r"\s*[\N{MINUS SIGN}]?([.,]?[0-9]([0-9.,'’\s]*[0-9])?[.,]?(e[-+\N{MINUS SIGN}]?[0-9]+)?|nan|inf)\s*\Z"
_LIST = r"\s*\[\s*(\]|([-+.0-9\"']|nan|inf).*\])\s*\Z"
_AT_RISK = re.compile(f"{_FORMULA_OR_BLANK}|{_NUMBER}|{_LIST}", re.IGNORECASE | re.DOTALL)
# As Excel, in its most used languages, and Google Sheets write them.
_ERROR_VALUE = re.compile(
    r"\s*#(N/[ABD]|NV|\u041d/Д|GETTING_DATA|¿?(NAME|NOM|NOME|NOMBRE|NAAM|ИМЯ)\?|¡?(DIV/0|DEEL/0|ДЕЛ/0|VALUE|VALEUR|VALORE?|WERT"
    r"|WAARDE|ЗНАЧ|REF|RIF|BEZUG|VERW|ССЫЛКА|NUM|NÚM|NOMBRE|ZAHL|GETAL|ЧИСЛО|NULL?|NULO|SPILL|CALC|FIELD|BLOCKED"
    r"|CONNECT|BUSY|UNKNOWN|PYTHON|ERROR)!)\s*"
)


def is_error_value(text: str) -> bool:
    """Whether this is what a spreadsheet saves for a formula that failed, such as #N/A."""
    return bool(_ERROR_VALUE.fullmatch(text))


def protect(text: str) -> str:
    """`text` as a cell that no spreadsheet runs, and that the table reader gives back unchanged.

    Besides formulas this covers what the reader would take for an empty cell, a number, a list or an error.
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
    return bool(_AT_RISK.match(bare)) or is_error_value(bare)
