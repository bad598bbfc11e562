"""The classes of sets that are merged, of boxes or from class folders. Each may have numbered them in its own way."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from tfredit import kernel
from tfredit.columns.batch import Batch
from tfredit.columns.cells import from_cells, to_cells
from tfredit.documents.label_map import LabelMap, read_label_map
from tfredit.errors import DamageError, Error
from tfredit.kernel.types import CONTEXT, ColumnSplice
from tfredit.records.frames.reader import Chunk, ShardReader
from tfredit.records.items.boxes import CLASS_ID, CLASS_TEXT, OBJECT_PREFIX, class_name
from tfredit.records.values import encode_text
from tfredit.sidecars.beside import Neighbours, Updates
from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.naming import stem_and_total
from tfredit.storage.files import find_file
from tfredit.storage.paths import join, parent
from tfredit.storage.store import Shard

_IDS = OBJECT_PREFIX + CLASS_ID
# The lists of ids that the Object Detection API reads with one label map, and the texts that go with each.
CLASS_TEXTS = {
    _IDS: OBJECT_PREFIX + CLASS_TEXT,
    "image/class/label": "image/class/text",
    "image/neg_category_ids": None,
    "image/not_exhaustive_category_ids": None,
}
_Classes = dict[str, list[Sequence[tuple[bytes | None, int]] | None]]


def may_clash(readers: Collection[ShardReader]) -> bool:
    """Whether there are several sets, with boxes or a `class`."""
    if len({stem_and_total(reader.shard.path)[0] for reader in readers}) < 2:
        return False
    for reader in readers:
        with suppress(DamageError):
            for chunk in reader.preview():
                return any(name in chunk.data for name in (b"image/object/", b"\n\x05class"))
    return False


class _Set:
    """The shards of one name. A class is known by its text in a record, or else by the one label map beside them."""

    def __init__(self, path: str, neighbours: Neighbours) -> None:
        maps = neighbours.label_maps(parent(path))
        self.path, self.label_map = path, maps[0] if len(maps) == 1 else LabelMap([])
        self._has_map = bool(maps)
        self._names: dict[int, set[str]] = {}

    def classes_in(self, batch: Batch) -> _Classes:
        found = _classes_in(batch, CLASS_TEXTS)
        # Other data has features with the names that class folders give, but no map.
        return found if found or not self._has_map else _classes_in(batch, {"label": "class"})

    def add(self, text: bytes | None, number: int) -> None:
        self._names.setdefault(number, set()).update([] if text is None else [self.name(text, number)])

    def name(self, text: bytes | None, number: int) -> str:
        if text is not None:
            return self.label_map.spellings(self.label_map.name_of(class_name(text), number))[-1]
        if len(names := self._names_of(number)) != 1:
            raise Error(
                f"nothing says which class has the id {number}",
                hint="Put the set's label_map.pbtxt beside it, as the only label map in its folder.",
                path=self.path,
            )
        return min(names)

    def classes(self) -> list[tuple[int, str]]:
        return sorted((number, name) for number in self._names for name in self._names_of(number))

    def _names_of(self, number: int) -> set[str]:
        return self._names.get(number) or set(filter(None, [self.label_map.names.get(number)]))


class ClassIds:
    """Have all records pass through `watch`. Then `refuse_clash`, or `merge` and read them again to `renumber`."""

    def __init__(self, shards: Iterable[Shard], neighbours: Neighbours) -> None:
        self._sets: dict[str, _Set] = {}
        for shard in shards:
            if (stem := stem_and_total(shard.path)[0]) not in self._sets:
                self._sets[stem] = _Set(shard.path, neighbours)
        self._ids: dict[str, int] = {}

    def watch(
        self, chunks: Iterable[Chunk], matters: Callable[[str, bytes | None], bool] = lambda key, text: True
    ) -> Iterator[Chunk]:
        for chunk in chunks:
            own = self._set_of(chunk)
            with suppress(Error):  # Records that are not Examples have no classes.
                for key, records in own.classes_in(Batch(chunk)).items():
                    for text, number in {pair for pairs in records for pair in pairs or ()}:
                        if matters(key, text):
                            own.add(text, number)
            yield chunk

    def refuse_clash(self) -> None:
        """What is ambiguous within one set already is not the merge's doing."""
        firsts: dict[int | str, tuple[_Set, int, str]] = {}
        for own in self._sets.values():
            classes = own.classes()
            for number, name in classes:
                for key in (name, number):
                    other, *theirs = firsts.setdefault(key, (own, number, name))
                    if tuple(theirs) != (number, name) and tuple(theirs) not in classes:
                        raise Error(
                            f"{name!r} has the id {number} here, but {theirs[1]!r} has {theirs[0]} in {other.path}",
                            hint="`reshard --merge-classes` gives each class name one id and writes the label map.",
                            path=own.path,
                        )

    def merge(self, folder: str, transaction: Transaction) -> None:
        """Stage the label map in `folder`. If one is there, its ids stay, so that splits agree."""
        path, sets = join(folder, "label_map.pbtxt"), list(self._sets.values())
        known = read_label_map(path) if find_file(path) else sets[0].label_map
        self._ids, taken = dict(known.ids), {0, *known.names}
        for own in sets:
            for number, name in [*own.label_map.names.items(), *own.classes()]:
                if name not in self._ids:
                    self._ids[name] = (
                        number if own is sets[0] and number > 0 and number not in taken else max(taken) + 1
                    )
                    taken.add(self._ids[name])
        if not self._ids:
            raise Error("the records name no classes", hint=f"They need {_IDS}, with texts or a label map beside them.")
        if self._ids != known.ids or not find_file(path):
            Updates(transaction, Neighbours(())).put(path, encode_text(known.renumbered(self._ids).to_text()))

    def renumber(self, chunk: Chunk) -> Chunk:
        own, batch, splices = self._set_of(chunk), Batch(chunk), []
        for key, records in own.classes_in(batch).items():
            new = {pair: self._ids[own.name(*pair)] for pair in {pair for pairs in records for pair in pairs or ()}}
            [column] = from_cells(key, "int64", [[new[pair] for pair in pairs] if pairs else None for pairs in records])
            entries = kernel.encode("int64", column.offsets, column.values)
            splices += [ColumnSplice(CONTEXT, key, key, column.rows, entries)] if len(column.rows) else []
        return Chunk.of(batch.splice_columns(splices))._replace(path=chunk.path, position=chunk.position)

    def _set_of(self, chunk: Chunk) -> _Set:
        return self._sets[stem_and_total(chunk.path)[0]]


def _classes_in(batch: Batch, lists: Mapping[str, str | None]) -> _Classes:
    """For each list of ids that occurs, the text and the id of its classes in each record."""
    wanted = {**dict.fromkeys(lists, "int64"), **dict.fromkeys(filter(None, lists.values()), "bytes")}
    cells: dict[str | None, list[Any]] = {}
    for column in batch.columns(wanted.__contains__):
        if column.section != CONTEXT or column.kind not in (None, wanted[column.name]):
            raise Error(f"{column.name!r} is not a list of {wanted[column.name]}", path=batch.chunk.path)
        cells |= {column.name: to_cells([column], len(batch))} if column.kind else {}
    return {
        key: list(map(_paired, cells.get(texts, [None] * len(batch)), cells[key]))
        for key, texts in lists.items()
        if key in cells
    }


def _paired(texts: list[bytes] | None, ids: list[int] | None) -> list[tuple[bytes | None, int]] | None:
    if not ids:
        return None
    given = texts if texts and len(texts) == len(ids) else [b""] * len(ids)
    return [(text or None, number) for text, number in zip(given, ids, strict=True)]
