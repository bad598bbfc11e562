"""The tree of TFDS's features, seen by the names that they have in records."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from tfredit.records.descriptions import Description, Shape
from tfredit.sidecars.tfds.nodes import Json, Node, Storage, dict_of
from tfredit.sidecars.tfds.shorthands import spell_out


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
    def sequence_lengths(self) -> Shape:
        return tuple(sequence.length for sequence in self.outer + self.own)

    @property
    def storage(self) -> Storage | None:
        """With two unknown dimensions a feature is ragged, and has several keys."""
        storage = self.node.storage
        shape = self.sequence_lengths + (storage.shape if storage else ())
        return Storage(storage.kind, shape) if storage and shape.count(None) < 2 else None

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

    def covers(self, name: str) -> bool:
        return name == self.name or (not self.storage and name.startswith(self.name + "/"))

    def steps(self, lengths: dict[str, int]) -> float | None:
        """How many elements it gives the outermost sequence, in a record whose features have these lengths."""
        if not self.storage:
            return lengths.get(f"{self.name}/ragged_row_lengths_0")
        if self.storage.shape[0] is not None or (self.node.is_optional and self.name not in lengths):
            return self.storage.shape[0]
        return lengths.get(self.name, 0) / (fixed_size(self.storage.shape) or 1)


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
    def __init__(self, root: Json) -> None:
        self.root = root
        self._outer, node = _unwrapped(root)
        self.top = node.children or {}

    def spell_out(self) -> None:
        for node in [_unwrapped(self.root)[1], *(leaf.node for leaf in self.leaves())]:
            if spelled := spell_out(node):
                node.json.clear()
                node.json.update(spelled)
        self._outer, node = _unwrapped(self.root)
        self.top = node.children or {}

    def branches(self) -> list[Branch]:
        """Each before those in it."""
        return list(_branches(self.top, (), self._outer, ("",) * len(self._outer)))

    def leaves(self) -> list[Branch]:
        return [branch for branch in self.branches() if branch.node.children is None]

    def owners(self, names: set[str]) -> dict[str, Branch]:
        """The leaf that describes each name of a record's, where one does."""
        leaves = {leaf.name: leaf for leaf in self.leaves()}
        composite = [leaf for leaf in leaves.values() if not leaf.storage]
        found = {name: leaves.get(name) or next((c for c in composite if c.covers(name)), None) for name in names}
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

    def sequence_prefixes(self) -> set[str]:
        """How the names start of features that share a sequence."""
        shared = (each for each in self.branches() if each.own and each.node.children is not None)
        return {""} if self._outer else {branch.name + "/" for branch in shared}


def fixed_size(shape: Shape) -> int:
    """The number of values, if every unknown dimension is 1."""
    return prod(size for size in shape if size is not None)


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
