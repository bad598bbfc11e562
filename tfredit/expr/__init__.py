"""The expression language: conditions that pick records, and formulas that compute values."""

from tfredit.expr.expression import Condition, Formula
from tfredit.expr.operands import Source

__all__ = ["Condition", "Formula", "Source"]
