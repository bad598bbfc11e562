"""The words in which two long texts differ."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import accumulate

from tfredit.changes.matching import common_start
from tfredit.errors import plural
from tfredit.records.display import show_value

_CONTEXT = 20  # characters, at least
_MAX_PASSAGES = 3
_MAX_PASSAGE = 160
_MAX_WORDS_MATCHED = 3000  # since matching is quadratic
_WORD = re.compile(r"\w{1,30}\s?|.", re.DOTALL)

_Span = tuple[int, int]


def show_changed_words(old: str, new: str) -> tuple[str, str]:
    """The first few passages that differ, each with a few words around it."""
    passages = changed_passages(old, new, 2 * _CONTEXT)
    more = f", and {len(passages) - _MAX_PASSAGES:,} more" if len(passages) > _MAX_PASSAGES else ""

    def show(text: str, side: int) -> str:
        shown = ", ".join(_show_passage(text, *each[side]) for each in passages[:_MAX_PASSAGES])
        return f"{shown}{more} (of {plural(len(text), 'character')})"

    return show(old, 0), show(new, 1)


def changed_passages(old: str, new: str, gap: int = 0) -> list[tuple[_Span, _Span]]:
    """Where the texts differ, in whole words. Passages that are at most `gap` characters apart count as one."""
    start = _common_words(old, new)
    end = _common_words(old[start:][::-1], new[start:][::-1])
    middles = old[start : len(old) - end], new[start : len(new) - end]
    is_long = max(map(len, middles)) > 30 * _MAX_WORDS_MATCHED
    before, after = ([] if is_long else _WORD.findall(middle) for middle in middles)
    if is_long or max(len(before), len(after)) > _MAX_WORDS_MATCHED:
        return [((start, len(old) - end), (start, len(new) - end))]
    old_at, new_at = (list(accumulate(map(len, words), initial=start)) for words in (before, after))
    passages: list[tuple[_Span, _Span]] = []
    for kind, old_first, old_last, new_first, new_last in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            starts = old_at[old_first], new_at[new_first]
            if passages and starts[0] - passages[-1][0][1] <= gap:
                (old_start, _), (new_start, _) = passages.pop()
                starts = old_start, new_start
            passages.append(((starts[0], old_at[old_last]), (starts[1], new_at[new_last])))
    return passages


def _common_words(old: str, new: str) -> int:
    """Up to the word in which they differ."""
    same = common_start(old, new)
    word = re.search(r"(?<!\w)\w{1,30}\Z", old[max(same - 31, 0) : same])
    return same - len(word[0]) if word else same


def _show_passage(text: str, start: int, stop: int) -> str:
    start, stop = max(start - _CONTEXT, 0), stop + _CONTEXT
    # Whole words read better, where there are spaces between them.
    start = text.rfind(" ", max(start - _CONTEXT, 0), start) + 1 or (start if start > _CONTEXT else 0)
    stop = max(text.find(" ", stop, stop + _CONTEXT), stop if stop + _CONTEXT < len(text) else len(text))
    half = _MAX_PASSAGE // 2
    parts = [text[start:stop]] if stop - start <= _MAX_PASSAGE else [text[start:][:half], text[stop - half : stop]]
    return "…" * (start > 0) + "…".join(map(_quoted, parts)) + "…" * (stop < len(text))


def _quoted(text: str) -> str:
    return show_value(text.encode())
