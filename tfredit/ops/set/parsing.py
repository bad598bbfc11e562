"""The assignments of a `set`, from a command line or a recipe."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tfredit.errors import Error
from tfredit.expr import Formula
from tfredit.ops.set.assignments import Expr
from tfredit.ops.syntax import parse_value, read_file, split_edit

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep
    from tfredit.tables.options import TableOptions


def parse_assignments(
    words: Iterable[str], folder: str = "", table_options: TableOptions | None = None
) -> list[tuple[str, object]]:
    """`label=3` and `label:=label + 1` as the items of a mapping for Set."""
    return [
        (target[:-1], Expr(Formula(text, folder=folder, table_options=table_options)))
        if target.endswith(":")
        else (target, parse_value(text, folder))
        for target, text in map(split_edit, words)
    ]


def recipe_values(step: RecipeStep) -> list[tuple[str, object]]:
    if isinstance(step.argument, dict):
        for key in step.argument.keys() & {"where", "expect", "allow_no_match", "if_missing"}:
            raise Error(
                f"{key} is indented under {step.verb}, where it would be set as a feature",
                hint=f'Line it up with {step.verb}. A feature of that name is written "{{{key}}}".',
            )
        return [(target, _recipe_value(value, step)) for target, value in step.argument.items()]
    return parse_assignments(step.texts(), step.folder, step.table_options())


def _recipe_value(value: object, step: RecipeStep) -> object:
    if value is None:
        raise Error("a value is empty", hint='Write "" for the empty string, or [] for an empty list.')
    if isinstance(value, list):
        return [_recipe_value(item, step) for item in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["expr"]:
        text = step.as_text(value["expr"], "expr")
        return Expr(Formula(text, folder=step.folder, table_options=step.table_options()))
    if list(value) == ["file"]:
        return read_file(step.as_path(value["file"], "file"))
    raise Error("a value cannot be a mapping", hint="Write {expr: label + 1} to compute it, or {file: new.jpg}.")
