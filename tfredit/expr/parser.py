"""From text to a tree, by recursive descent."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

from tfredit.errors import Error, plural
from tfredit.expr import syntax_errors
from tfredit.expr.constants import NUMBER, is_number
from tfredit.expr.functions import ARGUMENT_COUNTS
from tfredit.expr.operands import compile_pattern
from tfredit.expr.scanner import Scanner, brace, quote
from tfredit.expr.tree import (
    Among,
    And,
    Arithmetic,
    Bound,
    Call,
    Constant,
    Feature,
    Node,
    Not,
    Or,
    Pairwise,
    is_condition,
)

MAX_DEPTH = 40
INDEX = r"-?[0-9]{1,18}(?:\s*,\s*-?[0-9]{1,18}){0,31}"

# Gives the values in a file, from its path as typed and what they are compared with.
ListReader: TypeAlias = Callable[[str, Node], Sequence[str]]

_NAME = re.compile(r"[\w.][\w/.-]*")
_NAME_ENDS = r"(?![\w/.-])"
_NUMBER = re.compile(NUMBER + _NAME_ENDS)
_ITEM = re.compile(rf"\[\s*{INDEX}\s*\]")
_OR = re.compile(rf"(?i:or){_NAME_ENDS}|\|\|")
_AND = re.compile(rf"(?i:and){_NAME_ENDS}|&&")
_NOT = re.compile(rf"(?i:not){_NAME_ENDS}|!(?![=~])")
_COMPARES = re.compile(rf"(?:==?|!=)(?![=<>~])|<>|[<>]=?|!?~|(?i:(?:not\s+)?in){_NAME_ENDS}")
_ADDS = re.compile(r"[-+]")
_MULTIPLIES = re.compile(r"\*(?!\*)|//?|%")
_WORD = re.compile(r"""(?![=@\u2018-\u201d`])[^\s(),'"{}&|<>]+""")
_WORD_IN_BRACKETS = re.compile(_WORD.pattern.replace("[^", r"[^\]"))
_STEP = re.compile(r"-?[1-9][0-9]{0,17}")
_PATH = re.compile(r"[^\s()]+")
# What makes the right of `=` something to compute, and not a bare word.
_COMPUTED = re.compile(
    rf"""[-\s]*(?:[({{]|(?:{"|".join(ARGUMENT_COUNTS)})\(|{_NAME.pattern}(?:{_ITEM.pattern}|\[[-0-9]*:[-0-9:]*\]){_NAME_ENDS}"""
    rf"""|{NUMBER}(?:\s+[-+*/%]|[+*%][\s({{]))|['"]"""
)
_QUOTES = ("'", '"')
_FAR = 2**62  # past either end of any list
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Parser:
    """Parses one text. Afterwards `words` holds its bare words, numbers aside, and `tests` each test as written."""

    def __init__(self, text: str, read_list: ListReader) -> None:
        self._scanner = Scanner(text)
        self._read_list = read_list
        self._depth = 0
        self._closers = ""  # what ends a bare word here, besides a )
        self.words: list[str] = []
        self.tests: dict[Node, str] = {}

    def parse(self, condition: bool) -> Node:
        scanner = self._scanner
        if not scanner.next:
            raise Error("the expression is empty", hint="An unset shell variable leaves an empty one.")
        start = scanner.at
        node = self._either()
        if scanner.next:
            raise syntax_errors.unexpected(scanner, "an operator or the end of the expression")
        return self._condition(node, start) if condition else node

    def _condition(self, node: Node, start: int) -> Node:
        if not is_condition(node):
            raise syntax_errors.not_a_condition(self._scanner, node, start)
        return node

    def _nested(self, parse: Callable[[], Node], closers: str = "") -> Node:
        if self._depth == MAX_DEPTH:
            raise self._scanner.error(
                f"the expression nests deeper than the limit of {MAX_DEPTH}",
                "A chain of `and`, `or` or arithmetic needs no parentheses, and can be of any length.",
            )
        outer, self._closers = self._closers, closers
        self._depth += 1
        node = parse()
        self._depth -= 1
        self._closers = outer
        return node

    def _either(self) -> Node:
        return self._joined(Or, _OR, self._both)

    def _both(self) -> Node:
        return self._joined(And, _AND, self._negation)

    def _joined(self, join: type[Node], keyword: re.Pattern[str], parse: Callable[[], Node]) -> Node:
        parts: list[Node] = []
        while True:
            start, node = self._scanner.at, parse()
            if join is And and is_condition(node) and not isinstance(node, And | Or):
                self.tests.setdefault(node, self._scanner.text[start : self._scanner.end])
            if not parts and not self._scanner.sees(keyword):
                return node
            parts.append(self._condition(node, start))
            if not self._scanner.take(keyword):
                return join(*parts)

    def _negation(self) -> Node:
        if not self._scanner.take(_NOT):
            return self._comparison()
        start = self._scanner.at
        return Not(self._condition(self._nested(self._negation, self._closers), start))

    def _comparison(self) -> Node:
        scanner = self._scanner
        left = self._sum()
        symbol = scanner.take(_COMPARES).lower()
        if not symbol:
            return left
        negated = symbol.startswith(("!", "<>", "not"))
        if symbol.endswith("in"):
            return self._membership(left, negated)
        if symbol.endswith("~"):
            return Pairwise(left, "~", self._pattern(), negated)
        if symbol in _MIRRORED:
            right = self._sum()
            if isinstance(right, Constant):
                return Bound(left, symbol, right)
            if isinstance(left, Constant):
                return Bound(right, _MIRRORED[symbol], left)
            return Pairwise(left, symbol, right, negated)
        start = scanner.at
        right = self._sum() if scanner.sees(_COMPUTED) else self._word(negated, self._closers)
        if not isinstance(right, Constant):
            return Among(right, [left], negated) if isinstance(left, Constant) else Pairwise(left, "=", right, negated)
        if isinstance(left, Constant) and not right.quoted and not is_number(right.text):
            raise scanner.error("a bare word here is a value", f"For the feature, write {brace(right.text)}.", start)
        return Among(left, [right], negated)

    def _membership(self, subject: Node, negated: bool) -> Node:
        scanner = self._scanner
        if scanner.take("@"):
            path = scanner.enclosed(scanner.next) if scanner.next in _QUOTES else scanner.take(_PATH)
            if not path:
                raise syntax_errors.unexpected(scanner, "a path")
            return Among(subject, [Constant(text) for text in self._read_list(path, subject)], negated, path)
        if not scanner.take("("):
            raise scanner.error(
                "`in` takes values in parentheses, or a file",
                "Write label in (1, 2) or filename in @names.txt. To search a list or a text, use = or ~.",
            )
        constants = [self._listed(negated)]
        while scanner.take(",") and scanner.next != ")":
            constants.append(self._listed(negated))
        self._close()
        return Among(subject, constants, negated)

    def _listed(self, negated: bool) -> Constant:
        if self._scanner.next == "{":
            raise self._scanner.error("`in` takes only values", "Compare with a feature as in: a = {b} or a = {c}.")
        return self._quoted() if self._scanner.next in _QUOTES else self._word(negated, closers=",")

    def _word(self, negated: bool, closers: str) -> Constant:
        scanner = self._scanner
        start, word = scanner.at, scanner.take(_WORD_IN_BRACKETS if closers == "]" else _WORD)
        if not word:
            raise syntax_errors.unexpected(scanner, "a value")
        if negated and "*" in word:
            # Taken for a wildcard by its author, it would pick the very records that it was meant to spare.
            hint = f"Write {quote(word)} for exactly this text, or use !~ with a regular expression."
            raise scanner.error("* is not a wildcard here", hint, start + word.index("*"))
        return self._end_word(start, closers)

    def _end_word(self, start: int, closers: str) -> Constant:
        scanner = self._scanner
        ends = scanner.next in ("", ")", closers)
        if not (ends or scanner.sees(_AND) or scanner.sees(_OR)):
            raise syntax_errors.word_goes_on(scanner, start)
        word = scanner.text[start : scanner.end]
        if not is_number(word):
            self.words.append(word)
        return Constant(word)

    def _pattern(self) -> Node:
        scanner = self._scanner
        start = scanner.at
        if scanner.next == "{":
            return self._atom()
        if scanner.next in _QUOTES:
            pattern = self._quoted()
        else:
            end = _end_of_bare_pattern(scanner.text, start, self._closers)
            if end == start or scanner.next == "=":
                raise scanner.error("expected a regular expression", "Write it as in: filename~'^cat'")
            scanner.move(end)
            pattern = self._end_word(start, self._closers)
        try:
            compile_pattern(pattern.text)
        except Error as error:
            raise scanner.error(error.message, error.hint, start) from None
        return Constant(pattern.text, quoted=True)

    def _sum(self) -> Node:
        return self._chain(_ADDS, self._product)

    def _product(self) -> Node:
        return self._chain(_MULTIPLIES, self._atom)

    def _chain(self, operators: re.Pattern[str], parse: Callable[[], Node]) -> Node:
        operands, symbols = [parse()], []
        while symbol := self._scanner.take(operators):
            symbols.append(symbol)
            operands.append(parse())
        return Arithmetic(symbols, *operands) if symbols else operands[0]

    def _atom(self) -> Node:
        return self._indexed(self._primary())

    def _indexed(self, node: Node) -> Node:
        scanner = self._scanner
        if scanner.next != "[" or isinstance(node, Constant):
            return node
        if "," not in (item := scanner.sees(_ITEM)) and scanner.take(item):
            node = Call("item", node, Constant(str(int(item[1:-1]))))
        else:
            scanner.take("[")
            node = self._nested(lambda: self._cut(node), closers="]")
            if not scanner.take("]"):
                raise scanner.error("expected a closing ]", syntax_errors.BRACKETS)
        return self._nested(lambda: self._indexed(node)) if scanner.next == "[" else node

    def _cut(self, node: Node) -> Call:
        scanner = self._scanner
        if scanner.next in ("*", "]"):
            raise scanner.error("expected a number, a slice or a condition", syntax_errors.BRACKETS)
        at, start = scanner.at, None if scanner.next == ":" else self._either()
        if start and scanner.next != ":":
            if not is_condition(start):
                raise scanner.error("this is no number, slice or condition", syntax_errors.BRACKETS, at)
            return Call("pick", node, start)
        scanner.take(":")
        stop = None if scanner.next in (":", "]") else self._sum()
        step = (scanner.take(":") and scanner.take(_STEP)) or "1"
        far = -_FAR if step.startswith("-") else _FAR
        return Call("slice", node, start or Constant(str(-far)), stop or Constant(str(far)), Constant(step))

    def _primary(self) -> Node:
        scanner = self._scanner
        start = scanner.at
        if number := scanner.take(_NUMBER):
            if math.isinf(float(number)):
                raise scanner.error("this number is too large", "The largest is about 1.8e308.", start)
            return Constant(number)
        if scanner.take("-"):
            return Arithmetic(["*"], self._nested(self._atom), Constant("-1"))
        if scanner.take("("):
            node = self._nested(self._either)
            self._close()
            return node
        if scanner.next in _QUOTES:
            return self._quoted()
        if scanner.next == "{":
            return self._feature(scanner.enclosed("}"))
        if scanner.next == "[":
            raise scanner.error("a list is not written in brackets here", "Make or join lists as in chain(101, ids).")
        if scanner.sees(_AND) or scanner.sees(_OR) or not (name := scanner.take(_NAME)):
            raise syntax_errors.unexpected(scanner, "a feature or a value")
        if scanner.next == "(":
            return self._call(name, start)
        if not name.strip("0123456789/.-"):
            hint = f"Put spaces around arithmetic, or write {quote(name)} for text or {brace(name)} for a feature."
            raise scanner.error("this is neither a number nor a name", hint, start)
        return self._feature(name)

    def _feature(self, name: str) -> Feature:
        item = self._scanner.take(_ITEM)
        return Feature(name, parse_index(item[1:-1]) if item else None)

    def _quoted(self) -> Constant:
        return Constant(self._scanner.enclosed(self._scanner.next), quoted=True)

    def _call(self, name: str, start: int) -> Call:
        scanner = self._scanner
        if name not in ARGUMENT_COUNTS:
            raise syntax_errors.no_function(scanner, name, start)
        fewest, most, usage = ARGUMENT_COUNTS[name]
        scanner.take("(")
        first = scanner.at
        arguments: list[Node] = []
        while scanner.take(",") if arguments else scanner.next != ")":
            if scanner.next == "[" and name in ("bucketize", "chain", "min", "max"):
                raise scanner.error(f"{name}() takes its values without brackets", f"Write {usage}.")
            arguments.append(self._nested(self._either, closers=","))
        if name in ("all", "any", "if") and len(arguments) == fewest:
            self._condition(arguments[0], first)
        self._close()
        if not fewest <= len(arguments) <= most:
            raise scanner.error(f"{name}() cannot take {plural(len(arguments), 'argument')}", f"Write {usage}.", start)
        if name in ("has", "len") and isinstance(arguments[0], Constant):
            raise scanner.error(f"{name}() takes a feature", f"Write {name}({brace(arguments[0].text)}).", first)
        if name == "has" and not isinstance(arguments[0], Feature):
            raise scanner.error("has() takes a feature", f"Write {usage}.", first)
        if name == "bucketize":
            bounds = [float(each.text) for each in arguments[1:] if isinstance(each, Constant) and not each.quoted]
            if len(bounds) < len(arguments) - 1 or bounds != sorted(bounds):
                raise scanner.error(
                    "bucketize() takes boundaries that are numbers, in rising order", f"Write {usage}.", start
                )
        return Call(name, *arguments)

    def _close(self) -> None:
        if not self._scanner.take(")"):
            raise syntax_errors.unexpected(self._scanner, "a closing )")


def parse_index(text: str) -> int | tuple[int, ...]:
    return tuple(map(int, text.split(","))) if "," in text else int(text)


def _end_of_bare_pattern(text: str, at: int, closers: str) -> int:
    """An unquoted regular expression runs to a space, a quote, `&&`, `||`, or what closes the part that it is in."""
    depth = 0
    while at < len(text) and not text[at].isspace() and not text.startswith(("&&", "||", *_QUOTES), at):
        depth += (text[at] == "(") - (text[at] == ")") + (closers == "]") * ((text[at] == "[") - (text[at] == "]"))
        if depth < 0 or (closers == "," and text.startswith(", ", at)):
            break
        at += 2 if text[at] == "\\" else 1
    return min(at, len(text))
