"""Texts that differ only by case, spacing or Unicode form."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Set

from tfredit.errors import Error
from tfredit.records.display import show_value

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))
_MAX_SHOWN = 3


def fold(text: bytes) -> str:
    """What all spellings of `text` have in common."""
    decoded = text.decode("utf-8", "surrogateescape")
    if not decoded.isascii():
        decoded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", decoded).casefold()).translate(_INVISIBLE)
    return "".join(decoded.lower().split())


def fold_all(texts: Collection[bytes]) -> list[str]:
    """`fold` for each of `texts`, at once unless one holds the separator."""
    folded = fold(b"\0".join(texts)).split("\0")
    return folded if len(folded) == len(texts) else list(map(fold, texts))


def check_spellings(subject: str, listed: Set[bytes], present: Set[bytes], allowed: Set[bytes] = frozenset()) -> None:
    """Refuse a `listed` text that is `present` only in spellings that are neither listed nor `allowed`."""
    unlisted = sorted(present - listed - allowed)
    if not unlisted:
        return
    matched = set(fold_all(present & (listed | allowed)))
    others = {folded: text for text, folded in zip(unlisted, fold_all(unlisted), strict=True) if folded not in matched}
    unmatched = list(listed - present)
    pairs = sorted(
        (text, others[each]) for text, each in zip(unmatched, fold_all(unmatched), strict=True) if each in others
    )
    if not pairs:
        return
    shown = "; ".join(
        f"no {subject} is {show_value(text)}, but some are {show_value(other)}{unicode_remark(text, other)}"
        for text, other in pairs[:_MAX_SHOWN]
    )
    more = f"; and {len(pairs) - _MAX_SHOWN:,} more like these" if len(pairs) > _MAX_SHOWN else ""
    raise Error(
        shown + more,
        hint=f"Write {show_value(pairs[0][1])} as the records do. If the two really differ, add --allow-no-match.",
    )


def unicode_remark(text: bytes, other: bytes) -> str:
    first, second = (unicodedata.normalize("NFKC", each.decode(errors="replace")) for each in (text, other))
    return " (the same letters in another Unicode form)" if first == second else ""
