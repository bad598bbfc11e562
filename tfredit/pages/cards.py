"""What a page shows of one record, as the macro `card` draws it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tfredit.documents.label_map import LabelMap
from tfredit.ops.boxes.faults import BoxRules, box_faults
from tfredit.pages.boxes import MAX_LABEL
from tfredit.pages.pictures import Painter, Picture, Scene
from tfredit.records.content import as_text
from tfredit.records.descriptions import PLAIN, Description, Descriptions, is_class
from tfredit.records.display import MAX_TEXT, show_entry, show_feature, show_value
from tfredit.records.draft import Draft
from tfredit.records.items.boxes import OBJECT_PREFIX
from tfredit.records.items.steps import steps_in
from tfredit.records.messages import Message, steps_of, values_of

MAX_UNFOLDED = 20_000  # characters of one feature
IDENTIFIER = re.compile(r"(^|[/_])(file_?name|path|id)$", re.IGNORECASE)

_MAX_WARNINGS = 3
_MAX_UNFOLDED_VALUES = 500
_MAX_STEP_FEATURES = 12


class Row(NamedTuple):
    name: str
    shown: str
    unfolded: str = ""  # where `shown` is abridged
    by_step: Sequence[str] = ()


class Card(NamedTuple):
    place: str
    name: str
    label: str | None
    pictures: list[Picture]
    steps: list[int]  # those that the slider shows
    step_count: int
    rows: list[Row]
    warnings: list[str]


def card_of(
    draft: Draft,
    place: str,
    scene: Scene,
    painter: Painter,
    descriptions: Descriptions,
    classes: LabelMap | None = None,
) -> Card:
    episode = steps_in(draft, descriptions)
    count = max(scene.step_count, episode.count)
    steps = painter.steps_to_show(count)
    pictures = [painter.draw(scene, name, steps) for name in scene.images]
    aligned = [name for name in episode.sizes if name not in scene.images and episode.is_aligned(name)]
    stepping = aligned[:_MAX_STEP_FEATURES] if episode.count == count > 1 else []

    def show_step(name: str, step: int) -> str:
        feature, whole = episode.feature(name, step), descriptions.get(name)
        return show_feature(feature, description=whole and whole._replace(sequences=whole.sequences[1:]))

    rows = []
    for _, name, entry in draft.entries():
        shown = show_entry(entry, description=descriptions.get(name))
        by_step = [show_step(name, step) for step in steps] if name in stepping else []
        rows.append(Row(name, shown, _unfolded(entry, descriptions.get(name)) if "…" in shown else "", by_step))
    rows.sort(key=lambda row: (not is_class(row.name, descriptions), not row.by_step))
    warnings = [
        f"{picture.name}{f', step {step}' * (len(picture.frames) > 1)}: {frame.fault}"
        for picture in pictures
        for step, frame in zip(steps, picture.frames, strict=False)
        if frame and frame.fault
    ][:_MAX_WARNINGS]
    if scene.boxes or any(name.startswith(OBJECT_PREFIX + "bbox") for name in draft.names()):
        rules = BoxRules(label_map=classes.ids if classes else None, descriptions=descriptions)
        warnings += (message for message, _ in islice(box_faults(draft, rules), _MAX_WARNINGS))
    return Card(place, name_of(draft), _label(draft, descriptions, classes), pictures, steps, count, rows, warnings)


def name_of(draft: Draft) -> str:
    """The file name or id by which people know the record, if it has one."""
    for name in sorted(filter(IDENTIFIER.search, draft.features), key=lambda name: (name.endswith("id"), name)):
        match values_of(draft.features[name]):
            case [bytes(data)] if text := as_text(data):
                return text[-MAX_TEXT:]
    return ""


def all_values(entry: Message) -> Iterator[Any]:
    return (value for step in steps_of(entry) for value in values_of(step))


def _unfolded(entry: Message, description: Description | None) -> str:
    """A long text, or a long list of plain values."""
    if (description or PLAIN).is_packed:
        return ""
    values = list(islice(all_values(entry), _MAX_UNFOLDED_VALUES + 1))
    texts = [as_text(value) for value in values if isinstance(value, bytes)]
    if None in texts:
        return ""
    whole = "\n".join(filter(None, texts)) or ", ".join(show_value(value, False, description) for value in values)
    return whole[:MAX_UNFOLDED] + " …" * (len(whole) > MAX_UNFOLDED or len(values) > _MAX_UNFOLDED_VALUES)


def _label(draft: Draft, descriptions: Descriptions, classes: LabelMap | None) -> str | None:
    """The class of the whole record."""
    names = [name for name in draft.features if is_class(name, descriptions)]
    for name in sorted(names, key=lambda name: (len(name), name)):
        values, description = values_of(draft.features[name]), descriptions.get(name)
        is_of_a_part = name.startswith(OBJECT_PREFIX) or (description and description.sequences)
        if len(values) == 1 and not is_of_a_part and not _is_long(values[0]):
            known = classes.names.get(values[0]) if classes else None
            shown = show_feature(draft.features[name], description=None if known else description)
            return f"{name}: {shown}{f' ({known})' if known else ''}"
    return None


def _is_long(value: object) -> bool:
    return isinstance(value, bytes) and len(value) > MAX_LABEL
