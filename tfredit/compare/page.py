"""The HTML page of a comparison."""

from __future__ import annotations

from itertools import islice, zip_longest
from typing import NamedTuple

from tfredit.compare.cursor import Found
from tfredit.compare.result import Diff
from tfredit.errors import Error
from tfredit.pages.render import render
from tfredit.pages.thumbnails import data_uri
from tfredit.records.forms import NotAnExample, open_draft
from tfredit.records.images import image_format
from tfredit.records.messages import steps_of

_MAX_SIDE = 320
_MAX_PICTURE_BYTES = 20 * 1000 * 1000
# How many of each the page shows. Together with the limit on one value, these bound its size.
_MAX = {"cards": 1000, "features": 200, "transitions": 50, "changes": 20, "pictures": 4, "name": 200, "value": 1000}


class Picture(NamedTuple):
    """One image of a record on both sides, as `data:` URIs."""

    name: str
    old: str | None
    new: str | None
    is_same: bool


class Page:
    def __init__(self) -> None:
        self._pictures: list[list[Picture]] = []  # for each listed difference
        self._room = _MAX_PICTURE_BYTES
        self._warning: str | None = None

    def add_pictures(self, old: Found | None, new: Found | None) -> None:
        """Changed images come first. An unchanged one still shows what a label is about."""
        if len(self._pictures) == _MAX["cards"]:
            return
        before, after = _images_in(old), _images_in(new)
        images = [
            (name, *pair)
            for name in sorted(before.keys() | after.keys())
            for pair in zip_longest(before.get(name, ()), after.get(name, ()))
        ]
        images.sort(key=lambda image: image[1] == image[2])
        pictures = (self._picture(*image) for image in islice(images, _MAX["pictures"]))
        self._pictures.append([picture for picture in pictures if picture.old or picture.new])

    def render(self, old_name: str, new_name: str, result: Diff) -> str:
        cards = list(zip(result.differences, self._pictures, strict=False))
        return render(
            "diff.html",
            old_name=old_name,
            new_name=new_name,
            result=result,
            cards=cards,
            warning=self._warning,
            most=_MAX,
        )

    def _picture(self, name: str, old: bytes | None, new: bytes | None) -> Picture:
        return Picture(name, self._thumbnail(old), None if old == new else self._thumbnail(new), old == new)

    def _thumbnail(self, image: bytes | None) -> str | None:
        if image is None or self._warning:
            return None
        if self._room <= 0:
            self._warning = "The later records have no images, to keep the page small."
            return None
        try:
            uri = data_uri(image, _MAX_SIDE)
        except Error as error:  # Without Pillow, the rest of the page is still of use.
            self._warning = f"There are no images, because {error.message}."
            return None
        self._room -= len(uri or "")
        return uri


def _images_in(record: Found | None) -> dict[str, list[bytes]]:
    if record is None:
        return {}
    try:
        entries = open_draft(record.shown).entries()
    except NotAnExample:
        return {"(record)": [record.payload]} if image_format(record.payload) else {}
    return {
        name: [value for step in steps_of(entry) for value in step.bytes_list.value if image_format(value)]
        for _, name, entry in entries
    }
