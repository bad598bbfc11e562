"""Following new features, types and values in TFDS's tree."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from tfredit.changes.schema import census_after
from tfredit.changes.values import Written
from tfredit.errors import plural
from tfredit.records.census import kinds_by_name, names_in
from tfredit.records.descriptions import Shape
from tfredit.sidecars.tfds.nodes import Node, tensor
from tfredit.sidecars.tfds.renames import Changes, Indescribable, only_some
from tfredit.sidecars.tfds.tree import Branch, Tree, fixed_size


def follow_values(tree: Tree, changes: Changes, fates: Mapping[str, str | None]) -> Iterator[str]:
    """For a tree that has followed the renames. Yields warnings."""
    kinds = kinds_by_name(census_after(changes.census, changes.schema, Counter()))
    added = {new for _, old, _, new, _ in changes.schema if old is None} - set(fates.values())
    retyped = {new for _, old, before, new, after in changes.schema if old is not None and before != after}
    known = names_in(changes.census)
    owners = tree.owners(set(changes.values.written))
    members = [leaf for leaf in tree.leaves() if leaf.outer]
    profiles = [dict(profile) for profile in changes.values.profiles]
    for name, written in changes.values.written.items():
        leaf, counts = owners.get(name), kinds.get(name, Counter())
        if len(counts) > 1 and (leaf or name in added):
            kind, count = counts.most_common()[-1]
            raise only_some(f"{name!r} would be {kind}", count, counts.total())
        new = _NewValues(name, next(iter(counts), None), written, changes.records, members, profiles)
        if leaf and leaf.storage:
            yield from new.describe(leaf)
        elif leaf and (written.is_resized or name in retyped):
            raise Indescribable(f"{name!r} is part of a ragged or composite feature, whose type and lengths must stay")
        elif leaf and name.endswith("/ragged_flat_values"):
            new.check_range(leaf.node)
        elif name in added and not (leaf and name in known):
            new.add_to(tree)
    leaves = tree.leaves()
    for profile in profiles:
        _check_in_step(leaves, profile)


class _NewValues:
    def __init__(
        self,
        name: str,
        kind: str | None,
        written: Written,
        records: int,
        members: list[Branch],
        profiles: list[dict[str, int]],
    ) -> None:
        self._name, self._kind, self._written, self._records = name, kind, written, records
        self._members, self._profiles = members, profiles

    def add_to(self, tree: Tree) -> None:
        if self._written.records < self._records:
            raise only_some(f"{self._name!r} is added", self._written.records, self._records)
        place = tree.place(self._name)
        if self._kind is None:
            raise Indescribable(f"the new feature {self._name!r} has no type")
        if place.keys[0] in place.siblings:
            raise Indescribable(f"{self._name!r} is the name of a dict of features already", "Choose another name")
        place.put(tensor(self._kind, self._shape_within(place.outer)))

    def describe(self, leaf: Branch) -> Iterator[str]:
        assert leaf.storage
        node, (kind, shape) = leaf.node, leaf.storage
        lengths = self._written.lengths - ({0} if node.is_optional else set())
        size = fixed_size(shape)
        unconvertible = sorted(each for each in lengths if (each % (size or 1) if None in shape else each != size))
        if unconvertible and self._written.records < self._records:
            found = plural(unconvertible[0], "value")
            raise Indescribable(f"{self._name!r} would have {found} in some records, but its shape is {shape}")
        if unconvertible or self._kind not in (kind, None):
            if not node.is_tensor or node.encoding != "none":
                yield f"{self._name} is a plain Tensor now, not {'encoded' if node.is_tensor else f'a {node.name}'}."
            own_shape = (
                self._shape_within(leaf.outer + leaf.own) if unconvertible else shape[len(leaf.sequence_lengths) :]
            )
            node.become_tensor(self._kind or kind, own_shape)
        self.check_range(node)
        if node.is_image:
            self._follow_images(node)
        elif node.is_tensor and node.encoding == "bytes":
            self._check_packed_size(node)

    def check_range(self, node: Node) -> None:
        allowed = _allowed_integers(node)
        for number in self._written.integers:
            if allowed and number not in allowed:
                limit = f"numClasses is {node.classes}" if node.classes else f"dtype is {node.dtype}"
                raise Indescribable(f"{self._name!r} would hold {number}, but its {limit}", "Change that first")

    def _shape_within(self, sequences: tuple[Node, ...]) -> Shape:
        """The shape of one element, in these sequences."""
        lengths = tuple(sequence.length for sequence in sequences)
        sizes = {length / (fixed_size(lengths) or 1) for length in self._written.lengths}
        if not lengths and len(sizes) > 1:
            return (None,)
        if None in lengths:
            peers = [
                leaf for leaf in self._members if leaf.outer[0].json is sequences[0].json and leaf.name != self._name
            ]
            if not peers and len(lengths) == 1:
                return ()
            sizes = {size for profile in self._profiles for size in self._per_step(profile, peers)}
        if len(sizes) != 1 or not (size := sizes.pop()).is_integer() or (lengths and not size) or None in lengths[1:]:
            raise Indescribable(f"{self._name!r} would be ragged: the steps of its sequence need equally many values")
        size //= fixed_size(lengths) if None in lengths else 1
        return () if size == 1 else (int(size) or None,)

    def _per_step(self, profile: dict[str, int], peers: list[Branch]) -> Iterator[float]:
        steps = next((steps for peer in peers if (steps := peer.steps(profile)) is not None), None)
        if steps:
            yield profile.get(self._name, 0) / steps

    def _follow_images(self, node: Node) -> None:
        if self._written.has_other_bytes:
            raise Indescribable(f"{self._name!r} is listed as an Image, but would hold bytes that are none")
        if self._written.image_sizes and len(node.shape) == 3:
            widths, heights = map(set, zip(*self._written.image_sizes, strict=True))
            if self._written.records < self._records:
                heights, widths = heights | {node.shape[0]}, widths | {node.shape[1]}
            sides = zip(node.shape, (heights, widths), strict=False)
            shape = (*(new.pop() if old and len(new) == 1 else None for old, new in sides), node.shape[2])
            if shape != node.shape:
                node.shape = shape

    def _check_packed_size(self, node: Node) -> None:
        bits = re.search(r"\d+$", node.dtype)
        expected = fixed_size(node.shape) * (int(bits[0]) // 8 if bits else 1)
        for size in self._written.byte_sizes:
            if size % (expected or 1) if None in node.shape else size != expected:
                raise Indescribable(
                    f"{self._name!r} would hold {plural(size, 'byte')}, which is no {node.dtype} of shape {node.shape}"
                )


def _allowed_integers(node: Node) -> range | None:
    if node.classes:
        return range(-1, node.classes)  # TFDS marks an unknown label with -1.
    if narrow := re.fullmatch(r"(u?)int(8|16|32)", node.dtype):
        count = 2 ** int(narrow[2])
        return range(count) if narrow[1] else range(-count // 2, count // 2)
    return range(2) if node.dtype == "bool" else None


def _check_in_step(leaves: list[Branch], lengths: dict[str, int]) -> None:
    firsts: dict[int, tuple[str, float]] = {}
    for leaf in leaves:
        is_profiled = any(map(leaf.covers, lengths))
        if leaf.outer and is_profiled and (steps := leaf.steps(lengths)) is not None:
            other, expected = firsts.setdefault(id(leaf.outer[0].json), (leaf.name, steps))
            if steps != expected:
                raise Indescribable(
                    f"the sequence would be out of step: {steps:g} of {leaf.name!r} beside {expected:g} of {other!r}"
                )
