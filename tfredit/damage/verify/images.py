"""verify --images: the values that TensorFlow does not decode, and the stale sizes, formats and digests."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from shlex import quote
from typing import Any, NamedTuple

from tfredit.damage.verify.report import Faults
from tfredit.expr.scanner import feature_name
from tfredit.records.display import show_value
from tfredit.records.draft import Draft
from tfredit.records.images.decoding import MAX_PIXELS, ImageTooLarge, UnreadableImage, foreign_format
from tfredit.records.images.facts import DIGESTS, SIDES, Fact, Picture, facts_of, is_like, parts_of, spelled
from tfredit.records.images.headers import any_format, pixel_size
from tfredit.records.images.png import MAX_SIDE
from tfredit.records.messages import kind_of, steps_of, values_of
from tfredit.records.values import Kind
from tfredit.sidecars.tfds.survey.findings import Location

_IMAGE_NAME = r"(?i)(.*[/_])?(image|img|jpe?g|png)s?([/_](encoded|raw|bytes|data))?"
_CHECKED_FACTS = (*SIDES, "channels", "shape", "format", *DIGESTS)
_GREY = "\0grey"  # ImageNet and VOC state three channels for their few grey images too, which are decoded to three.
_TENSORFLOW_LIMIT = 2**29  # of a JPEG's samples, and of a PNG's pixels


class _Judged(NamedTuple):
    verdict: str
    problem: str | None = None
    hint: str = "`tfredit delete --where {damaged}` removes such records."


class ImageFindings:
    """For one file. Every fault is only a suspect until the whole dataset has shown what each feature holds."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.verdicts: dict[str, Counter[str]] = {}
        self.suspects: dict[str, Faults] = {}

    def look_at(self, draft: Draft, place: Location) -> None:
        images: dict[str, list[Picture | None]] = {}
        for _, name, entry in draft.entries():
            values = [value for step in steps_of(entry) if kind_of(step) == "bytes" for value in values_of(step)]
            judged = list(map(_judge, values))
            for position, (verdict, problem, hint) in enumerate(judged):
                self._count(name, verdict)
                if problem:
                    which = f"{name}[{position}]" if len(values) > 1 else name
                    self._suspects(name).add("image", f"{which}: {problem}", _hint(hint, name, len(values) > 1), *place)
            if any(each.verdict not in ("other", "empty") for each in judged):
                are_good = all(each.verdict == "decodes" for each in judged)
                images[name] = list(map(_picture, values)) if are_good else [None]
        self._check_facts(draft, images, place)

    def extend(self, later: ImageFindings) -> None:
        for name, verdicts in later.verdicts.items():
            self.verdicts.setdefault(name, Counter()).update(verdicts)
        for name, suspects in later.suspects.items():
            self._suspects(name).extend(suspects)

    def _count(self, name: str, verdict: str) -> None:
        verdicts = self.verdicts.get(name) or self.verdicts.setdefault(name, Counter())
        verdicts[verdict] += 1

    def _suspects(self, name: str) -> Faults:
        return self.suspects.get(name) or self.suspects.setdefault(name, Faults(self._path))

    def _check_facts(self, draft: Draft, images: Mapping[str, list[Any]], place: Location) -> None:
        """A feature that may be about several images is right if it fits one."""
        subjects: dict[Fact, list[str]] = {}
        for image in images:
            for fact in facts_of(image, draft.names(), images):
                if fact.about in _CHECKED_FACTS:
                    subjects.setdefault(fact, []).append(image)
        for fact, names in subjects.items():
            kind, values = draft.read(fact.name)
            if not (kind and values and values != [b""] and all(all(images[name]) for name in names)):
                continue
            truths = [spelled(fact.about, kind, values, images[name]) for name in names]
            key = f"\0{fact.name}"  # apart from the verdicts on its bytes
            if values in truths:
                self._count(key, "right")
            elif truths[0] and is_like(fact.about, values):
                pictures = images[names[0]]
                in_colour = [each._replace(channels=3) if each.channels == 1 else each for each in pictures]
                if values == spelled(fact.about, kind, values, in_colour):
                    key += _GREY
                self._count(key, "stale" if fact.is_sure else "unlike")
                self._suspects(key).add(
                    "stale feature", *_stale(fact, names[0], len(pictures), kind, values, truths[0]), *place
                )


