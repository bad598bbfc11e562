"""What tables of boxes and COCO files have in common: images of a stated size, with boxes in pixels."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import isfinite
from typing import Any, TypeVar

from tfredit.convert import detection as layout
from tfredit.convert.imports.embedding import Embedder, File
from tfredit.convert.imports.request import Findings, Incoming
from tfredit.convert.imports.roots import BadRow
from tfredit.errors import import_extra, plural
from tfredit.records.images import image_size
from tfredit.records.values import Kind, encode_text

T = TypeVar("T")
Size = tuple[int, int]

# As a share of the size. Rounding and a slip of the mouse stay within it; another scale or another order does not.
OVERSHOOT = 0.1
_ROUNDING = 2**-24  # which a float32 does not show beside 1
_EXIF = re.compile(rb"(?:Exif\0\0|eXIf)((?:II\*\0|MM\0\*).{0,65536})", re.DOTALL)
_EXIF_REACH, _ORIENTATION = 1 << 17, 0x0112


class DetectionRecords:
    def __init__(self, embedder: Embedder, findings: Findings, clip: bool) -> None:
        self._embedder, self._findings, self._clip = embedder, findings, clip
        self._clipped = 0

    def incoming(
        self,
        kinds: Mapping[str, Kind],
        images: Iterable[T],
        file_of: Callable[[T], File],
        features_of: Callable[[T], Mapping[str, Any]],
    ) -> Incoming:
        def rows() -> Iterator[list[Any]]:
            for image in self._embedder.fetching(images, lambda image: [file_of(image)]):
                clipped = self._clipped
                try:
                    features = features_of(image)
                    yield [features[name] for name in kinds]
                except BadRow as error:
                    self._clipped = clipped
                    self._findings.reject(error)
            if self._clipped:
                self._findings.warnings.append(f"clipped the box of {plural(self._clipped, 'object')} to its image")

        self._findings.types.update(kinds)
        return Incoming.of_rows(kinds, rows())

    def read(self, file: File, stated: Size | None, may_be_turned: bool) -> tuple[bytes, Size]:
        """`may_be_turned` if there are boxes, and they may have been drawn on the image as a viewer shows it."""
        image, name = self._embedder.read(file), file.written
        if not (size := image_size(image) or stated) or min(size) <= 0:
            raise BadRow(f"the size of {name!r} is not known", hint="Give its width and height.")
        orientation = _orientation(image) if may_be_turned else 1
        shows_stored_pixels = orientation > 4 and stated == size != size[::-1]  # From 5 on, the sides change places.
        if orientation > 1 and not shows_stored_pixels:
            raise BadRow(
                f"an EXIF tag turns {name!r}, and TensorFlow ignores it, so the boxes may miss their objects",
                hint="If they were drawn on the upright image, save it so (`mogrify -auto-orient`). "
                "If not, remove the tag (`exiftool -Orientation=`).",
            )
        if stated and stated != size and (may_be_turned or stated != size[::-1]):
            raise BadRow(
                f"its size is given as {stated[0]}×{stated[1]}, but {name!r} is {size[0]}×{size[1]}",
                hint="Give the image's own width and height, and the boxes in its pixels.",
            )
        return image, size

    def fractions(self, corners: Sequence[float], size: Size, keep_outside: bool = False) -> list[float]:
        xmin, ymin, xmax, ymax = corners
        span = f"x goes from {xmin:g} to {xmax:g}, y from {ymin:g} to {ymax:g}"
        if not (all(map(isfinite, corners)) and xmin <= xmax and ymin <= ymax):
            raise BadRow(f"this is no box: {span}", hint="Correct it.")
        box = [corner / extent for corner, extent in zip(corners, size * 2, strict=True)]
        if keep_outside or (reach := max(-min(box), max(box) - 1)) <= 0:
            return box
        is_outside = max(box[:2]) >= 1 or min(box[2:]) <= 0
        if is_outside or (reach > OVERSHOOT and not self._clip):
            raise BadRow(
                f"the box {'lies' if is_outside else 'reaches far'} outside its image of {size[0]}×{size[1]}: {span}",
                hint="Check the scale and the order of its numbers."
                + " If the object does go on past the edge, add --clip." * (not is_outside),
            )
        self._clipped += reach > _ROUNDING
        return [min(max(corner, 0.0), 1.0) for corner in box]

    def features(
        self, filename: bytes, image: bytes, size: Size, names: Sequence[str], boxes: Sequence[Sequence[float]]
    ) -> dict[str, Any]:
        return {
            layout.FILENAME: filename,
            layout.SOURCE_ID: filename,
            layout.FORMAT: layout.format_of(image).encode(),
            layout.WIDTH: size[0],
            layout.HEIGHT: size[1],
            **{edge: [box[at] for box in boxes] for at, edge in enumerate(layout.EDGES)},
            layout.TEXTS: list(map(encode_text, names)),
            layout.IDS: [self._findings.classes[name] for name in names],
            layout.IMAGE: image,
        }


def _orientation(image: bytes) -> int:
    if not (found := _EXIF.search(image, 0, _EXIF_REACH)):
        return 1
    exif = import_extra("PIL.Image", "images").Exif()
    try:
        exif.load(found[1])
        return int(exif[_ORIENTATION]) if exif.get(_ORIENTATION) in range(1, 9) else 1
    except Exception:  # Damaged EXIF raises many kinds, and turns nothing.
        return 1
