"""Choosing features by name, with `*` for any run of characters."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import count

from tfredit.errors import Error

_WORD = re.compile(r"([^\W\d_]+)")
_SHORTEST_MISSPELLING = 4  # lat and alt, or min and xmin, are different words


class Pattern:
    """A feature name with wildcards. In braces, as in `{a*b}`, every character is plain."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str) or not text:
            raise Error(f"{text!r} is not a feature name")
        self.parts = [plain_name(text)] if plain_name(text) != text else text.split("*")
        self.text = "*".join(self.parts)
        self._regex = re.compile("(.*)".join(map(re.escape, self.parts)), re.DOTALL)

    def match(self, name: str) -> tuple[str, ...] | None:
        """What each `*` stands for in `name`; None if it does not match."""
        found = self._regex.fullmatch(name)
        return found.groups() if found else None

    def fill(self, stars: Iterable[str]) -> str:
        return "".join(part + star for part, star in zip(self.parts, [*stars, ""], strict=True))


class Names:
    """Any of several patterns."""

    def __init__(self, *texts: str | Iterable[str]) -> None:
        flat = [text for item in texts for text in (item if _is_collection(item) else [item])]
        self.patterns = [Pattern(text) for text in flat]  # type: ignore[arg-type]
        self._plain = {pattern.text for pattern in self.patterns if len(pattern.parts) == 1}
        self._wild = [pattern for pattern in self.patterns if len(pattern.parts) > 1]

    def __contains__(self, name: str) -> bool:
        return name in self._plain or any(pattern.match(name) is not None for pattern in self._wild)

    def __str__(self) -> str:
        return ",".join(pattern.text for pattern in self.patterns)


def plain_name(text: str) -> str:
    return text[1:-1] if text.startswith("{") and text.endswith("}") else text


def exactly(name: str) -> Pattern:
    return Pattern(f"{{{name}}}")


def feature_names(names: str | Iterable[str] | None) -> list[str]:
    """For an argument that takes one name or several."""
    listed = (
        list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [] if names is None else [names]
    )
    for name in listed:
        if not isinstance(name, str) or not name:
            raise Error(f"{name!r:.60} is not a feature name", hint="Give a name, or a list of names.")
    return list(dict.fromkeys(listed))


def split_names(word: str) -> list[str]:
    """The names in `a,b,{c,d}`."""
    return [name.strip() for name in re.findall(r"\s*\{[^}]*\}|[^,]+", word) if name.strip()] or [""]


def misspelling(name: str, known: Collection[str]) -> str | None:
    """The known name from which a new `name` differs only by case, or by one swapped, dropped or doubled letter."""
    if name in known or len(name) == 1:
        return None
    folded = name.casefold()
    near = [other for other in known if abs(len(other.casefold()) - len(folded)) <= 1]
    same = [other for other in near if other.casefold() == folded]
    return min(same or [other for other in near if _differs_by_a_typo(folded, other.casefold())], default=None)


def misspellings(names: Collection[str], known: Iterable[str]) -> dict[str, str]:
    """`misspelling` for many names, without comparing each with every known one."""
    by_letters: dict[str, list[str]] = {}
    for other in known if names else ():
        letters = "".join(sorted(set(other.casefold())))
        for key in (letters, *(letters.replace(letter, "") for letter in letters if letter.isalpha())):
            by_letters.setdefault(key + "".join(_WORD.split(other)[::2]), []).append(other)
    keys = {name: "".join([*sorted(set(name.casefold())), *_WORD.split(name)[::2]]) for name in names}
    return {name: meant for name, key in keys.items() if (meant := misspelling(name, by_letters.get(key, ())))}


def _differs_by_a_typo(name: str, other: str) -> bool:
    parts, other_parts = _WORD.split(name), _WORD.split(other)
    if len(parts) != len(other_parts) or parts[::2] != other_parts[::2]:
        return False
    (typed, meant), *more = [pair for pair in zip(parts, other_parts, strict=True) if pair[0] != pair[1]]
    if more or min(len(typed), len(meant)) < _SHORTEST_MISSPELLING:
        return False
    at = next(at for at in count() if typed[at : at + 1] != meant[at : at + 1])
    swapped = meant[:at] + meant[at : at + 2][::-1] + meant[at + 2 :]
    dropped = meant[:at] + meant[at + 1 :]
    doubled = meant[:at] + meant[at - 1 :] if at else None
    return typed in (swapped, dropped, doubled)


def _is_collection(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)
