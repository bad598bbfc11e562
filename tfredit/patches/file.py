"""Reading a patch: once to check that it is whole and find each shard's lines, and again for those lines."""

from __future__ import annotations

import codecs
import json
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple, NoReturn

from tfredit.errors import Error, plural
from tfredit.patches.features import Conflict
from tfredit.patches.lines import COUNTS, FORMAT, RECORDS_VERSION, SIDECARS_VERSION, Json, expect, with_keys
from tfredit.patches.sidecars import SidecarChange, sidecar_from_json
from tfredit.patches.text import CUT_IN_LINE, NOT_JSON, PatchText, not_a_patch
from tfredit.storage.files import find_file
from tfredit.storage.store import STANDARD_STREAM, Shard

_SAVE_AGAIN = "Get an intact copy, or save the patch again."

# For each kind of line about a record: what it counts as, the key of its position, and its other keys.
_KINDS = {
    "change": ("changed", "record", ("digest", "wire")),
    "replace": ("changed", "record", ()),
    "remove": ("removed", "record", ()),
    "add": ("added", "before", ()),
}


class Line(NamedTuple):
    number: int
    kind: str
    position: int  # in the old shard
    form: Json


class Landmark(NamedTuple):
    old: int
    new: int
    digest: str


class Part(NamedTuple):
    """Where the lines of one shard are, and what the last of them says if records are added or removed."""

    start: int
    first_line: int
    lines: int = 0
    records: tuple[int, int] | None = None  # before and after
    landmarks: tuple[Landmark, ...] = ()


class PatchFile:
    """A whole, well-ordered patch of a known version. The values in a line are checked when it is applied."""

    def __init__(self, path: str) -> None:
        file = Shard(path, path, None, None) if path == STANDARD_STREAM else find_file(path)
        if file is None:
            raise Error("there is no such patch", hint="Check the path. The patch comes before the inputs.", path=path)
        self.file = file
        self._text = PatchText(file)
        self.shard_names: list[str] = []
        self.parts: dict[int, Part] = {}
        self.sidecars: list[SidecarChange] = []
        self._check_whole()

    @property
    def is_held(self) -> bool:
        """Whether it is in memory, and so travels to workers. Otherwise each reads its part of the file."""
        return self._text.is_held

    def lines(self, shard: int) -> Generator[Line, None, None]:
        part = self.parts.get(shard)
        if part is None:
            return
        if self._text.has_changed():
            raise Error("the patch changed while it was being applied", hint="Try again.", path=self.file.path)
        with closing(self._text.lines(part.start)) as texts:
            for number in range(part.first_line, part.first_line + part.lines):
                with self.blaming(number):
                    line = _line(number, _parse(next(texts, b"")))
                yield line

    @contextmanager
    def blaming(self, number: int) -> Iterator[None]:
        """Make an error one about this line, unless it is about the data."""
        try:
            yield
        except Conflict:
            raise
        except Error as error:
            raise self._damage(number, error) from None

    def _damage(self, number: int, error: Error) -> Error:
        if error.path:  # It could not be read or kept.
            return error
        return Error(f"line {number}: {error.message}", hint=error.hint or _SAVE_AGAIN, path=self.file.path)

    def _check_whole(self) -> None:
        with closing(self._text.lines(0)) as texts:
            with self.blaming(1):
                first = next(texts, b"")
                version, self.shard_names = _opening(first)
            if (last := self._text.last_line()) is not None and b'"end"' not in last:
                cause = "the patch is cut short, or has more after its closing line"
                raise Error(cause, hint=_SAVE_AGAIN, path=self.file.path)
            order, offset, number = _Order(version, len(self.shard_names), self.parts), len(first), 2
            try:
                for text in texts:
                    order.take(number, offset, text)
                    offset, number = offset + len(text), number + 1
            except Error as error:
                raise self._damage(number, error) from None
        if not order.has_ended:
            raise self._damage(number - 1, Error("the patch is cut short: it stops here, without its closing line"))
        self.sidecars = list(order.sidecars.values())


