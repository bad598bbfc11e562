"""One item of a record, as an expression reads it, and the short names by which its lists go."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from tfredit.errors import Error
from tfredit.expr.operands import Source
from tfredit.records.items.aligned import Items
from tfredit.records.items.steps import FLAT_VALUES
from tfredit.records.names import Pattern
from tfredit.records.values import Kind


class Ending(Pattern):
    """A feature's whole name, or the end of a name under `prefix`."""

    def __init__(self, name: str, prefix: str) -> None:
        super().__init__(f"{{{name}}}")
        self._prefix = prefix

    def match(self, name: str) -> tuple[str, ...] | None:
        return () if name == self.text or _ends_with(name, self.text, self._prefix) else None


def _ends_with(name: str, ending: str, prefix: str) -> bool:
    return name.startswith(prefix) and any(
        f"/{each}".endswith(f"/{ending}") or each == prefix + ending for each in (name, _stem(name))
    )


def _stem(name: str) -> str:
    """TFDS stores a ragged feature, or a tensor of several unknown sizes, in parts. Its values go by its name."""
    return name.removesuffix(FLAT_VALUES).removesuffix("/value")


def full_name(name: str, known: Collection[str], prefix: str) -> str:
    """The feature that `name` means: itself, or else the one list that ends in it."""
    if name in known:
        return name
    found = sorted(other for other in known if _ends_with(other, name, prefix))
    if prefix + name in found:
        return prefix + name
    found = [other for other in found if _stem(other) == prefix + name] or found
    if len(found) > 1:
        longer = found[0].removeprefix(prefix)
        raise Error(f"{name!r} could be {' or '.join(found)}", hint=f"Write more of the name, such as {longer}.")
    return found[0] if found else name


class ItemView:
    """A record in which each aligned list holds the values of one item. `shared` keeps what is the same for all."""

    def __init__(self, items: Items, number: int, resolve: Callable[[str], str], shared: dict[Any, Any]) -> None:
        self.items, self.number, self.resolve, self.shared = items, number, resolve, shared
        self.index, self.position, self.file = items.draft.index, items.draft.position, items.draft.file
        self.payload = items.draft.payload

    def __contains__(self, name: str) -> bool:
        return self.resolve(name) in self.items.draft

    def read(self, name: str) -> tuple[Kind | None, list[Any]]:
        items, name = self.items, self.resolve(name)
        if items.owns(name):
            return items.read(name, self.number)
        whole: tuple[Kind | None, list[Any]] = self.shared.get(name) or items.draft.read(name)
        self.shared[name] = whole
        return whole


class StepView(ItemView):
    @property
    def step(self) -> int:
        return self.number

    @property
    def step_count(self) -> int:
        return self.items.count

    def of_all_steps(self, operand: Callable[[Source], Any]) -> Any:
        """For what spans the episode, such as reward[-1] and max(reward)."""
        if operand not in self.shared:
            self.shared[operand] = operand(_EpisodeView(self.items, self.number, self.resolve, self.shared))
        return self.shared[operand]


class _EpisodeView(ItemView):
    def read(self, name: str) -> tuple[Kind | None, list[Any]]:
        return self.items.draft.read(self.resolve(name))
