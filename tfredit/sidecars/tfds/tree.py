"""The tree of TFDS's features, seen by the names that they have in records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import NamedTuple

from tfredit.records.descriptions import Description
from tfredit.sidecars.tfds.nodes import Json, Node, dict_of
from tfredit.sidecars.tfds.shorthands import shorten, spell_out


class Branch(NamedTuple):
    """An entry of a dict of features. It is a leaf unless it is a dict too, perhaps within sequences."""

    keys: tuple[str, ...]
    siblings: dict[str, Json]
    outer: tuple[Node, ...]  # the sequences around `siblings`
    own: tuple[Node, ...]  # the sequences around `node` alone
    node: Node
    sequence_names: tuple[str, ...]

    @property
    def name(self) -> str:
        return "/".join(self.keys)

    @property
    def json(self) -> Json:
        return (self.own[0] if self.own else self.node).json

    @property
    def labels_file(self) -> str:
        return "-".join(key.replace("/", ".") for key in self.keys) + ".labels.txt"

    @property
    def sequences(self) -> tuple[Node, ...]:
        return self.outer + self.own

    @property
    def is_known(self) -> bool:
        return self.node.description.form != "unknown"

    def descriptions(self) -> dict[str, Description]:
        """Those of the keys that a leaf has in a record."""
        whole = self.node.description._replace(sequences=self.sequence_names)
        numbers = Description("array", "tfds", "int64", (), sequences=self.sequence_names, tfds_class=whole.tfds_class)
        parts = {self.name: whole}
        if whole.form == "array" and whole.shape and whole.shape.count(None) > 1:
            sizes = numbers._replace(dtype="int32", shape=(len(whole.shape),))
            parts = {f"{self.name}/shape": sizes, f"{self.name}/value": whole}
        if len(self.sequence_names) < 2 or whole.form == "unknown":
            return parts
        found = {}
        for name, part in parts.items():
            found[f"{name}/ragged_flat_values"] = part
            for level in range(len(self.sequence_names) - 1):
                found[f"{name}/ragged_row_lengths_{level}"] = numbers._replace(sequences=part.sequences[: level + 1])
        return found


class Parent(NamedTuple):
    """Where a name belongs: under `keys`, in a dict that exists."""

    siblings: dict[str, Json]
    outer: tuple[Node, ...]
    keys: list[str]

    def put(self, feature: Json) -> None:
        siblings = self.siblings
        for key in self.keys[:-1]:
            siblings = siblings.setdefault(key, dict_of({}))["featuresDict"]["features"]
        siblings[self.keys[-1]] = feature


class Tree:
    """A copy of features.json to read and change. Until `finish`, its shorthands are spelled out."""

    def __init__(self, content: Json) -> None:
        self._root = deepcopy(content)
        self._shorthands: list[tuple[Json, Json]] = []
        self._spell_out(_unwrapped(self._root)[1])
        self._outer, self.root = _unwrapped(self._root)
        self.top = {} if self.root.children is None else self.root.children
        for leaf in self.leaves():
            self._spell_out(leaf.node)
        self._original = deepcopy(self._root)

    def _spell_out(self, node: Node) -> None:
        if spelled := spell_out(node):
            self._shorthands.append((node.json, dict(node.json)))
            node.become(spelled)

    def finish(self) -> Json | None:
        """The new content of the file. None if nothing has changed."""
        if self._root == self._original:
            return None
        for spelled, original in self._shorthands:
            if short := shorten(Node(spelled), original):
                Node(spelled).become(short)
        return self._root

    def branches(self) -> list[Branch]:
        """Each before those in it."""
        return list(_branches(self.top, (), self._outer, ("",) * len(self._outer)))

    def leaves(self) -> list[Branch]:
        return [branch for branch in self.branches() if branch.node.children is None]

    def descriptions(self) -> dict[str, Description]:
        """Without the names of classes."""
        return {key: each for leaf in self.leaves() for key, each in leaf.descriptions().items()}

    def owners(self, names: Iterable[str]) -> dict[str, Branch]:
        """The leaf that describes each name of a record's, where one does."""
        leaves = {key: leaf for leaf in self.leaves() for key in leaf.descriptions()}
        unknown = [leaf for leaf in leaves.values() if not leaf.is_known]
        found = {
            name: leaves.get(name) or next((leaf for leaf in unknown if name.startswith(leaf.name + "/")), None)
            for name in names
        }
        return {name: leaf for name, leaf in found.items() if leaf}

    def place(self, name: str) -> Parent:
        siblings, outer, keys = self.top, self._outer, name.split("/")
        while len(keys) > 1 and keys[0] in siblings:
            sequences, node = _unwrapped(siblings[keys[0]])
            if node.children is None:
                break
            siblings, outer, keys = node.children, outer + sequences, keys[1:]
        # A key may hold slashes itself, as in `image/filename` beside `image`.
        is_flat = any(key.partition("/")[0] == keys[0] for key in siblings) or "" in keys
        return Parent(siblings, outer, ["/".join(keys)] if is_flat else keys)

    def prune(self) -> None:
        """Remove the dicts that have no member left."""
        for branch in reversed(self.branches()):
            if branch.node.children == {}:
                del branch.siblings[branch.keys[-1]]


def _unwrapped(value: Json) -> tuple[tuple[Node, ...], Node]:
    sequences, node = [], Node(value)
    while element := node.element:
        sequences.append(node)
        node = element
    return tuple(sequences), node


def _branches(
    siblings: dict[str, Json], keys: tuple[str, ...], outer: tuple[Node, ...], outer_names: tuple[str, ...]
) -> Iterator[Branch]:
    for key, value in siblings.items():
        own, node = _unwrapped(value)
        names = outer_names + ("/".join((*keys, key)),) * len(own)
        yield Branch((*keys, key), siblings, outer, own, node, names)
        yield from _branches(node.children or {}, (*keys, key), outer + own, names)
