"""The page that shows groups of repeats side by side."""

from __future__ import annotations

from collections.abc import Sequence

from tfredit.curate.groups import Group
from tfredit.errors import describe_place
from tfredit.pages.cards import Card, card_of
from tfredit.pages.pictures import Painter, Scene
from tfredit.pages.render import render
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft


class GroupsPage:
    def __init__(self) -> None:
        self._painter = Painter()
        self._cards: dict[str, Card] = {}
        self._sections: list[tuple[str, Sequence[Group], int]] = []

    def add_record(self, draft: Draft, descriptions: Descriptions) -> None:
        place = describe_place(draft.file, draft.position)
        self._cards[place] = card_of(draft, place, Scene(draft, descriptions), self._painter, descriptions)

    def add_section(self, heading: str, groups: Sequence[Group], total: int) -> None:
        self._sections.append((heading, groups, total))

    def render(self) -> str:
        return render("groups.html", sections=self._sections, cards=self._cards)
