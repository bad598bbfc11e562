"""The metadata of one TFDS dataset, following an edit of its shards."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tfredit.changes.schema import ShardChanges
from tfredit.errors import Error, plural
from tfredit.kernel.types import LISTS
from tfredit.records.descriptions import Descriptions
from tfredit.sidecars.beside import TFDS_INFO, ShardSize, Updates
from tfredit.sidecars.carried import Files, with_layout
from tfredit.sidecars.tfds.edit.classes import Renumbering
from tfredit.sidecars.tfds.edit.renames import Changes, Indescribable, follow_renames
from tfredit.sidecars.tfds.edit.values import follow_values
from tfredit.sidecars.tfds.features import FEATURES, NOTES, Features
from tfredit.sidecars.tfds.folder import TfdsFolder
from tfredit.sidecars.tfds.info import DatasetInfo, Split
from tfredit.sidecars.tfds.metadata import Metadata
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.sidecars.watch import Intent
from tfredit.storage.files import read_bytes
from tfredit.storage.paths import basename, join

_ONLY_TFRECORD = "Name only the TFRecord shards as the input, and write them to a new folder with -o."


class TfdsEdit:
    """`expect` the edit, and `take` each shard's changes; then `update_in_place` or `write_to` a new folder.

    Both return warnings. The files that a patch has `given` are not followed, except for their counts.
    """

    def __init__(self, info: DatasetInfo, allow_empty: bool, given: Files) -> None:
        self.info, self._allow_empty = info, allow_empty
        self._given, self._has_given_features = given, bool(given.keys() - {TFDS_INFO})
        self.files: Files = {}  # as they are after the edit
        self._features = features = Features.of(info)
        self._labels: dict[str, bytes | None] = dict(features.labels) if features else {}
        self._has_new_features = self._has_given_features
        self._changes = Changes(0, Counter(), Counter(), Survey())
        self._contents: dict[str, ShardSize] = {}
        self._changed: set[str] = set()
        self._renumbering: Renumbering | None = None
        self.descriptions = features.descriptions() if features and not self._has_given_features else None
        self.packed: Descriptions = {}
        self.new: Descriptions = {}
        self.renumbered: tuple[str, ...] = ()

    def expect(self, intent: Intent, files: Sequence[str]) -> None:
        """`files` has a shard of each split."""
        if self._features and not self._has_given_features:
            with _refusing(self._features):
                self._renumbering = Renumbering(self._features, intent, files)
            self.packed, self.renumbered = intent.packed, self._renumbering.watched
            new = {key: each for key, each in intent.after.items() if key not in (self.descriptions or ())}
            self.new = {key: each for key, each in new.items() if each.source != "content" and each.storage != "tensor"}

    def take(self, name: str, shard: ShardChanges, more: Survey | None) -> None:
        self._contents[name] = ShardSize(shard.records, shard.size)
        self._changed |= {name} if shard.has_changed else set()
        records, census, schema, survey = self._changes
        census.update(shard.census)
        schema.update(shard.schema)
        if more:
            survey += more
        self._changes = Changes(records + shard.records, census, schema, survey)

    def own_files(self) -> set[str]:
        """The names of the files that `write_to` takes care of."""
        return {TFDS_INFO, FEATURES, *NOTES, *self._given, *self._labels}

    def update_in_place(self, updates: Updates) -> list[str]:
        if not (self._changed or self._given or self.packed):
            return []
        if others := self.info.document.content.get("alternativeFileFormats"):
            reason = f"the dataset has a copy as {', '.join(others)}, which would differ"
            raise Error(reason, hint=_ONLY_TFRECORD, path=self.info.path)
        warnings = self._follow(self.info.splits)
        left_out = [name for split in self.info.splits for name in self._left_out(split)]
        if self._features and self._has_new_features and left_out:
            raise Error(
                f"the edit changes the features or their classes, but leaves out {plural(len(left_out), 'shard')} that "
                f"this describes too, such as {left_out[0]}",
                hint="Name the whole folder.",
                path=self._features.path,
            )
        for name, data in self._files().items():
            updates.put(join(self.info.folder, name), data)
        return warnings

    @property
    def splits(self) -> list[Split]:
        """Those of the shards that were edited."""
        return self.info.splits_with(self._contents)

    def write_to(self, output: TfdsFolder, is_whole: bool) -> list[str]:
        """`is_whole` is for a folder whose other files are copied."""
        splits = self.splits
        content = self.info.document.content
        content["splits"] = [split.entry for split in splits]
        if not is_whole:
            content.pop("alternativeFileFormats", None)
        elif content.get("alternativeFileFormats") and self._changed:
            reason = "the dataset has a copy in another file format, which would differ"
            raise Error(reason, hint=_ONLY_TFRECORD, path=self.info.path)
        warnings = self._follow(splits)
        if output.metadata:
            self._check_same_features(output.metadata, output.staying)
            content["splits"] += [split.entry for split in output.staying]
        notes = {
            basename(file.path): read_bytes(file) for file in self.info.neighbours.find_all(self.info.folder, NOTES)
        }
        output.write_files({**notes, **self._files()})
        listed = {entry["name"] for entry in content["splits"]}
        if absent := ", ".join(split.name for split in self.info.splits if split.name not in listed):
            warnings.append(f"{join(output.folder, TFDS_INFO)} leaves out what the input did not hold: {absent}.")
        return warnings

    def _left_out(self, split: Split) -> list[str]:
        others = [name for name in split.shards if name not in self._contents]
        present = self.info.present(split) if others else {}
        return [name for name in others if name in present]

    def _check_same_features(self, there: Metadata, staying: Sequence[Split]) -> None:
        ours, theirs = self._features, there.features
        labels = {name: data for name, data in {**self._labels, **self._given}.items() if data and ".labels" in name}
        if (theirs and (theirs.content, theirs.labels)) != (ours and (self._content(ours), labels)):
            raise Error(
                f"the split {staying[0].name!r} in this folder has other features or classes than the edited records",
                hint="Name another folder.",
                path=theirs.path if theirs else there.folder,
            )

    def _content(self, features: Features) -> Any:
        return json.loads(given) if (given := self._given.get(FEATURES)) else features.content

    def _follow(self, splits: Sequence[Split]) -> list[str]:
        warnings = [warning for split in splits for warning in self._recount(split)]
        if not self._features:
            for name in sorted(
                change[1] or change[3] or "" for change in self._changes.schema if change[1:3] != change[3:]
            ):
                raise Error(
                    f"there is no {FEATURES} in which {name!r} could change, so TFDS would not read it rightly",
                    hint="Write one with `builder.info.features.save_config(folder)`.",
                    path=self.info.folder,
                )
        elif not self._has_given_features:
            with _refusing(self._features):
                warnings += self._follow_features(self._features)
        return warnings

    def _recount(self, split: Split) -> Iterator[str]:
        if self._changed.isdisjoint(split.shards) and self._is_true(split):
            return
        before = sum(split.lengths)
        self.info.recount(split, self._contents)
        if (after := sum(split.lengths)) != before:
            if not after and not self._allow_empty:
                raise Error(
                    f"no record would be left in the split {split.name}, so TFDS could not load it",
                    hint="Keep some of its records, or add --allow-empty.",
                    path=self.info.path,
                )
            yield split.new_count(before, if_empty="TFDS cannot load it")
        if split.entry.get("statistics", {}).pop("features", None):
            yield f"Removed the statistics of the split {split.name} from {TFDS_INFO}: they were of the old records."

    def _is_true(self, split: Split) -> bool:
        known = zip(split.shards, split.lengths, strict=True)
        return all(self._contents[name].records == length for name, length in known if name in self._contents)

    def _follow_features(self, features: Features) -> Iterator[str]:
        for section, old, _, new, _ in self._changes.schema:
            if section == LISTS:
                raise Indescribable(f"{new or old!r} is a feature list, and TFDS reads none", "Write a plain feature")
        tree, labels = features.tree, dict(features.labels)
        if self._renumbering:
            yield from self._renumbering.follow(self._changes, labels)
        # A leaf keeps its JSON wherever it moves.
        named = [(leaf.node.json, labels.get(leaf.labels_file)) for leaf in tree.leaves() if leaf.node.has_classes]
        top = dict(tree.top)
        fates = follow_renames(tree, self._changes)
        yield from follow_values(tree, self._changes, fates, self.packed, self.new)
        self._labels = dict.fromkeys(labels) | {
            leaf.labels_file: next((data for node, data in named if node is leaf.node.json), None)
            for leaf in tree.leaves()
            if leaf.node.has_classes
        }
        self._has_new_features = {name: data for name, data in self._labels.items() if data} != features.labels
        if not (changed := tree.finish()):
            return
        self._has_new_features, features.content = True, changed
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
        files = {TFDS_INFO: self.info.document.to_bytes(), **self._labels}
        if self._features and (document := self._features.document):
            document.content = self._features.content
            files[FEATURES] = document.to_bytes()
        self.files = {**files, **self._given}
        if given := self._given.get(TFDS_INFO):
            self.files = {**self.files, TFDS_INFO: with_layout(given, self.info.document.to_bytes())}
        return self.files


@contextmanager
def _refusing(features: Features) -> Iterator[None]:
    try:
        yield
    except Indescribable as error:
        raise Error(error.reason, hint=f"{error.advice}.", path=features.path) from None


def _renamed(keys: Any, new_keys: Mapping[str, str]) -> Any:
    """`supervisedKeys`, in which every string is a feature's key."""
    if isinstance(keys, dict):
        return {field: _renamed(value, new_keys) for field, value in keys.items()}
    return [_renamed(key, new_keys) for key in keys] if isinstance(keys, list) else keys and new_keys[keys]
