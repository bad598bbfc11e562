"""All that a TFDS dataset says about itself, apart from its splits."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeAlias

from tfredit.errors import Error
from tfredit.records.descriptions import Description, spell_array
from tfredit.sidecars.tfds import nodes
from tfredit.sidecars.tfds.features import FEATURES, NOTES, Features, class_names
from tfredit.sidecars.tfds.info import DatasetInfo
from tfredit.sidecars.tfds.nodes import Json
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.sidecars.tfds.survey.fit import mismatches
from tfredit.sidecars.tfds.tree import Branch, Tree
from tfredit.storage.files import read_bytes
from tfredit.storage.paths import basename, join

# By the keys that lead to each feature. A key may hold slashes itself, so its name in a record would not do.
Leaves: TypeAlias = Mapping[tuple[str, ...], Description]


class Metadata:
    """`info` is the content of dataset_info.json, and `files` that of the other files, by name."""

    def __init__(self, info: Json, files: dict[str, bytes], features: Features | None = None, folder: str = "") -> None:
        self.info, self.files, self.features, self.folder = info, files, features, folder
        self.descriptions = features.descriptions() if features else {}

    @classmethod
    def read(cls, info: DatasetInfo) -> Self:
        features = Features.of(info)
        files = {
            basename(file.path): read_bytes(file) for file in info.neighbours.find_all(info.folder, [FEATURES, *NOTES])
        }
        content = {key: value for key, value in info.document.content.items() if key != "splits"}
        return cls(content, files | (features.labels if features else {}), features, info.folder)

    @classmethod
    def describing(cls, leaves: Leaves) -> Self:
        root = nodes.dict_of({})
        for keys, description in leaves.items():
            siblings = root["featuresDict"]["features"]
            for depth, key in enumerate(keys[:-1], 1):
                is_sequence = "/".join(keys[:depth]) in description.sequences
                node = nodes.Node(siblings.setdefault(key, _sequence(key) if is_sequence else nodes.dict_of({})))
                siblings = (node.element or node).children
            siblings[keys[-1]] = _feature(description)
        metadata = cls({}, {FEATURES: to_json(root)})
        for leaf in Tree(root).leaves():
            metadata._name_classes(leaf, leaves[leaf.keys])
        return metadata

    def check_same_features(self, other: Metadata) -> None:
        """Refuse to put the records of both under one features.json."""
        if not self.features or not other.features:
            raise Error(
                f"this dataset has no {FEATURES}, so its features cannot be compared with those of another",
                hint="Write one with `builder.info.features.save_config(folder)`.",
                path=other.folder if self.features else self.folder,
            )
        own, theirs = self._spelled(self.features), other._spelled(other.features)
        if names := [name for name in own | theirs if own.get(name) != theirs.get(name)]:
            name = names[0]
            here, there = _difference(own.get(name, ["absent"]), theirs.get(name, ["absent"]))
            others = f" These differ too: {', '.join(names[1:]):.300}." if names[1:] else ""
            raise Error(
                f"{name!r} is {here:.200} in {self.folder}, but {there:.200} in {other.folder}",
                hint=f"Make them equal first, with `drop`, `rename`, `retype`, `resize` or `relabel`.{others}",
            )

    def widen(self, leaves: Leaves) -> Iterator[str]:
        """Take on the wider shapes, and the further classes, that new records need. Yields warnings."""
        new = {"/".join(keys): description for keys, description in leaves.items()}
        changed = {name: each for name, each in new.items() if _is_wider(each, self.descriptions[name])}
        if not changed:
            return
        tree = self._tree()
        for leaf in tree.leaves():
            if not (description := changed.get(leaf.name)):
                continue
            if leaf.node.is_image and description.shape:
                leaf.node.shape = description.shape
            else:
                notes = {key: value for key, value in leaf.node.json.items() if key == "description"}
                leaf.node.become(_feature(description) | notes)
                self._name_classes(leaf, description)
            if not description.class_names:
                before = spell(self.descriptions[leaf.name])
                yield f"{leaf.name!r} was {before}, and is now {spell(description)} in every split"
        if root := tree.finish():
            self.info |= {"features": root} if "features" in self.info else {}
            self.files[FEATURES] = to_json(root)

    def check_fit(self, surveys: Mapping[str, Survey]) -> None:
        """Refuse records that the features do not describe. `surveys` are by the file that they come from."""
        for path, survey in surveys.items():
            for mismatch in mismatches(self._tree(), survey):
                hint = f"Make the records fit {join(self.folder, FEATURES)}, or write them to a folder of their own."
                raise Error(mismatch.sentence("holds"), hint=hint, path=path or None, record=mismatch.place[0])

    def _tree(self) -> Tree:
        return Tree(self.info.get("features") or json.loads(self.files[FEATURES]))

    def _name_classes(self, leaf: Branch, description: Description) -> None:
        if description.class_names:
            self.files[leaf.labels_file] = "".join(f"{name}\n" for name in description.class_names).encode()

    def _spelled(self, features: Features) -> dict[str, list[str]]:
        """For each feature, whatever bears on how TFDS reads it, in words."""
        spelled = {}
        for leaf in features.tree.leaves():
            node, description = leaf.node, self.descriptions.get(leaf.name) or leaf.node.description
            has_options = description.form in ("box", "audio", "unknown")
            names = class_names(features.labels.get(leaf.labels_file, b""))
            spelled[leaf.name] = [
                spell(description),
                " in ".join(f"a {each.name} of length {each.length or 'any'}" for each in leaf.outer + leaf.own)
                or "in no sequence",
                "optional" if node.is_optional else "required",
                f"stored as {node.image_format or 'any format'}" if node.is_image else "",
                f"a {node.name} {json.dumps(node.content, sort_keys=True)}" if has_options else "",
                f"one of {node.classes or 'any number of'} classes",
                *(f"{name!r} for id {number}" for number, name in enumerate(names)),
            ]
        return spelled


def spell(description: Description) -> str:
    if description.form in ("class", "text", "box", "unknown"):
        return {"class": "a class", "text": "text", "box": "a box", "unknown": "a custom feature"}[description.form]
    words = spell_array(description.dtype, description.shape or None)
    words += f":{description.storage}" if description.is_packed else ""
    return words if description.form == "array" else f"{description.form} {words}"


def to_json(content: Any) -> bytes:
    return json.dumps(content, indent=2, sort_keys=True).encode()


def _is_wider(new: Description, old: Description) -> bool:
    return (new.shape, new.class_names) != (old.shape, old.class_names)


def _difference(own: list[str], theirs: list[str]) -> tuple[str, str]:
    pairs = zip([*own, "without class names"], [*theirs, "without class names"], strict=False)
    return next(pair for pair in pairs if pair[0] != pair[1])


def _sequence(key: str) -> Json:
    """RLDS wants its steps as a Dataset, which is decoded a step at a time."""
    sequence = nodes.in_sequences(nodes.dict_of({}), [None])
    return sequence | ({"pythonClassName": f"{nodes.PACKAGE}.dataset_feature.Dataset"} if key == "steps" else {})


def _feature(description: Description) -> Json:
    shape, dtype = description.shape or (), description.dtype or "string"
    if description.form == "text":
        return nodes.text()
    if description.form == "image":
        return nodes.image(shape, dtype)
    if description.form == "class":
        content = {"numClasses": str(len(description.class_names))}
        return {"pythonClassName": f"{nodes.PACKAGE}.class_label_feature.ClassLabel", "classLabel": content}
    tensor = nodes.tensor("bytes", shape)
    tensor["tensor"] |= {"dtype": dtype, "encoding": nodes.ENCODINGS[description.storage]}
    return tensor
