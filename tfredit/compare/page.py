"""The HTML page of a comparison."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple

from tfredit.changes.comparison import Comparison
from tfredit.changes.sequences import SequenceChange
from tfredit.changes.words import changed_passages
from tfredit.compare.cursor import Found
from tfredit.compare.result import Diff, Difference
from tfredit.errors import Error
from tfredit.pages.cards import MAX_UNFOLDED, name_of
from tfredit.pages.pictures import MAX_PICTURES, Painter, Picture, Scene
from tfredit.pages.render import render
from tfredit.records.content import as_text
from tfredit.records.descriptions import Description
from tfredit.records.display import MAX_TEXT
from tfredit.records.draft import Draft
from tfredit.records.forms import NotAnExample, open_draft

_MAX_BYTES = 30 * 1000 * 1000  # of pictures and whole texts
# How many of each the page shows. Together with the limit on one value, these bound its size.
_MAX = {"cards": 1000, "features": 200, "transitions": 50, "changes": 20, "name": 200, "value": 1000}
_SHORT = 24  # characters, of a value whose changed words need no mark


class Step(NamedTuple):
    old: int | None
    new: int | None
    kind: str

    def __str__(self) -> str:
        numbers = " → ".join(str(number) for number in dict.fromkeys(self[:2]) if number is not None)
        return f"step {numbers}{', ' * bool(self.kind)}{self.kind}"


class Card(NamedTuple):
    difference: Difference
    name: str
    pictures: Sequence[Picture] = ()
    steps: Sequence[Step] = ()
    texts: dict[str, tuple[str, str]] | None = None  # the long ones, whole


class DiffPage:
    def __init__(self, comparison: Comparison) -> None:
        self._descriptions = comparison.old, comparison.new
        self._cards: list[Card] = []
        self._painter = Painter()
        self._warning: str | None = None

    def add(self, difference: Difference, old: Found | None, new: Found | None) -> None:
        if len(self._cards) == _MAX["cards"]:
            return
        drafts = _draft_of(old), _draft_of(new)
        card = Card(difference, " → ".join(dict.fromkeys(filter(None, map(name_of, drafts)))))
        if self._painter.spent > _MAX_BYTES:
            self._warning = "The later records have no images or whole texts, to keep the page small."
        else:
            card = card._replace(texts=dict(self._long_texts(difference, drafts)))
            try:
                card = self._with_pictures(card, drafts)
            except Error as error:  # Without Pillow, the rest of the page is still of use.
                self._warning = f"There are no images, because {error.message}."
        self._cards.append(card)

    def render(self, old_name: str, new_name: str, result: Diff) -> str:
        names = {"old_name": old_name, "new_name": new_name}
        return render(
            "diff.html", **names, result=result, cards=self._cards, warning=self._warning, most=_MAX, marked=_marked
        )

    def _long_texts(self, difference: Difference, drafts: Sequence[Draft]) -> Iterator[tuple[str, tuple[str, str]]]:
        for name in list(difference.changes)[: _MAX["changes"]]:
            old, new = (_text_of(draft, name) for draft in drafts)
            if max(len(old), len(new)) > MAX_TEXT:
                self._painter.spent += len(old) + len(new)
                yield name, (old, new)

    def _with_pictures(self, card: Card, drafts: Sequence[Draft]) -> Card:
        """Changed pictures come first. An unchanged one still shows what a label is about."""
        scenes = list(map(Scene, drafts, self._descriptions))
        for side, draft in enumerate(drafts):  # Where the other side has a picture, other bytes are a damaged one.
            if lost := [name for name in scenes[1 - side].images if name not in scenes[side].images and name in draft]:
                images = dict.fromkeys(lost, Description("image", "content"))
                arrays = {name: each for name, each in self._descriptions[side].items() if each.form == "array"}
                scenes[side] = Scene(draft, {**self._descriptions[side], **images, **arrays})
        old, new = scenes
        is_same = {name: old.content(name) == new.content(name) for name in {**old.images, **new.images}}
        if not is_same:
            return card
        if old.boxes != new.boxes and card.difference.kind == "changed":
            _mark_boxes(old, new, card.difference.sequences)
        steps = _paired_steps(old.step_count, new.step_count, card.difference.sequences)
        wanted = [at for at, step in enumerate(steps) if step.kind]
        steps = [steps[at] for at in self._painter.steps_to_show(len(steps), wanted)]
        pictures = [
            self._painter.draw(scene, name, [getattr(step, side) for step in steps])._replace(
                side="same" if is_same[name] else side
            )
            for name in sorted(is_same, key=is_same.__getitem__)[:MAX_PICTURES]
            for side, scene in [("old", old), ("new", new)][: 1 if is_same[name] else 2]
            if name in scene.images
        ]
        return card._replace(pictures=pictures, steps=steps)


def _draft_of(record: Found | None) -> Draft:
    try:
        return open_draft(record.shown if record else b"")
    except NotAnExample:
        assert record
        draft = Draft(b"")
        draft.write("(record)", "bytes", [record.payload])
        return draft


def _text_of(draft: Draft, name: str) -> str:
    values = draft.features[name].bytes_list.value if name in draft.features else ()
    text = "\n".join(as_text(value) or "" for value in values).strip("\n")
    return text[:MAX_UNFOLDED] + " …" * (len(text) > MAX_UNFOLDED)


def _mark_boxes(old: Scene, new: Scene, sequences: Sequence[SequenceChange]) -> None:
    """A box is marked if the other side has none like it, or its object has changed in another way."""
    items = [(each.prefix, item) for each in sequences if each.noun == "object" for item in each.items if item.changes]
    looks = [{(box.step, *box.corners, box.label) for box in scene.boxes} for scene in (old, new)]
    for scene, mark, others in (old, "old", looks[1]), (new, "new", looks[0]):
        changed = {(prefix, getattr(item, mark)) for prefix, item in items}
        scene.boxes = [
            box._replace(mark="same" if is_same and box[:2] not in changed else mark)
            for box in scene.boxes
            for is_same in [(box.step, *box.corners, box.label) in others]
        ]
    places = {(box.step, *box.corners) for box in new.boxes}
    new.boxes += [box._replace(mark="was") for box in old.boxes if (box.step, *box.corners) not in places]


def _paired_steps(old: int, new: int, sequences: Sequence[SequenceChange]) -> list[Step]:
    """Each step beside the one that it became, if the pictures have as many steps as a matched sequence."""
    fitting = (each for each in sequences if (each.noun, each.old_count, each.new_count) == ("step", old, new))
    told = [Step(item.old, item.new, item.kind) for each in islice(fitting, 1) for item in each.items]
    others = set(range(old)) - {step.old for step in told}, set(range(new)) - {step.new for step in told}
    steps = told + [Step(before, after, "") for before, after in zip_longest(*map(sorted, others))]
    # A removed step goes after the one that was before it.
    places, place = {}, -1
    for step in sorted(steps, key=lambda step: step.old or 0):
        place = place if step.new is None or step.old is None else step.new
        places[step] = (place, 1) if step.new is None else (step.new, 0)
    return sorted(places, key=places.__getitem__)


def _marked(old: str, new: str) -> list[list[str]]:
    """Each text in parts, of which every second has changed."""
    passages = changed_passages(old, new, 1) if min(len(old), len(new)) > _SHORT else []
    sides = []
    for side, text in enumerate((old, new)):
        cuts = [0, *(at for passage in passages for at in passage[side]), len(text)]
        sides.append([text[start:stop] for start, stop in pairwise(cuts)])
    return sides