def conclude_images(files: Sequence[tuple[ImageFindings, Faults]]) -> Iterator[str]:
    """Add the suspects that turned out to be faults, and give the warnings."""
    verdicts: dict[str, Counter[str]] = {}
    for findings, _ in files:
        for name, each in findings.verdicts.items():
            verdicts.setdefault(name, Counter()).update(each)
    images = {name for name, each in verdicts.items() if _holds_images(name, each)}
    facts = {name for name, each in verdicts.items() if each["stale"] or each["right"] > each["unlike"]}
    for name in [name for name in facts if name.endswith(_GREY)]:
        if verdicts.get(name.removesuffix(_GREY), Counter())["right"] >= verdicts[name].total():
            facts.remove(name)
    for findings, faults in files:
        for name in sorted((images | facts) & findings.suspects.keys()):
            faults.extend(findings.suspects[name])
    if not images:
        yield "no feature holds images, so --images checked nothing"
    for name in sorted(images):
        for verdict in ("too large to check", "JPEG XL, which TensorFlow decodes and tfredit cannot check"):
            if count := verdicts[name][verdict.split(",")[0]]:
                yield f"{name} has images that are {verdict}: {count:,} of {verdicts[name].total():,}"


def _holds_images(name: str, verdicts: Counter[str]) -> bool:
    # Raw pixels can start like an image by chance, but they do not decode.
    if verdicts["decodes"] or verdicts["foreign"] or verdicts["too large to check"]:
        return True
    if verdicts["damaged"] + verdicts["JPEG XL"] > verdicts["other"]:
        return True
    return bool(re.fullmatch(_IMAGE_NAME, name)) and verdicts["empty"] > 0 and not verdicts["other"]


def _judge(value: bytes) -> _Judged:
    name = any_format(value)
    if value and not name and not value.startswith(b"BM"):
        return _Judged("other", "the bytes are not an image in a known format")
    try:
        foreign = foreign_format(value)
    except UnreadableImage as error:
        return _Judged("damaged" if name else "other" if value else "empty", error.message)
    except ImageTooLarge:
        width, height, channels = pixel_size(value) or (0, 0, 0)
        if width * height * {"JPEG": channels, "PNG": 1}.get(name or "", 0) < _TENSORFLOW_LIMIT:
            return _Judged("too large to check")
        problem = f"its header states {width}×{height} pixels, which is more than TensorFlow decodes"
        return _Judged("damaged", problem, "`tfredit delete --where {huge}` removes such records.")
    if foreign:
        hint = "`tfredit resize {name} --format decodable --where {intact}` converts them to PNG."
        hint = f"`tfredit resize {{name}} --max-side {MAX_SIDE}` shrinks them." if name == "PNG" else hint
        return _Judged("foreign", f"the image is intact, but TensorFlow does not decode {foreign}", hint)
    return _Judged("JPEG XL" if name == "JXL" else "decodes")


def _picture(data: bytes) -> Picture | None:
    size = pixel_size(data)
    return size and Picture(data, *size, str(any_format(data)).lower())


@lru_cache(1024)
def _hint(template: str, name: str, are_several: bool) -> str:
    x = feature_name(name)
    intact = f"all(decodes({x}))" if are_several else f"decodes({x})"
    damaged, huge = f"has({x}) and not {intact}", f"width({x}) * height({x}) > {MAX_PIXELS}"
    return template.format(name=quote(x), intact=quote(intact), damaged=quote(damaged), huge=quote(huge))


def _stale(fact: Fact, image: str, frames: int, kind: Kind, values: list[Any], truth: list[Any]) -> tuple[str, str]:
    """The message and the hint."""
    count = len(values) // frames if len(values) > 3 and not len(values) % frames else len(values)
    parts, name = parts_of(fact.about, values[:count]), feature_name(fact.name)
    at = next(at for at, value in enumerate(values) if value != truth[at])
    part, index = parts[at % len(parts)], f"[{at}]" * (len(parts) > 1)
    verb = "are" if part == "channels" else "is"
    message = (
        f"{fact.name}{index} is {show_value(values[at])}, but the {part} of {image} {verb} {show_value(truth[at])}"
    )
    edits = []
    for place, part in enumerate(parts):
        formula = f"{part}({feature_name(image)}{'[0]' * (len(values) // len(parts) < frames)})"
        if kind == "bytes" and part in (*SIDES, "channels"):
            formula = f"text({formula})"
        elif kind == "bytes" and values[at].isupper():
            formula = f"upper({formula})"
        edits.append(quote(f"{name}{f'[{place}]' * (len(parts) > 1)}:={formula}"))
    return message, f"`tfredit set {' '.join(edits)} --where {quote(f'has({name})')}` corrects it."
