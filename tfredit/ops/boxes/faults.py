"""What is wrong with the objects of detection records, and the command that mends each fault."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from shlex import quote
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from tfredit.expr import scanner
from tfredit.expr.scanner import feature_name
from tfredit.records.descriptions import Descriptions
from tfredit.records.display import show_value
from tfredit.records.draft import Draft
from tfredit.records.images import image_size
from tfredit.records.items.boxes import (
    CLASS_ID,
    CLASS_TEXT,
    CORNERS,
    LIKE_PIXELS,
    OBJECT_PREFIX,
    PACKED_CORNERS,
    Objects,
    class_name,
    objects_in,
)

Finding: TypeAlias = tuple[str, str]  # a message and its hint

_KINDS = dict.fromkeys(CORNERS, "float") | {CLASS_ID: "int64", CLASS_TEXT: "bytes"}


class BoxRules(NamedTuple):
    """Without a `prefix`, the objects are where TFDS's features.json has a `bbox`, or else under image/object/."""

    prefix: str | None = None
    label_map: Mapping[str, int] | None = None
    map_path: str = ""
    descriptions: Descriptions = MappingProxyType({})

    def formats(self) -> dict[str, str | None]:
        return {name: each.box_format for name, each in self.descriptions.items() if each.form == "box"}

    def prefixes(self) -> list[str]:
        lists = [name for name in self.formats() if len(self.descriptions[name].sequences) == 1]
        found = [name.removesuffix(PACKED_CORNERS) for name in lists if name.endswith("/" + PACKED_CORNERS)]
        return [self.prefix] if self.prefix is not None else found or [OBJECT_PREFIX]

    def image(self) -> str | None:
        images = [name for name, each in self.descriptions.items() if each.form == "image" and not each.sequences]
        return images[0] if len(images) == 1 else None

    def checks(self, name: str) -> bool:
        return name.startswith(tuple(self.prefixes())) or (self.prefix is None and name in self.formats())

    def reads(self, name: str) -> bool:
        return self.checks(name) or (name == self.image() and any(map(_is_in_pixels, self.formats().values())))


def box_faults(draft: Draft, rules: BoxRules) -> Iterator[Finding]:
    """The record needs to show only the features that `rules` reads."""
    others = rules.formats() if rules.prefix is None else {}
    for prefix in rules.prefixes():
        others.pop(prefix + PACKED_CORNERS, None)
        for objects in objects_in(draft, prefix):
            yield from _object_faults(objects, rules)
    for name in others:
        kind, values = draft.read(name)
        boxes = list(zip(*[iter(values if kind == "float" else ())] * 4, strict=False))
        yield from _Layout.packed(name, feature_name(name), "tfredit {}", rules).faults(boxes, draft)


def boxes_command(prefix: str) -> str:
    """The command, with a place for its verb."""
    option = f" --prefix {quote(prefix)}".replace("{", "{{").replace("}", "}}")
    return "tfredit boxes {}" + option * (prefix != OBJECT_PREFIX)


def _object_faults(objects: Objects, rules: BoxRules) -> Iterator[Finding]:
    prefix, command = objects.prefix, boxes_command(objects.prefix)
    yield from _list_faults(objects)
    if PACKED_CORNERS in objects.several:
        layout = _Layout.packed(prefix + PACKED_CORNERS, PACKED_CORNERS, command, rules)
    else:
        layout = _Layout("", "rel_yxyx", CORNERS, command, rules.image() or "image/encoded")
    found = [*layout.faults(objects.boxes(), objects.draft), *_class_faults(objects, rules, command)]
    for number, first in objects.repeats().items():
        found.append((f"object {number} repeats object {first}", f"`{command.format('dedupe')}` keeps the first."))
    yield from ((objects.place + message, hint) for message, hint in found)


