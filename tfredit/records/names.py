"""Choosing features by name, with `*` for any run of characters."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tfredit.errors import Error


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


def split_names(word: str) -> list[str]:
    """The names in `a,b,{c,d}`."""
    return [name.strip() for name in re.findall(r"\s*\{[^}]*\}|[^,]+", word) if name.strip()] or [""]


def _is_collection(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)
