"""Conditions and formulas, as the rest of tfredit uses them."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from tfredit.errors import Error
from tfredit.expr.compiler import FAILURES, common_type, compile_operand, compile_predicate, compile_verdict
from tfredit.expr.features import Width, describe_tree, spans_steps, step_size, widths
from tfredit.expr.functions import call_on_texts
from tfredit.expr.negatives import NegativeTests
from tfredit.expr.operands import EMPTY, Predicate, Source
from tfredit.expr.pairing import decided_by_one, paired
from tfredit.expr.parser import Parser
from tfredit.expr.precision import is_approximate
from tfredit.expr.prefilter import PLACES, kernel_tests
from tfredit.expr.scanner import brace, printable, quote
from tfredit.expr.tree import Among, And, Call, Feature, Node, feature_names, list_makers
from tfredit.kernel.types import Place, Test
from tfredit.records.descriptions import Description, Descriptions
from tfredit.records.values import Kind, Value, encode_text
from tfredit.storage.paths import starting_at

if TYPE_CHECKING:
    from tfredit.columns.draft import ColumnDraft
    from tfredit.columns.lists import Lists, Mask
    from tfredit.tables.options import TableOptions

_MAX_SHOWN = 100


class Subject(NamedTuple):
    """A feature's texts, after `functions` such as basename, innermost first."""

    name: str
    functions: tuple[str, ...] = ()

    def __str__(self) -> str:
        return reduce(lambda inner, function: f"{function}({inner})", self.functions, self.name)

    def values(self, texts: list[bytes]) -> list[bytes]:
        for function in self.functions:
            texts = call_on_texts(function, texts)
        return texts


class _Expression:
    """`reads` names the features that it reads."""

    _is_condition: bool

    def __init__(self, texts: tuple[str, ...], folder: str, table_options: TableOptions | None) -> None:
        self._texts = texts
        self._folder = folder
        self._table_options = table_options
        self._lists: dict[tuple[str, str | None], list[str]] = {}
        self._descriptions: Mapping[str, Description | None] = {}
        self._kinds: Mapping[str, Kind] = {}
        self._parse()

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("_texts", "_lists", "_descriptions", "_kinds")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._parse()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._texts))})"

    def described(self, descriptions: Descriptions, kinds: Mapping[str, Kind] | None = None) -> Self:
        """This expression for features that hold such things, and usually have these types."""
        relevant = {name: descriptions.get(name) for name in self.reads}
        kinds = {name: kind for name, kind in (kinds or {}).items() if name in self.reads}
        if (relevant, kinds) == (self._descriptions, self._kinds):
            return self
        described = object.__new__(type(self))
        described.__setstate__(self.__getstate__() | {"_descriptions": relevant, "_kinds": kinds})
        return described

    def check_names(self, known: Collection[str]) -> None:
        """Refuse a bare word that could mean either itself or one of the `known` features."""
        for word in self._words:
            if word in known:
                raise Error(
                    f"{word!r} could be a value or the feature of that name, in `{self._shown()}`",
                    hint=f"Write {quote(word)} for the text, or {brace(word)} for the feature.",
                )

    @cached_property
    def lists(self) -> dict[Subject, set[bytes]]:
        """The texts that `=`, `!=`, `in` and `not in` compare each feature with."""
        lists: dict[Subject, set[bytes]] = {}
        for node in self._tree.walk():
            if isinstance(node, Among) and (subject := _subject(node.subject)):
                lists.setdefault(subject, set()).update(encode_text(constant.text) for constant in node.constants)
        return lists

    @cached_property
    def _widths(self) -> set[Width]:
        return widths(self._tree)

    @cached_property
    def paired(self) -> list[tuple[frozenset[str], bool]]:
        return list(paired(self._tree, self._is_condition))

    def decided_by_one(self, verdict: bool) -> set[str]:
        return set(decided_by_one(self._tree, verdict))

    def _parse(self) -> None:
        texts = self._texts
        parsers = [Parser(text, self._read_list) for text in texts]
        trees = [parser.parse(self._is_condition) for parser in parsers]
        self._tree = trees[0] if len(trees) == 1 else And(*trees)
        describe_tree(self._tree, self._descriptions, self._kinds)
        self._words = [word for parser in parsers for word in parser.words]
        self._tests = {node: text for parser in parsers for node, text in parser.tests.items()}
        self.text: str = texts[0] if len(texts) == 1 else " and ".join(f"({text})" for text in texts)

        calls = [node for node in self._tree.walk() if isinstance(node, Call)]
        self.reads: frozenset[str] = frozenset(feature_names(self._tree))
        self.functions = frozenset(call.function for call in calls)
        self.reads_all = "digest" in self.functions
        self.places: frozenset[Place] = frozenset(PLACES[call.function] for call in calls if call.function in PLACES)
        self._compile()

    def _compile(self) -> None:
        raise NotImplementedError

    def _read_list(self, path: str, subject: Node) -> list[str]:
        header = next(feature_names(subject), f"{subject.function}()" if isinstance(subject, Call) else None)
        if (path, header) not in self._lists:
            from tfredit.documents.mappings import read_list

            words = read_list(starting_at(self._folder, os.path.expanduser(path)), self._table_options, header=header)
            self._lists[path, header] = [word.text for word in words]
        return self._lists[path, header]

    def _shown(self) -> str:
        return printable(self.text[:_MAX_SHOWN]) + ("..." if len(self.text) > _MAX_SHOWN else "")

    def _explained(self, failure: Exception) -> Error:
        if isinstance(failure, ZeroDivisionError):
            failure = Error("division by zero", hint="Leave out the records where the divisor is 0, with a condition.")
        elif not isinstance(failure, Error):
            failure = Error("a result is too large for a float", hint="Divide integers with //, which is exact.")
        failure.message += f", in `{self._shown()}`"
        return failure


