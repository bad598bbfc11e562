"""What `boxes` and `steps` have in common: picking the items of aligned lists, and changing the lists together."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias, Unpack

from tfredit.errors import Error
from tfredit.kernel.types import Test
from tfredit.ops.interfaces import Concludes, Findings, SeeksTexts
from tfredit.ops.items.view import Ending, ItemView, full_name
from tfredit.ops.operation import Operation, Verdict
from tfredit.ops.options import Options
from tfredit.ops.where import call, sought_in
from tfredit.records.descriptions import Description, Descriptions
from tfredit.records.draft import Draft
from tfredit.records.items.aligned import Items
from tfredit.records.names import Pattern
from tfredit.records.python.record import Record
from tfredit.records.values import Kind

if TYPE_CHECKING:
    from tfredit.ops.recipes.step import RecipeStep

Views: TypeAlias = Mapping[int, ItemView]
# For each list, its type and the values of some items.
NewValues: TypeAlias = Mapping[str, tuple[Kind, Mapping[int, Sequence[Any]]]]


class ItemEdit(NamedTuple):
    """What an operation wants for the items of one image or episode."""

    matched: bool
    removed: Collection[int] = ()
    values: NewValues = MappingProxyType({})
    notes: Sequence[Hashable] = ()
    deletes_record: bool = False


class ItemOperation(Operation, Concludes, SeeksTexts):
    """`where` picks items. A function gets a Record in which the lists hold just one item.

    A subclass says where the items are (`items_in`, `settle`), or what to do with them (`change`).
    """

    noun: ClassVar[str]
    view: ClassVar[type[ItemView]] = ItemView

    def __init__(self, *, prefix: str | None = None, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        if prefix is not None and (not isinstance(prefix, str) or not prefix or "*" in prefix):
            raise Error(f"{prefix!r} is not a prefix", hint="Give the start of the names, such as objects/.")
        self.prefix = prefix + "/" * prefix[-1].isalnum() if prefix else ""
        self._full_names: dict[str, str] = {}

    @classmethod
    def recipe_options(cls, step: RecipeStep) -> dict[str, Any]:
        prefix = step.text("prefix")
        return {**step.options(), **({"prefix": prefix} if prefix else {})}

    def items_in(self, draft: Draft) -> Sequence[Items]:
        raise NotImplementedError

    def change(self, items: Items, picked: Views, others: Views) -> ItemEdit:
        raise NotImplementedError

    def settle(self, items: Any, change: ItemEdit) -> ItemEdit:
        """The change, with what must follow from it for this kind of item."""
        raise NotImplementedError

    def replaces(self, items: Items) -> Collection[str]:
        """The lists that need not be aligned beforehand."""
        return ()

    def bound(self, types: Mapping[str, Kind], common_kinds: Mapping[str, Kind]) -> Self:
        bound = super().bound(types, common_kinds)
        bound._full_names = {}
        for name, description in self.descriptions.items():
            if description.source == "user" and (whole := bound.resolve(name)) != name:
                raise Error(f"--as needs the whole name of {name}", hint=f"Write --as {whole}=SPEC.")
        bound.where = self.where and self.where.described(bound.item_descriptions())
        return bound

    def item_descriptions(self) -> Descriptions:
        """Of what one item has of each feature, also under the short names that the expressions use."""
        whole = {name: _within_item(description) for name, description in self.descriptions.items()}
        names = {name: self.resolve(name) for expression in self.expressions() for name in expression.reads}
        return whole | {short: whole[name] for short, name in names.items() if name in whole}

    def run(self, draft: Draft) -> Verdict:
        matched = False
        notes: dict[Hashable, None] = {}
        resolve = cache(partial(self.resolve, draft=draft))
        for items in self.items_in(draft):
            items.check(but=(replaced := self.replaces(items)))
            change = self.settle(items, self.change(items, *self._picked(items, resolve)))
            matched |= change.matched
            notes |= dict.fromkeys(change.notes)
            if change.deletes_record:
                return Verdict(matched, deleted=True, notes=tuple(notes))
            for name, (kind, by_item) in change.values.items():
                self._store(items, name, kind, by_item)
            if replaced or change.values:
                items.check()
            if change.removed:
                items.remove(change.removed)
        return Verdict(matched, notes=tuple(notes))

    def resolve(self, name: str, draft: Draft | None = None) -> str:
        """The first records and the descriptions say what a short name means, or else the record does."""
        if name not in self._full_names:
            members = [each for each, description in self.descriptions.items() if description.sequences]
            self._full_names[name] = full_name(name, [*dict.fromkeys([*self.common_kinds, *members])], self.prefix)
        if self._full_names[name] in self.common_kinds or draft is None:
            return self._full_names[name]
        return full_name(name, draft.names(), self.prefix)

    def sought(self) -> list[tuple[str, bytes]]:
        return [(self.resolve(name), text) for name, text in sought_in(self.where)]

    def tests(self) -> tuple[Test, ...]:
        return ()

    def required(self) -> Iterable[Pattern]:
        return [Ending(pattern.text, self.prefix) for pattern in super().required()]

    def conclude(self, findings: Findings) -> Iterator[str]:
        return iter(())

    def _picked(self, items: Items, resolve: Callable[[str], str]) -> tuple[Views, Views]:
        """The items that `where` picks, and the others."""
        shared: dict[Any, Any] = {}
        picked = views = {number: self.view(items, number, resolve, shared) for number in range(items.count)}
        for condition in self.where.conditions if self.where else ():
            picked = {number: view for number, view in picked.items() if condition.holds(view)}
        for function in self.where.functions if self.where else ():
            alone = zip(picked, items.each_alone(picked), strict=True)
            picked = {number: views[number] for number, draft in alone if call(function, Record._of(draft, None))}
        return picked, {number: view for number, view in views.items() if number not in picked}

    def _store(self, items: Items, name: str, kind: Kind, by_item: Mapping[int, Sequence[Any]]) -> None:
        if items.is_aligned(name):
            items.put(name, kind, by_item)
        elif len(by_item) == items.count:
            items.write(name, kind, [by_item[number] for number in range(items.count)])
        elif name not in items.sizes:
            command = f"{self.verb} {name.removeprefix(self.prefix)}=VALUE"
            raise Error(
                f"the record has no {name}, so the {self.noun}s that are not set would have no value",
                hint=f"First give every {self.noun} one, with `tfredit {command}` and no --where.",
            )


def _within_item(description: Description) -> Description:
    """Of a nested sequence, an item has a list whose length varies."""
    if len(description.sequences) < 2:
        return description
    if description.form == "array" and description.shape is not None and not description.is_packed:
        description = description._replace(shape=(None, *description.shape))
    return description._replace(sequences=())
