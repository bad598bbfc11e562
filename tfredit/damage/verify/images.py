"""verify --images: finding the features that hold images, and the values among them that do not decode."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from tfredit.damage.salvage.findings import Run
from tfredit.damage.verify.report import Faults
from tfredit.records.draft import Draft
from tfredit.records.images import ImageTooLarge, UnreadableImage, image_format, open_image
from tfredit.records.messages import kind_of, steps_of, values_of

_HINT = "`tfredit delete --where 'not decodes(NAME)'` removes such records."
_IMAGE_NAME = r"(?i)(.*[/_])?(image|img|jpe?g|png)s?([/_](encoded|raw|bytes|data))?"


class ImageFindings:
    """For one file. Any bytes value that does not decode is a suspect, until it is known which features are images."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.values: dict[str, Counter[str]] = {}
        self.suspects: dict[str, Faults] = {}

    def look_at(self, draft: Draft, run: Run, number: int) -> None:
        for _, name, entry in draft.entries():
            values = [value for step in steps_of(entry) if kind_of(step) == "bytes" for value in values_of(step)]
            for position, value in enumerate(values):
                verdict, problem = _judge(value)
                self.values.setdefault(name, Counter())[verdict] += 1
                if problem:
                    suspects = self.suspects.get(name) or self.suspects.setdefault(name, Faults(self._path))
                    which = f"{name}[{position}]" if len(values) > 1 else name
                    suspects.add("image", f"{which}: {problem}", _HINT, *run.place(number))

    def extend(self, later: ImageFindings) -> None:
        for name, verdicts in later.values.items():
            self.values.setdefault(name, Counter()).update(verdicts)
        for name, suspects in later.suspects.items():
            self.suspects.setdefault(name, Faults(self._path)).extend(suspects)


def image_features(files: Iterable[ImageFindings]) -> dict[str, Counter[str]]:
    """The features that hold images, with the verdicts on their values."""
    values: dict[str, Counter[str]] = {}
    for file in files:
        for name, verdicts in file.values.items():
            values.setdefault(name, Counter()).update(verdicts)
    return {name: verdicts for name, verdicts in values.items() if _holds_images(name, verdicts)}


def image_warnings(features: dict[str, Counter[str]]) -> Iterator[str]:
    if not features:
        yield "no feature holds images, so --images checked nothing"
    for name, verdicts in features.items():
        if verdicts["too large"]:
            yield f"{name} has images that are too large to check: {verdicts['too large']:,} of {verdicts.total():,}"


def _holds_images(name: str, verdicts: Counter[str]) -> bool:
    # Raw pixels can start like an image by chance, but they do not decode.
    if verdicts["decodes"] or verdicts["too large"] or verdicts["damaged"] > verdicts["other"]:
        return True
    return bool(re.fullmatch(_IMAGE_NAME, name)) and verdicts["empty"] > 0 and not verdicts["other"]


def _judge(value: Any) -> tuple[str, str | None]:
    if value and not image_format(value) and not _has_rarer_signature(value):
        return "other", "the bytes are not an image in a known format"
    try:
        open_image(value)
    except ImageTooLarge:
        return "too large", None
    except UnreadableImage as error:
        return "empty" if not value else "damaged" if image_format(value) else "other", error.message
    return "decodes", None


def _has_rarer_signature(value: bytes) -> bool:
    """AVIF, JPEG 2000 or PPM. To ask Pillow about every piece of text would take long."""
    return value[4:8] in (b"ftyp", b"jP  ") or bool(re.match(rb"\xff\x4f\xff\x51|P[1-6]\s", value))