def _list_faults(objects: Objects) -> Iterator[Finding]:
    prefix, corners = objects.prefix, [name for name in CORNERS if name in objects.values]
    aligned = [name for name in (*corners, *objects.values) if objects.is_aligned(prefix + name)]
    model = aligned[0] if aligned else PACKED_CORNERS
    count = f"len({feature_name(prefix + model)})" + " // 4" * (model == PACKED_CORNERS)
    wrong = [name for name in objects.values if name not in aligned]
    for name, message in zip(wrong, objects.misalignments(), strict=True):
        size = f"len({feature_name(prefix + name)})"
        excess = f"{size} % max({count}, 1)" if name in objects.several else f"{size} - {count}"
        excess = f"{size} % 4" if name == PACKED_CORNERS else excess
        hint = f"`tfredit delete --where {quote(f'{size} > 0 and {excess} != 0')}` removes such records."
        yield message, f"{hint} To keep them, give every object a value with `tfredit boxes set`."
    for name in [name for name in CORNERS if name not in corners] if corners else ():
        where = f"{count} > 0 and len({feature_name(prefix + name)}) = 0"
        message = f"{objects.place}{prefix}{name} has no values, but {prefix}{corners[0]} has"
        yield message, f"`tfredit delete --where {quote(where)}` removes such records."
    for name, wanted in _KINDS.items():
        if name in objects.values and (kind := objects.kind(prefix + name)) != wanted:
            hint = f"`tfredit retype {quote(f'{prefix}{name}={wanted}')}` converts it."
            yield f"{objects.place}{prefix}{name} is {kind}, not {wanted}", hint


def _class_faults(objects: Objects, rules: BoxRules, command: str) -> Iterator[Finding]:
    ids, texts = objects.values.get(CLASS_ID, []), objects.values.get(CLASS_TEXT, [])
    if any(not isinstance(each, int) for each in ids) or any(not isinstance(each, bytes) for each in texts):
        return
    label_map, relabel = rules.label_map, f"{command.format('relabel')} --label-map {quote(rules.map_path)}"

    def unlisted(where: str) -> str:
        return f"Add it to the map, or `{command.format('delete')} --where {quote(where)}` removes such objects."

    for number, class_id in enumerate(ids):
        if label_map is not None and texts and label_map.get(class_name(texts[number % len(texts)])) != class_id:
            continue
        if class_id < 0:
            hint = f"`{command.format('delete')} --where '{CLASS_ID} < 0'` removes such objects."
        elif class_id == 0 and label_map and 0 in label_map.values():
            hint = f"`{relabel} --compact --save-label-map new.pbtxt` numbers the classes from 1."
        elif class_id == 0:
            name = feature_name(objects.prefix + CLASS_ID)
            hint = f"`tfredit relabel {quote(name)} --offset 1` moves all ids up. Run it on every split."
        if class_id < 1:
            yield f"object {number} has the class id {class_id}, but ids start at 1: 0 is the background", hint
        elif label_map is not None and class_id not in label_map.values():
            message = f"object {number} has the class id {class_id}, which is not in the label map"
            yield message, unlisted(f"{CLASS_ID} = {class_id}")
    for number, text in enumerate(texts if label_map is not None else ()):
        if (mapped := (label_map or {}).get(class_name(text))) is None:
            message = f"object {number} has the class {show_value(text)}, which is not in the label map"
            yield message, unlisted(f"{CLASS_TEXT} = {scanner.quote(class_name(text))}")
        elif len(ids) == len(texts) and ids[number] != mapped:
            message = (
                f"object {number} is {show_value(text)} with the id {ids[number]}, but the label map says {mapped}"
            )
            yield message, f"`{relabel}` gives every object the id of its class."


