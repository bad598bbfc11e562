"""Recipes: operations in a YAML file."""

from __future__ import annotations

import os

from tfredit.errors import Error, did_you_mean
from tfredit.keywords import names_keywords
from tfredit.ops.operation import Operation
from tfredit.ops.recipes.step import RecipeStep

MAX_STEPS = 10_000
_VERSION = "1"
_SHAPE = "Write `steps:`, and under it one `- set: {label: 3}` for each operation."


@names_keywords
def read_recipe(path: str | os.PathLike[str], *, encoding: str | None = None) -> list[Operation]:
    """The operations of a recipe. Paths in it are relative to its folder.

    `encoding` is that of the tables, maps and lists that its steps read, unless a step names its own.
    """
    from tfredit.documents.yaml_and_json import read_document

    path = os.fspath(path)
    try:
        steps = _steps_in(read_document(path, MAX_STEPS))
    except Error as error:
        raise error.at(path) from None
    operations = []
    for number, entries in enumerate(steps, 1):
        try:
            operations.append(_operation(entries, os.path.dirname(path), encoding))
        except Error as error:
            line = f" (line {entries.line})" if hasattr(entries, "line") else ""
            cause = f"{error.path}: {error.message}" if error.path else error.message
            raise Error(f"step {number}{line}: {cause}", hint=error.hint, path=path) from None
    return operations


def _steps_in(document: object) -> list[object]:
    if isinstance(document, dict):
        if str(document.get("version", _VERSION)) != _VERSION:
            raise Error(f"this recipe is of version {document['version']}", hint="Install a newer tfredit.")
        for key in document.keys() - {"steps", "version"}:
            raise Error(f"a recipe has no key {key!r}", hint=did_you_mean(key, ["steps"]) or _SHAPE)
        document = document.get("steps")
    if not isinstance(document, list) or not document:
        raise Error("the recipe has no list of steps", hint=_SHAPE)
    return document


def _operation(entries: object, folder: str, encoding: str | None) -> Operation:
    from tfredit.ops.registry import OPERATIONS

    by_verb = {each.verb: each for each in OPERATIONS if not each.calls_function}
    if not isinstance(entries, dict):
        raise Error("a step is a mapping", hint=_SHAPE)
    verbs = [key for key in entries if key in by_verb]
    if len(verbs) > 1:
        raise Error(f"{verbs[0]} and {verbs[1]} are in one step", hint="Start each with its own `- `.")
    if not verbs:
        first = next(iter(entries), "")
        hint = did_you_mean(first, by_verb) or f"The operations are {', '.join(by_verb)}."
        raise Error(f"{first!r} is not an operation", hint=hint)
    step = RecipeStep(verbs[0], entries, folder, encoding)
    operation = by_verb[verbs[0]].from_recipe(step)
    step.finish()
    return operation
