"""A cursor over the text of an expression. The parser says what to look for, since that depends on the place."""

from __future__ import annotations

import re

from tfredit.errors import Error

MAX_LENGTH = 16_000_000

_SPACE = re.compile(r"\s*")
_SHOWN_AROUND = 50


class Scanner:
    """`at` always rests on the start of a token, or at the end; `end` is where the last token stopped."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise Error(
                f"the expression is longer than the limit of {MAX_LENGTH:,} characters",
                hint="Put a long list of values in a file: filename in @names.txt",
            )
        self.text = text
        self.move(0)

    def move(self, end: int) -> None:
        self.end = end
        space = _SPACE.match(self.text, end)
        self.at = space.end() if space else end

    @property
    def next(self) -> str:
        """The next character; empty at the end."""
        return self.text[self.at : self.at + 1]

    def sees(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        return match[0] if match else ""

    def take(self, token: re.Pattern[str] | str) -> str:
        """Step over `token` and return it; empty if something else comes next."""
        found = token if isinstance(token, str) else self.sees(token)
        if not found or not self.text.startswith(found, self.at):
            return ""
        self.move(self.at + len(found))
        return found

    def enclosed(self, closer: str) -> str:
        """The text between the next character and `closer`, which stands for itself when doubled."""
        start = end = self.at + 1
        while (end := self.text.find(closer, end)) >= 0 and self.text.startswith(closer, end + 1):
            end += 2
        if end < 0:
            raise self.error(f"this {self.next} is never closed", f"Close it with {closer}.")
        self.move(end + 1)
        return self.text[start:end].replace(closer * 2, closer)

    def error(self, cause: str, hint: str | None, at: int | None = None) -> Error:
        """An error that shows the expression, with a caret under the column."""
        import unicodedata

        at = self.at if at is None else at
        start, stop = max(at - _SHOWN_AROUND, 0), at + _SHOWN_AROUND
        before = ("..." if start else "") + printable(self.text[start:at])
        after = printable(self.text[at:stop]) + ("..." if stop < len(self.text) else "")
        width = sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in before if not unicodedata.combining(c))
        return Error(f"{cause}, at column {at + 1}:\n    {before}{after}\n    {' ' * width}^", hint=hint)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def quote(text: str) -> str:
    """How an expression spells `text`, for a message."""
    return '"' + printable(text).replace('"', '""') + '"'


def feature_name(name: str) -> str:
    """Like `brace`, but bare where that is plainly safe."""
    is_plain = re.fullmatch(r"[A-Za-z_][\w/.-]*", name) and name.lower() not in ("and", "or", "not", "in")
    return name if is_plain else brace(name)


def brace(name: str) -> str:
    """How an expression spells the feature `name`, for a message."""
    return "{" + printable(name).replace("}", "}}") + "}"
