"""What the page's search box knows of a record: its values, and not only those that the card has room for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from tfredit.documents.label_map import LabelMap
from tfredit.errors import Error
from tfredit.pages.cards import MAX_UNFOLDED, all_values
from tfredit.records.content import as_text
from tfredit.records.descriptions import PLAIN, Description, Descriptions, is_class
from tfredit.records.display import show_number
from tfredit.records.draft import Draft
from tfredit.records.messages import Message


def searched(draft: Draft, descriptions: Descriptions, classes: LabelMap | None) -> dict[str, Any]:
    """Each feature's distinct `values` in lower case, and the features whose values were too many and are `cut`."""
    values, cut = [], []
    for _, name, entry in draft.entries():
        description = descriptions.get(name, PLAIN)
        names = [(word, number) for number, word in enumerate(description.value_names)]
        names += classes.ids.items() if classes and is_class(name, descriptions) else ()
        words, room = [], MAX_UNFOLDED
        for word in _words(dict.fromkeys(_elements(entry, description)), names):
            words.append(word[:room].lower())
            if (room := room - len(word) - 1) < 0:
                cut.append(name.lower())
                break
        values.append((name.lower(), words))
    return {"values": values, "cut": cut}


def _elements(entry: Message, description: Description) -> Iterator[Any]:
    """Its values, with packed arrays opened. A float that is not a float32 comes as its digits."""
    for value in all_values(entry):
        if isinstance(value, bytes) and (own := description.holding([value])).is_packed:
            from tfredit.records.arrays.codec import unpack

            with suppress(Error):
                array = unpack(value, own)
                elements = array.ravel().tolist()
                yield from map(str, elements) if array.dtype.name == "float64" else elements
        else:
            yield value


def _words(values: Collection[Any], names: Iterable[tuple[str, int]]) -> Iterator[str]:
    yield from (name for name, number in names if number in values)
    for value in values:
        if not isinstance(value, bytes):
            yield show_number(value)
        elif (text := as_text(value)) is not None:
            yield text