class Condition(_Expression):
    """Picks records: all of `texts` must hold. An `@file` is read at once, relative to `folder`."""

    _is_condition = True

    def __init__(self, *texts: str, folder: str = "", table_options: TableOptions | None = None) -> None:
        super().__init__(texts, folder, table_options)

    def holds(self, source: Source) -> bool:
        try:
            return self._predicate(source) is True
        except FAILURES as failure:
            raise self._explained(failure) from None

    def tests_each_step(self, sequences: tuple[str, ...]) -> bool:
        """Whether it could as well be about one step of these sequences as about the record."""
        stepped = {(names, width) for names, width in self._widths if names}
        return {names for names, _ in stepped} == {sequences} and any(width for _, width in stepped)

    def undecided(self, source: Source) -> bool:
        """Whether it is false only because a feature is missing."""
        return self._verdict(source) is None and not self.holds(source)

    @cached_property
    def holds_in(self) -> Callable[[ColumnDraft], Mask]:
        from tfredit.expr.columnar import compiler

        return compiler.compile_predicate(self._tree)

    @cached_property
    def undecided_in(self) -> Callable[[ColumnDraft], Mask]:
        """For records where it does not hold."""
        from tfredit.expr.columnar.negatives import compile_undecided

        return compile_undecided(self._tree)

    @cached_property
    def tests(self) -> tuple[Test, ...]:
        """For a record that these rule out, `holds` is false and raises nothing."""
        return kernel_tests(self._tree)

    @cached_property
    def sought(self) -> tuple[tuple[str, bytes], ...]:
        """(feature, text) for what it looks for in a feature as it is stored."""
        plain = [(subject.name, texts) for subject, texts in self.lists.items() if not subject.functions]
        return tuple((name, text) for name, texts in plain for text in texts)

    @cached_property
    def negative_tests(self) -> dict[bool, NegativeTests]:
        """For the records where it holds, and for those where it does not."""
        return {holds: NegativeTests(self._tree, self._tests, holds) for holds in (True, False)}

    @cached_property
    def _verdict(self) -> Predicate:
        return compile_verdict(self._tree)

    def _compile(self) -> None:
        self._predicate = compile_predicate(self._tree)


class Formula(_Expression):
    """Computes the values of a feature."""

    _is_condition = False

    def __init__(self, text: str, *, folder: str = "", table_options: TableOptions | None = None) -> None:
        super().__init__((text,), folder, table_options)

    def values(self, source: Source) -> list[Value] | None:
        """The result, not yet fitted to a feature's type; None if a feature that it needs is missing."""
        try:
            values = self._operand(source)[1]
        except FAILURES as failure:
            raise self._explained(failure) from None
        return values or ([] if values is EMPTY else None)

    @cached_property
    def default_kind(self) -> Kind | None:
        type_ = common_type(self._tree)
        return type_ if type_ in (None, "int64", "bytes") else "float"

    @property
    def is_approximate(self) -> bool:
        """Whether its results have no more digits than a float, however large they are."""
        return bool(is_approximate(self._tree))

    def values_in(self, records: ColumnDraft) -> Lists:
        return self.results_in(records)[0]

    @cached_property
    def results_in(self) -> Callable[[ColumnDraft], tuple[Lists, Mask]]:
        """`values` for many records, and where that is not None."""
        from tfredit.expr.columnar import compiler

        return compiler.compile_result(self._tree, counts_missing=True)

    def step_width(self, sequences: tuple[str, ...]) -> int | None:
        """How many of its values for a whole record belong to each step: 0 if all do, None if each must be asked."""
        if not any(names for names, _ in self._widths):
            return 0
        if self._cuts_steps:
            return 1
        (names, width), *others = self._widths
        return width if names == sequences and not others and self.functions.isdisjoint(("if", "coalesce")) else None

    @property
    def step_size(self) -> int | None:
        return 1 if self._cuts_steps else step_size(self._tree)

    def _compile(self) -> None:
        makers = list(list_makers(self._tree))
        self.makes_list, self._cuts_steps = bool(makers), any(map(spans_steps, makers))
        self.is_copy = isinstance(self._tree, Feature)
        self.copied = self._tree.name if isinstance(self._tree, Feature) and self._tree.item is None else None
        self._operand = compile_operand(self._tree, counts_missing=True)


def _subject(node: Node) -> Subject | None:
    if isinstance(node, Feature):
        return None if node.is_decoded else Subject(node.name)
    if isinstance(node, Call) and node.function in ("basename", "lower", "upper", "text"):
        inner = _subject(node.children[0])
        return inner and inner._replace(functions=(*inner.functions, node.function))
    return None
