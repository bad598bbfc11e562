"""The cards of a page, each with what the search box and the command for ticked records need to know of it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from tfredit.documents.label_map import LabelMap
from tfredit.errors import describe_place
from tfredit.inspect.view.commands import Target, survey, target_of
from tfredit.inspect.view.search import searched
from tfredit.pages.cards import Card, card_of
from tfredit.pages.pictures import Painter, Scene
from tfredit.pages.pixels import Shape
from tfredit.records.descriptions import Descriptions
from tfredit.records.draft import Draft
from tfredit.storage.store import Shard


class Cards:
    def __init__(
        self, shards: Sequence[Shard], descriptions: Descriptions, shape: Shape | None, classes: LabelMap | None
    ) -> None:
        self.all: list[tuple[Card, dict[str, Any], Target | None]] = []
        self.has_shape = False
        self._descriptions, self._shape, self._classes, self._painter = descriptions, shape, classes, Painter()
        self._editable = {shard.path: shard for shard in shards if shard.size is not None}
        self._numbers: dict[str, int] = {}  # of the files that have a card
        # Headings leave out only the folder that all files share.
        folders = zip(*(shard.path.replace(os.sep, "/").split("/")[:-1] for shard in shards), strict=False)
        self._shared = sum(len(names[0]) + 1 for names in takewhile(lambda names: len(set(names)) == 1, folders))

    def add(self, draft: Draft) -> None:
        descriptions, classes, target = self._descriptions, self._classes, None
        scene = Scene(draft, descriptions, self._shape, classes)
        place = describe_place(draft.file[self._shared :], draft.position)
        card = card_of(draft, place, scene, self._painter, descriptions, classes)
        if draft.file in self._editable:
            target = target_of(draft, self._numbers.setdefault(draft.file, len(self._numbers)), descriptions)
        self.all.append((card, searched(draft, descriptions, classes), target))
        self.has_shape |= scene.has_shape

    def survey(self) -> dict[str, Any]:
        others = [shard for path, shard in self._editable.items() if path not in self._numbers]
        targets = [target for *_, target in self.all if target]
        return survey([self._editable[path] for path in self._numbers], others, targets)
