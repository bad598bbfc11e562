"""Whether TFDS reads surveyed records as features.json describes them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tfredit.errors import plural
from tfredit.records.arrays.dtypes import DTYPES
from tfredit.records.descriptions import Description
from tfredit.sidecars.tfds.lists import divides, fixed_size, is_open, list_kind, list_size
from tfredit.sidecars.tfds.survey.findings import (
    Extreme,
    Flaw,
    ImageHeader,
    Listed,
    Location,
    PackedSize,
    Survey,
    Trait,
    Uneven,
)
from tfredit.sidecars.tfds.tree import Branch, Tree


class Mismatch(NamedTuple):
    """`key` holds `found`, which `rule` forbids."""

    key: str
    found: str
    rule: str
    place: Location

    def sentence(self, verb: str) -> str:
        return f"{self.key!r} {verb} {self.found}" + (f", but {self.rule}" if self.rule else "")


def mismatches(tree: Tree, survey: Survey) -> Iterator[Mismatch]:
    """One for each rule that a feature breaks."""
    seen = set()
    for mismatch in (*_of_values(tree, survey), *_of_steps(tree, survey)):
        if (cause := (mismatch.key, re.sub(r"\d+", "", mismatch.rule or mismatch.found))) not in seen:
            seen.add(cause)
            yield mismatch


def fits_length(leaf: Branch, description: Description, listed: Listed) -> bool:
    if listed.kind is None and leaf.node.is_optional:
        return True
    steps = leaf.sequences[0].length if len(description.sequences) == 1 else None
    may_repeat = is_open(description) or (bool(description.sequences) and steps is None)
    return divides(list_size(description) * (steps or 1), listed.length, may_repeat)


def sequence_members(tree: Tree) -> dict[str, dict[str, Branch]]:
    """For each outermost sequence, the keys that have equally many values for each of its steps."""
    sequences: dict[str, dict[str, Branch]] = {}
    for leaf in tree.leaves():
        for key, each in leaf.descriptions().items():
            if len(each.sequences) == 1 and leaf.is_known and list_size(each) and not is_open(each):
                sequences.setdefault(each.sequences[0], {})[key] = leaf
    return sequences


class StepCounter:
    def __init__(self, members: Mapping[str, Branch]) -> None:
        self._sizes = {key: list_size(leaf.descriptions()[key]) for key, leaf in members.items()}

    def __call__(self, lengths: Mapping[str, int]) -> dict[str, float]:
        """The number of steps according to each member, in a record whose features have these lengths."""
        return {key: lengths[key] / size for key, size in self._sizes.items() if key in lengths}


def _of_steps(tree: Tree, survey: Survey) -> Iterator[Mismatch]:
    for counter in map(StepCounter, sequence_members(tree).values()):
        for profile, place in survey.profiles.items():
            counts = counter(dict(profile))
            votes = Counter(counts.values())  # A member that was not surveyed has stayed as it was.
            commonest = max(counts, key=lambda key: (key not in survey.traits, votes[counts[key]]), default="")
            for key, count in counts.items():
                if count != counts[commonest] and count.is_integer():
                    rule = f"it is out of step with {commonest!r}, which has {counts[commonest]:g}"
                    yield Mismatch(key, plural(int(count), "step"), rule, place)


def _of_values(tree: Tree, survey: Survey) -> Iterator[Mismatch]:
    for key, leaf in tree.owners(survey.traits).items():
        if leaf.is_known:
            description = leaf.descriptions()[key]
            for trait, place in sorted(survey.traits[key].items(), key=lambda item: item[1]):
                if broken := _broken_rule(leaf, key, description, trait):
                    yield Mismatch(key, *broken, place)


def _broken_rule(leaf: Branch, key: str, description: Description, trait: Trait) -> tuple[str, str] | None:
    """What was found, and the rule."""
    is_image, shape = description.form in ("image", "mask"), description.shape or ()
    match trait:
        case Listed(kind, _) if kind not in (None, list_kind(description)):
            return f"{kind} values", f"TFDS expects {list_kind(description)}"
        case Listed(kind, length) if not fits_length(leaf, description, trait):
            whole = (*(each.length for each in leaf.sequences), *(shape if list_size(description) > 1 else ()))
            return plural(length, "value") if kind else "nothing", f"its shape is {whole}"
        case Extreme(value) if value < 0 and "/ragged_row_lengths_" in key:
            return str(value), "that is no length"
        case Extreme(value) if description.form == "class" and (count := leaf.node.classes):
            return None if -1 <= value < count else (str(value), f"its numClasses is {count}")  # -1 means unknown.
        case Extreme(value) if list_kind(description) == "int64" and not _holds(description.dtype or "", value):
            return str(value), f"its dtype is {description.dtype}"
        case PackedSize(size) if description.storage != "list" and description.dtype in DTYPES:
            if not divides(fixed_size(shape) * DTYPES[description.dtype].size, size, None in shape):
                return plural(size, "byte"), f"it is a {description.dtype} of shape {shape}"
        case ImageHeader() if is_image:
            return _broken_image_rule(description, trait)
        case Uneven() if [each.name for each in leaf.sequences] == ["Sequence"] and leaf.node.description.shape:
            return "elements of different sizes in one record", "TFDS stacks those of a Sequence"
        case Flaw(reason) if is_image or description.storage != "list" or len(description.sequences) > 1:
            return reason, "it is listed as an Image" if is_image and "no image" in reason else ""
    return None


def _holds(dtype: str, value: int) -> bool:
    if narrow := re.fullmatch(r"(u?)int(8|16|32)", dtype):
        count = 2 ** int(narrow[2])
        return value in (range(count) if narrow[1] else range(-count // 2, count // 2))
    return dtype != "bool" or value in (0, 1)


def _broken_image_rule(description: Description, picture: ImageHeader) -> tuple[str, str] | None:
    """TFDS converts the channels of an image to those of the shape, where TensorFlow can."""
    found, shape = f"a {picture.format} image", description.shape or (None,) * 3
    if picture.format not in (("GIF", "WebP") if len(shape) > 3 else ("PNG", "JPEG", "BMP")):
        return found, f"TFDS cannot decode that to the shape {shape}"
    if description.dtype == "float32" and (picture.format, picture.channels) != ("PNG", 4):
        return found, "TFDS keeps floats in the four channels of a PNG"
    if picture.format == "JPEG" and shape[-1] not in (None, 0, 1, 3):
        return found, f"its shape is {shape}"
    if any(new and old and new != old for new, old in zip(picture[1:3], shape[-3:-1], strict=True)):
        return f"an image of {picture.width or '?'}x{picture.height or '?'} pixels", f"its shape is {shape}"
    return None
