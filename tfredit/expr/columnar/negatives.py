"""Negative tests of missing features, in many records."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np

from tfredit.columns.draft import ColumnDraft
from tfredit.columns.lists import Array, Mask, scatter
from tfredit.expr.columnar.compiler import FALSE, UNKNOWN, Predicate, Truths, compile_operand, compile_verdicts
from tfredit.expr.tree import CUTS, And, Feature, Node, Or, is_call


def compile_undecided(tree: Node) -> Predicate:
    """Where the condition is unknown."""
    if any(is_call(node, *CUTS, "pad") for node in tree.walk()):  # These can leave no value without any lack.
        verdicts = compile_verdicts(tree)
        return lambda records: verdicts(records) == UNKNOWN
    return _where_unknown(compile_verdicts(tree), (node for node in tree.walk() if isinstance(node, Feature)))


def compile_open(tree: Node, compared: Mapping[Node, Iterable[Feature]]) -> Predicate:
    """Where it is unknown, if only these tests can be, and only for lack of these features."""

    def judge(node: Node) -> Truths:
        if isinstance(node, And | Or):
            parts, combine = list(map(judge, node.children)), np.minimum if isinstance(node, And) else np.maximum
            return lambda records: reduce(combine, (part(records) for part in parts))
        verdicts, lacks = compile_verdicts(node), _lacks(compared.get(node, ()))

        def judged(records: ColumnDraft) -> Array:
            found = verdicts(records)
            return np.where((found == UNKNOWN) & ~lacks(records), FALSE, found)

        return judged

    return _where_unknown(judge(tree), (feature for features in compared.values() for feature in features))


def _where_unknown(verdicts: Truths, features: Iterable[Feature]) -> Predicate:
    lacks = _lacks(features)

    def unknown(records: ColumnDraft) -> Mask:
        lacking = lacks(records)
        return (
            scatter(lacking.copy(), lacking, verdicts(records.only(lacking)) == UNKNOWN) if lacking.any() else lacking
        )

    return unknown


def _lacks(features: Iterable[Feature]) -> Predicate:
    reads = [compile_operand(feature, counts_missing=False) for feature in features]
    return lambda records: ~reduce(np.logical_and, (read(records).filled() for read in reads), records.everywhere())
