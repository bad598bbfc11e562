"""The errors for text that the parser cannot go on with, each with the spelling that was probably meant."""

from __future__ import annotations

import re

from tfredit.errors import Error
from tfredit.expr.scanner import Scanner, brace, printable, quote
from tfredit.expr.tree import Feature, Node

BRACKETS = "Pick values by number, by slice or by condition: box[0], ids[:512], ids[ids != 0]."

# The first pattern that matches the unexpected text gives the hint. They are compiled only after a slip.
_HINTS = (
    (r"=>", "Write >=."),
    (r"=<", "Write <=."),
    (r"=~", "Write ~."),
    (r"!?==+", "Write = or !=."),
    (r"&", "Join conditions with `and`."),
    (r"\|", "Join conditions with `or`."),
    (r"[<>=]|!=", "Compare two things at a time: 0 < x and x < 5."),
    (r"\*\*|\^", "There is no power operator: write x * x."),
    (r",", "Join conditions with `and`, or list values as in: label in (1, 2)."),
    (r"\)", "Remove it, or add the ( that it closes."),
    (r"\[", BRACKETS),
    (r"[\u2018-\u201d`]", "Use plain quotes: \" or '."),
    (r"@", "A file of values follows `in`: filename in @names.txt"),
    (r"(?i)is\b", "Use = or !=, and has(name) to ask whether a feature is there."),
    (r"(?i)(not\s+)?(like|contains|matches|startswith|endswith)\b", "Search with a regular expression: name~'^cat'"),
    (r"(?i)between\b", "Write both comparisons: x >= 0 and x <= 5."),
    (r"[\w/.{}-]+\s*[=<>~!]", "Join conditions with `and` or `or`."),
)
_SPACED = "Arithmetic needs spaces around its operators, and a name with other characters needs braces: {my name}."


def unexpected(scanner: Scanner, wanted: str) -> Error:
    if not scanner.next:
        return scanner.error(f"the expression ends where {wanted} should follow", _ended_early(wanted))
    return scanner.error(f"expected {wanted}", _known_mistake(scanner) or _SPACED)


def word_goes_on(scanner: Scanner, start: int) -> Error:
    """The bare word at `start` is followed by something that cannot follow a comparison."""
    word = scanner.text[start : scanner.end]
    if word.lower() in ("and", "or"):
        return scanner.error("a value is missing", _ended_early("a value"), start)
    rest = re.split(r"(?i)\s+(?:and|or)\s|&&|\|\|", scanner.text[start : start + 200], maxsplit=1)[0].rstrip()
    while rest.endswith(")") and rest.count(")") > rest.count("("):
        rest = rest[:-1].rstrip()
    hint = f"Put text like this in quotes: {quote(rest)}."
    if scanner.sees(re.compile(r"[-+*/%]+\s")):
        hint += f" To compute with a feature, write {brace(word)}."
    elif other := _known_mistake(scanner):
        hint += f" Otherwise: {other[0].lower()}{other[1:]}"
    return scanner.error("a bare word ends here", hint)


def not_a_condition(scanner: Scanner, node: Node, start: int) -> Error:
    shown = printable(scanner.text[start : scanner.end][:60])
    if isinstance(node, Feature):
        return scanner.error(
            "a name alone is not a condition",
            f"Quote the whole condition, or the shell takes > and < for itself: '{shown} > 3'. "
            f"For a flag, write '{shown} = true'. To ask whether the feature is there, write has({shown}).",
            start,
        )
    return scanner.error(
        "a value alone is not a condition", f"Compare it, and quote the whole condition: '{shown} > 3'.", start
    )


def _known_mistake(scanner: Scanner) -> str | None:
    return next((hint for pattern, hint in _HINTS if scanner.sees(re.compile(pattern))), None)


def _ended_early(wanted: str) -> str:
    if wanted == "a value":
        return 'An unset shell variable leaves such a gap. The empty text is "".'
    return "Complete it, and quote the whole expression so that the shell leaves it alone."