class _Order:
    """Follows the lines after the first, and fills `parts`."""

    def __init__(self, version: int, shards: int, parts: dict[int, Part]) -> None:
        self._shards, self._parts = shards, parts
        self._counted = (*COUNTS, "sidecars") if version >= SIDECARS_VERSION else COUNTS
        self.sidecars: dict[tuple[int, str], SidecarChange] = {}
        self._counts: Counter[str] = Counter()
        self._shard = -1
        self._next = self._lines = self._shift = 0
        self._needs_landmarks = self._is_open = self.has_ended = False

    def take(self, number: int, offset: int, text: bytes | bytearray) -> None:
        if self.has_ended:
            if text.strip():
                raise Error(
                    "there is more after the closing line", hint="Patches cannot be joined: apply each in turn."
                )
            return
        form = _parse(text)
        if "end" in form:
            self._end(with_keys(with_keys(form, ("end",))["end"], self._counted))
            return
        shard = expect(form.get("shard"), int, "the number of a shard")
        if shard >= self._shards:
            raise Error(f"there is no shard {shard}: the first line names {plural(self._shards, 'shard')}")
        if "sidecar" in form and "sidecars" in self._counted:
            self._take_sidecar(sidecar_from_json(form))
            return
        if shard != self._shard or not self._is_open:
            self._open_part(shard, Part(offset, number))
        if "landmarks" in form:
            self._take_landmarks(with_keys(form, ("shard", "records", "landmarks")))
            return
        _, kind, position, _ = _line(number, form)
        with_keys(form, ("shard", kind, _KINDS[kind][1], *_KINDS[kind][2]))
        if position < self._next:
            raise Error("the lines are not in order of record")
        self._next = position + (kind != "add")
        self._lines += 1
        self._counts[_KINDS[kind][0]] += 1
        if kind in ("add", "remove"):
            self._shift += 1 if kind == "add" else -1
            self._needs_landmarks = True

    def _open_part(self, shard: int, part: Part) -> None:
        self._close_part()
        if shard <= self._shard:
            raise Error("the lines are not in order of shard")
        self._parts[shard], self._shard, self._is_open = part, shard, True
        self._next = self._lines = self._shift = 0

    def _close_part(self) -> None:
        if self._needs_landmarks:
            raise Error(f"shard {self._shard} has records added or removed, and its line of landmarks is missing")
        if self._is_open:
            self._parts[self._shard] = self._parts[self._shard]._replace(lines=self._lines)
        self._is_open = False

    def _take_landmarks(self, form: Json) -> None:
        sizes = with_keys(form.get("records"), ("old", "new"))
        old, new = (expect(sizes.get(side), int, "a number of records") for side in ("old", "new"))
        if new - old != self._shift:
            raise Error(f"the lines of shard {self._shard} do not turn {plural(old, 'record')} into {new:,}")
        landmarks = tuple(map(_landmark, expect(form["landmarks"], list, "a list of landmarks")))
        self._parts[self._shard] = self._parts[self._shard]._replace(records=(old, new), landmarks=landmarks)
        self._needs_landmarks = False
        self._close_part()

    def _take_sidecar(self, change: SidecarChange) -> None:
        self._close_part()
        if self.sidecars.setdefault((change.shard, change.name), change) is not change:
            raise Error(f"{change.name!r} is changed twice")
        self._counts["sidecars"] += 1

    def _end(self, counts: Json) -> None:
        self._close_part()
        for name in self._counted:
            if (stated := expect(counts.get(name), int, "a count")) != self._counts[name]:
                raise Error(
                    f"the closing line counts {stated:,} {name}, but the patch has {self._counts[name]:,}",
                    hint=f"{_SAVE_AGAIN} If lines were taken out on purpose, correct the count.",
                )
        self.has_ended = True


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


_decode = json.JSONDecoder(parse_constant=_refuse_constant).decode


def _parse(text: bytes | bytearray) -> Json:
    try:
        form: Json = expect(_decode(text.decode()), dict, "an object")
    except (ValueError, RecursionError):
        raise Error(NOT_JSON if text.endswith(b"\n") else CUT_IN_LINE) from None
    return form


def _opening(first: bytes | bytearray) -> tuple[int, list[str]]:
    """The version, and the names of the shards."""
    first = first.removeprefix(codecs.BOM_UTF8)
    if not first:
        raise Error("the patch is cut short: the file is empty")
    form = _parse(first) if first.startswith(b"{") else {}
    if form.get("format") != FORMAT:
        raise not_a_patch()
    if (version := expect(form.get("version"), int, "a version")) not in (RECORDS_VERSION, SIDECARS_VERSION):
        raise Error(
            f"this patch is of version {version}, and this tfredit reads up to version {SIDECARS_VERSION}",
            hint="Install a newer tfredit.",
        )
    names = expect(form.get("shards"), list, "a list of shards")
    return version, [expect(name, str, "a shard's name") for name in names]


def _line(number: int, form: Json) -> Line:
    for kind, (_, key, _) in _KINDS.items():
        if kind in form:
            return Line(number, kind, expect(form.get(key), int, f"a position under {key!r}"), form)
    raise Error(f"a line needs one of the keys {', '.join(_KINDS)}")


def _landmark(form: object) -> Landmark:
    match form:
        case [int(old), int(new), str(digest)]:
            return Landmark(old, new, digest)
    raise Error(f"{form!r:.60} is not a landmark")