class _Layout(NamedTuple):
    """Four numbers in a `format` of TFDS's, and what an expression of `command` calls each."""

    name: str
    format: str | None
    parts: Sequence[str]
    command: str
    image: str | None

    @classmethod
    def packed(cls, name: str, shown: str, command: str, rules: BoxRules) -> _Layout:
        parts = [f"{shown}[{at}]" for at in range(4)]
        return cls(name, rules.formats().get(name, "rel_yxyx"), parts, command, rules.image())

    def faults(self, boxes: Sequence[Sequence[float]], draft: Draft) -> Iterator[Finding]:
        """Older datasets state no format, and hold fractions. For pixels it means that nobody knows."""
        if self.format is None and any(value > LIKE_PIXELS for box in boxes for value in box):
            return
        size: tuple[float, float] | None = (1, 1)
        if _is_in_pixels(self.format):
            values = draft.read(self.image)[1] if self.image else []
            size = image_size(values[0]) if values and isinstance(values[0], bytes) else None
        for number, box in enumerate(boxes):
            (xmin, xmax), (ymin, ymax) = self._axes(box)
            if self.format == "xywh":
                xmax, ymax = xmin + xmax, ymin + ymax
            if problem := _problem(xmin, xmax, ymin, ymax, size or (float("inf"),) * 2):
                subject = f"the box of object {number}" if "boxes" in self.command else f"box {number} of {self.name}"
                edges = "x from {} to {}, y from {} to {}".format(*map(show_value, (xmin, xmax, ymin, ymax)))
                yield f"{subject} {problem}: {edges}", self._hint(problem, size is not None)

    def _axes(self, four: Sequence[Any]) -> list[Sequence[Any]]:
        """The start, and the end or the length: of x, and of y."""
        return [four[1::2], four[::2]] if (self.format or "yxyx").endswith("yxyx") else [four[::2], four[1::2]]

    def _hint(self, problem: str, knows_size: bool) -> str:
        has_lengths, axes = self.format == "xywh", self._axes(self.parts)
        if problem in ("has a NaN", "is empty"):
            flat = " or ".join(f"{end} = 0" if has_lengths else f"{end} - {start} = 0" for start, end in axes)
            where = flat if problem == "is empty" else f"not abs({' + '.join(self.parts)}) >= 0"
            what = "objects" if "boxes" in self.command else "records"
            return f"`{self.command.format('delete')} --where {quote(where)}` removes such {what}."
        edits, where = [], ""
        for (start, end), side in zip(axes, ("width", "height"), strict=True):
            far, side = f"{start} + {end}" if has_lengths else end, f"{side}({feature_name(self.image or 'image')})"
            if problem == "is inverted":
                low, high = f"min({start}, {far})", f"max({start}, {far})"
            elif problem == "is in pixels":
                low, high = f"{start} / {side}", f"{far} / {side}"
                where = f" --where 'min({axes[0][1]}, {axes[1][1]}) > {LIKE_PIXELS}'"
            else:
                limit = "1" if not _is_in_pixels(self.format) else side if knows_size else "1e30"
                low, high = f"clip({start}, 0, {limit})", f"clip({far}, 0, {limit})"
            edits += [f"{start}:={low}", f"{end}:={high} - {low}" if has_lengths else f"{end}:={high}"]
        if not self.name and problem.startswith("reaches"):
            where = f"--where 'min({axes[0][1]}, {axes[1][1]}) <= {LIKE_PIXELS}'"
            return f"`{self.command.format('clip')} {where}` moves the edges in."
        return f"`{self.command.format('set')} {' '.join(map(quote, edits))}{where}` corrects them."


def _is_in_pixels(format: str | None) -> bool:
    return not (format or "rel").startswith("rel")


def _problem(xmin: float, xmax: float, ymin: float, ymax: float, size: Sequence[float]) -> str | None:
    if any(value != value for value in (xmin, xmax, ymin, ymax)):
        return "has a NaN"
    if xmin > xmax or ymin > ymax:
        return "is inverted"
    if xmin == xmax or ymin == ymax:
        return "is empty"
    if size[0] == 1 and min(xmax, ymax) > LIKE_PIXELS:
        return "is in pixels"
    # A start and a length, each rounded to float32, can add up to a little more than the side.
    slack = 1 if size[0] == 1 else 1 + 1e-6
    if min(xmin, ymin) < 0 or xmax > size[0] * slack or ymax > size[1] * slack:
        return "reaches outside 0..1" if size[0] == 1 else "reaches outside the image"
    return None
