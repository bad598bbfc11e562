"""Converting the text of options without pydantic, whose import by typer takes a third of a small edit's time."""

from __future__ import annotations

from typing import Any

import typer
import typer.core

_typers_own = typer.core.build_runtime_param  # type: ignore[attr-defined]


class _Plain:
    """For text, flags, lists of text and integers."""

    def __init__(self, descriptor: Any) -> None:
        self._descriptor = descriptor

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        if value is None:
            return () if param.multiple or param.nargs == -1 else None
        if self._descriptor.annotation is not int:
            return value
        low, high = self._descriptor.parameter_info.min, self._descriptor.parameter_info.max
        try:
            number = int(value)
        except ValueError:
            raise typer.BadParameter(f"{value!r} is not an integer", ctx, param) from None
        if (low is not None and number < low) or (high is not None and number > high):
            limit = f"{low} or more" if high is None else f"from {low} to {high}"
            raise typer.BadParameter(f"it must be {limit}", ctx, param)
        return number


def use_plain_coercion() -> None:
    def build(descriptor: Any) -> Any:
        return _Plain(descriptor) if descriptor.annotation in (str, bool, int, list[str]) else _typers_own(descriptor)

    typer.core.build_runtime_param = build  # type: ignore[attr-defined]
