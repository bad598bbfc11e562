"""The errors for text that the parser cannot go on with, each with the spelling that was probably meant."""

from __future__ import annotations

import re

from tfredit.errors import Error, did_you_mean
from tfredit.expr.functions import ARGUMENT_COUNTS
from tfredit.expr.scanner import Scanner, brace, printable, quote
from tfredit.expr.tree import Feature, Node

BRACKETS = "Pick values by number, by slice or by condition: box[0], ids[:512], ids[ids != 0]."

# The first pattern that matches the unexpected text gives the hint. They are compiled only after a syntax error.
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
# How to write what NumPy, pandas, TensorFlow and SQL have under other names.
_OTHER_NAMES = {
    "if(x > 0, a, b)": "where iif cond case select",
    "chain(a, b, ...)": "concatenate append hstack array_concat",
    "coalesce(a, b, ...)": "fillna ifnull nvl",
    "bucketize(x, 18, 30, 65)": "digitize cut searchsorted width_bucket",
    "clip(x, low, high)": "clamp clip_by_value",
    "min(x, ...)": "minimum least amin reduce_min",
    "max(x, ...)": "maximum greatest amax reduce_max",
    "mean(x)": "avg average reduce_mean",
    "sum(x)": "reduce_sum count_nonzero",
    "log(x)": "ln",
    "abs(x)": "absolute fabs",
    "len(x) for the number of values, or size(x) for the bytes of each": "length count array_length strlen",
    "int(x), float(x) or text(x)": "cast astype str string to_numeric",
    "has(name)": "exists notna notnull",
    "not has(name)": "isna isnull",
    "x = nan": "isnan",
    "x in (1, 2)": "isin",
    "x ~ 'pattern'": "contains startswith endswith match like regexp_contains",
    "regex_replace(x, pattern, new)": "regexp_replace sub",
    "a % b": "mod",
}


def unexpected(scanner: Scanner, wanted: str) -> Error:
    if not scanner.next:
        return scanner.error(f"the expression ends where {wanted} should follow", _ended_early(wanted))
    return scanner.error(f"expected {wanted}", _known_mistake(scanner) or _SPACED)


def no_function(scanner: Scanner, name: str, start: int) -> Error:
    plain = name.lower().rpartition(".")[2]  # as in np.where
    usages = [usage for usage, names in _OTHER_NAMES.items() if plain in names.split()]
    usages += [ARGUMENT_COUNTS[plain][2]] if plain in ARGUMENT_COUNTS else []
    hint = f"Write {usages[0]}." if usages else did_you_mean(plain, ARGUMENT_COUNTS)
    hint = hint or f"The functions are {', '.join(sorted(ARGUMENT_COUNTS))}."
    return scanner.error(f"there is no function {name!r:.60}", hint, start)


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
