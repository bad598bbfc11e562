"""The metadata of one TFDS dataset, following an edit of its shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tfredit.changes.schema import ShardChanges
from tfredit.changes.values import Interest, ValueChanges
from tfredit.errors import Error, plural
from tfredit.kernel.types import LISTS
from tfredit.sidecars.beside import TFDS_INFO, Neighbours, Updates, cannot_follow
from tfredit.sidecars.carried import Files, with_layout
from tfredit.sidecars.tfds.info import MALFORMED, DatasetInfo, Document, ShardSize, Split, unexpected_content
from tfredit.sidecars.tfds.renames import Changes, Indescribable, follow_renames
from tfredit.sidecars.tfds.tree import Tree
from tfredit.sidecars.tfds.values import follow_values
from tfredit.storage.files import basename, join, read_bytes

_FEATURES = "features.json"
_ALSO_TFDS = ("metadata.json", "LICENSE")


class TfdsEdit:
    """`take` each shard's changes; then `update_in_place` or `write_to` a new folder. Both return warnings.

    The files that a patch has `given` are not followed, except for their counts.
    """

    def __init__(self, info: DatasetInfo, neighbours: Neighbours, allow_empty: bool, given: Files) -> None:
        self.info, self._neighbours, self._allow_empty = info, neighbours, allow_empty
        file = neighbours.find(info.folder, _FEATURES)
        self._given, self._has_given_features = given, bool(given.keys() - {TFDS_INFO})
        self.files: Files = {}  # as they are after the edit
        self._features = Document(file, given.get(_FEATURES)) if file else None
        self._tree: Tree | None = None
        self.interest: Interest | None = None
        if self._features and not self._has_given_features:
            try:
                self._tree = Tree(self._features.content)
                self.interest = _interest_of(self._tree)
            except MALFORMED as error:
                raise unexpected_content(self._features.file.path, error) from None
        self._changes = Changes(0, Counter(), Counter(), ValueChanges(self.interest or Interest()))
        self._contents: dict[str, ShardSize] = {}
        self._changed: set[str] = set()
        self._labels: dict[str, str | None] = {}  # For each label file that is concerned, the one that it comes from.

    def take(self, name: str, shard: ShardChanges) -> None:
        self._contents[name] = ShardSize(shard.records, shard.size)
        self._changed |= {name} if shard.has_changed else set()
        records, census, schema, values = self._changes
        census.update(shard.census)
        schema.update(shard.schema)
        if shard.values:
            values += shard.values
        self._changes = Changes(records + shard.records, census, schema, values)

    def own_files(self) -> set[str]:
        """The names of the files that `write_to` takes care of."""
        return {
            TFDS_INFO,
            _FEATURES,
            *self._given,
            *(leaf.labels_file for leaf in (self._tree.leaves() if self._tree else ())),
        }

    def update_in_place(self, updates: Updates) -> list[str]:
        if not (self._changed or self._given):
            return []
        if others := self.info.document.content.get("alternativeFileFormats"):
            raise cannot_follow(f"the dataset has a copy as {', '.join(others)}, which would differ", self.info.path)
        warnings = self._follow(self.info.splits)
        left_out = [name for split in self.info.splits for name in self._left_out(split)]
        if self._features and (self._has_given_features or self._features.has_changed()) and left_out:
            raise cannot_follow(
                f"the edit changes the features, but leaves out {plural(len(left_out), 'shard')} that this describes "
                f"too, such as {left_out[0]}",
                self._features.file.path,
                "Name the whole folder",
            )
        for name, data in self._files().items():
            if data is not None:
                updates.put(join(self.info.folder, name), data)
            elif file := self._neighbours.find(self.info.folder, name):
                updates.remove(file)
        return warnings

    def write_to(self, folder: str, there: DatasetInfo | None, updates: Updates, is_whole: bool) -> list[str]:
        """`there` is the dataset in `folder` already, whose other splits stay. `is_whole` is for a copied folder."""
        splits = [split for split in self.info.splits if not self._contents.keys().isdisjoint(split.shards)]
        content = self.info.document.content
        absent = [split.name for split in self.info.splits if split not in splits]
        content["splits"] = [split.entry for split in splits]
        if not is_whole:
            content.pop("alternativeFileFormats", None)
        elif content.get("alternativeFileFormats") and self._changed:
            raise cannot_follow("the dataset has a copy in another file format, which would differ", self.info.path)
        warnings = self._follow(splits)
        written = {split.name for split in splits}
        staying = (
            [split for split in there.splits if split.name not in written and there.present(split)] if there else []
        )
        if staying:
            self._check_same_features(folder, staying)
            content["splits"] += [split.entry for split in staying]
        for name, data in self._files().items():
            if data is not None:
                updates.put(join(folder, name), data, may_replace=bool(staying) and name == TFDS_INFO)
            elif there and (file := self._neighbours.find(folder, name)):
                updates.remove(file)
        for file in () if is_whole else self._neighbours.find_all(self.info.folder, _ALSO_TFDS):
            updates.put(join(folder, basename(file.path)), read_bytes(file), may_replace=False)
        if absent := [name for name in absent if all(name != split.name for split in staying)]:
            warnings.append(f"{join(folder, TFDS_INFO)} leaves out what the input did not hold: {', '.join(absent)}.")
        return warnings

    def _left_out(self, split: Split) -> list[str]:
        others = [name for name in split.shards if name not in self._contents]
        present = self.info.present(split) if others else {}
        return [name for name in others if name in present]

    def _check_same_features(self, folder: str, staying: Sequence[Split]) -> None:
        file = self._neighbours.find(folder, _FEATURES)
        if (file and Document(file).content) != (self._features and self._features.content):
            raise cannot_follow(
                f"the split {staying[0].name!r} in this folder has other features than the edited records",
                join(folder, _FEATURES),
                "Name another folder",
            )

    def _follow(self, splits: Sequence[Split]) -> list[str]:
        warnings = [warning for split in splits for warning in self._recount(split)]
        if self._has_given_features:
            return warnings
        if not self._features or not self._tree:
            if any(change[1:3] != change[3:] for change in self._changes.schema):
                warnings.append(f"{self.info.folder} has no {_FEATURES}: change the features in the builder's code.")
            return warnings
        try:
            return [*warnings, *self._follow_features(self._features, self._tree)]
        except Indescribable as error:
            raise cannot_follow(error.reason, self._features.file.path, error.advice) from None

    def _recount(self, split: Split) -> Iterator[str]:
        if self._changed.isdisjoint(split.shards) and self._is_true(split):
            return
        before = sum(split.lengths)
        self.info.recount(split, self._contents)
        if (after := sum(split.lengths)) != before:
            if not after and not self._allow_empty:
                raise Error(
                    f"no record would be left in the split {split.name}, so TFDS could not load it",
                    hint="Check the condition, or add --allow-empty (allow_empty=True).",
                    path=self.info.path,
                )
            effect = f"slices such as {split.name}[:50%] have moved" if after else "TFDS cannot load it"
            yield f"The split {split.name} has {plural(after, 'record')} instead of {before:,}, so {effect}."
        if split.entry.get("statistics", {}).pop("features", None):
            yield f"Removed the statistics of the split {split.name} from {TFDS_INFO}: they were of the old records."

    def _is_true(self, split: Split) -> bool:
        known = zip(split.shards, split.lengths, strict=True)
        return all(self._contents[name].records == length for name, length in known if name in self._contents)

    def _follow_features(self, features: Document, tree: Tree) -> Iterator[str]:
        for section, old, _, new, _ in self._changes.schema:
            if section == LISTS:
                raise Indescribable(f"{new or old!r} is a feature list, and TFDS reads none")
        labels = {id(leaf.node.json): (leaf.node, leaf.labels_file) for leaf in tree.leaves()}
        top = dict(tree.top)
        fates = follow_renames(tree, self._changes)
        yield from follow_values(tree, self._changes, fates)
        kept = {leaf.labels_file: known[1] for leaf in tree.leaves() if (known := labels.get(id(leaf.node.json)))}
        self._labels = {**dict.fromkeys(name for _, name in labels.values()), **kept}
        if not features.has_changed():
            return
        content = self.info.document.content
        if "features" in content:
            content["features"] = features.content
        if content.pop("schema", None):
            yield f"Removed the schema from {TFDS_INFO}: it was that of the old records."
        new_keys = {old: new for old, was in top.items() for new, feature in tree.top.items() if feature is was}
        try:
            if "supervisedKeys" in content:
                content["supervisedKeys"] = _renamed(content["supervisedKeys"], new_keys)
        except KeyError as key:
            del content["supervisedKeys"]
            yield f"Removed supervisedKeys, which named {key.args[0]}, so as_supervised=True no longer works."

    def _files(self) -> Files:
        """What each file is to hold. None for one that must not be there."""
        files: dict[str, bytes | None] = {TFDS_INFO: self.info.document.to_bytes()}
        if self._features:
            files[_FEATURES] = self._features.to_bytes()
        sources = [name for name in self._labels.values() if name]
        found = {basename(file.path): file for file in self._neighbours.find_all(self.info.folder, sources)}
        for name, source in self._labels.items():
            files[name] = read_bytes(found[source]) if source in found else None
        self.files = {**files, **self._given}
        if given := self._given.get(TFDS_INFO):
            self.files = {**self.files, TFDS_INFO: with_layout(given, self.info.document.to_bytes())}
        return self.files


def _interest_of(tree: Tree) -> Interest:
    nodes = [leaf.node for leaf in tree.leaves() if leaf.storage]
    has_sized_images = any(any(node.shape[:2]) for node in nodes if node.is_image)
    return Interest(tuple(sorted(tree.sequence_prefixes())), has_sized_images)


def _renamed(keys: Any, new_keys: Mapping[str, str]) -> Any:
    """`supervisedKeys`, in which every string is a feature's key."""
    if isinstance(keys, dict):
        return {field: _renamed(value, new_keys) for field, value in keys.items()}
    return [_renamed(key, new_keys) for key in keys] if isinstance(keys, list) else keys and new_keys[keys]


def overwrite_counts(info: DatasetInfo, shards: Mapping[str, tuple[int, int]], updates: Updates) -> str:
    """Follow shards of a dataset that are replaced from elsewhere. Returns a warning."""
    for split in info.splits:
        if not shards.keys().isdisjoint(split.shards):
            info.recount(split, {name: ShardSize(*shards[name]) for name in split.shards if name in shards})
    updates.put(info.path, info.document.to_bytes())
    return f"{info.path} has the new counts, but its features were not checked against the new records."
