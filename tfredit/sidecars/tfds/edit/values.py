"""Following new features, types and values in TFDS's tree. What then still does not fit is refused."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from tfredit.changes.schema import census_after
from tfredit.records.census import kinds_by_name
from tfredit.records.descriptions import Description, Descriptions, Shape
from tfredit.sidecars.tfds.edit.renames import Changes, Indescribable, only_some
from tfredit.sidecars.tfds.lists import divides, fixed_size, is_open, list_kind, list_size
from tfredit.sidecars.tfds.nodes import Node, image, tensor
from tfredit.sidecars.tfds.survey.findings import ImageHeader, Listed
from tfredit.sidecars.tfds.survey.fit import Mismatch, StepCounter, fits_length, mismatches, sequence_members
from tfredit.sidecars.tfds.tree import Branch, Tree

_STATED_FORMS = ("array", "image", "mask")
_KEEP_STEPS = "Give each step equally many values. `tfredit steps` removes steps from all features at once"


def follow_values(
    tree: Tree, changes: Changes, fates: Mapping[str, str | None], packed: Descriptions, stated: Descriptions
) -> Iterator[str]:
    """For a tree that has followed the renames. New features are as `stated`, if they are. Yields warnings."""
    kinds = kinds_by_name(census_after(changes.census, changes.schema, Counter()))
    added = Counter[str]()
    for (_, old, _, new, _), count in changes.schema.items():
        if old is None and new is not None and new not in fates.values():
            added[new] += count
    _follow_packing(tree, changes, packed)
    values = _NewValues(tree, changes)
    owners = tree.owners(values.written)
    for key in sorted(values.written):
        leaf, counts = owners.get(key), kinds.get(key, Counter())
        if len(counts) > 1 and (leaf or key in added):
            kind, count = counts.most_common()[-1]
            raise only_some(f"{key!r} would be {kind}", count, counts.total())
        if leaf and key == leaf.name:
            yield from values.describe(leaf, next(iter(counts), None))
        elif leaf and leaf.node.is_image and leaf.descriptions()[key].form != "array":
            values.follow_images(key, leaf.node)
        elif not leaf and key in added:
            if not values.is_complete(key) or 0 < counts.total() < changes.records:
                raise only_some(f"{key!r} is added", added[key], changes.records)
            description = packed.get(key) or stated.get(key)
            values.add(key, next(iter(counts), None), description)
            _follow_packing(tree, changes, {key: description} if description and description.is_packed else {})
    if not tree.leaves() and fates:
        raise Indescribable("no feature would be left", "Keep at least one")
    for mismatch in mismatches(tree, changes.survey):
        raise Indescribable(mismatch.sentence("would hold"), _advice(mismatch))


def _follow_packing(tree: Tree, changes: Changes, packed: Descriptions) -> None:
    for key, leaf in tree.owners(packed).items():
        if not packed[key].is_packed and packed[key].dtype != leaf.node.dtype:
            leaf.node.dtype = str(packed[key].dtype)  # A wider one, which holds for the records that stay too.
            continue
        if key not in changes.survey.traits:
            continue
        shape, count = packed[key].shape, changes.survey.records[key]
        if not packed[key].is_packed:
            leaf.node.shape = shape if shape and count >= changes.records else leaf.node.shape
            continue
        if count < changes.records:
            raise only_some(f"{key!r} would be packed as {packed[key].dtype}", count, changes.records)
        is_shaped = shape is not None and (key != leaf.name or shape.count(None) < 2)
        leaf.node.become_packed(packed[key], shape or () if is_shaped else (None,))


def _can_be(description: Description, kind: str, shape: Shape) -> bool:
    """Whether a list of this kind, which fills this shape, is what TFDS stores for such a feature."""
    if description.form != "array":
        return (kind, shape) == ("bytes", ())
    is_storable = description.dtype not in ("complex64", "complex128")
    return is_storable and list_kind(description) == kind and description.shape in (None, shape)


def _advice(mismatch: Mismatch) -> str:
    if "numClasses" in mismatch.rule:
        return "To renumber the classes, add --class-names follow. To add one, change numClasses and the labels file"
    if "dtype" in mismatch.rule:
        return "Change the dtype in this file first"
    return (
        _KEEP_STEPS if "step" in mismatch.found else "Write values that fit the feature, or drop it and add a new one"
    )


class _NewValues:
    def __init__(self, tree: Tree, changes: Changes) -> None:
        self._tree, self._survey, self._records = tree, changes.survey, changes.records
        self.written = {new for _, _, _, new, _ in changes.schema if new in self._survey.traits}
        # For each sequence, the lengths of the features in some records, and their number of steps.
        self._steps = {name: self._follow_steps(name, members) for name, members in sequence_members(tree).items()}

    def add(self, key: str, kind: str | None, stated: Description | None) -> None:
        place = self._tree.place(key)
        if kind is None:
            raise Indescribable(f"the new feature {key!r} has no type", "Give it one with --type")
        if place.keys[0] in place.siblings:
            raise Indescribable(f"{key!r} is the name of a dict of features already", "Choose another name")
        if len(place.outer) > 1:
            raise Indescribable(f"{key!r} would be ragged, in a sequence within another", "Choose another name")
        place.put(tensor(kind, ()))
        leaf = self._tree.owners([key])[key]
        stated = stated if stated and not stated.is_packed and stated.form in _STATED_FORMS else None
        shape = self._new_shape(leaf, stated)
        if stated and not _can_be(stated, kind, shape):
            if stated.source == "user":
                raise Indescribable(f"TFDS could not read the values of {key!r} as --as describes them", "Check both")
            stated = None
        if stated and stated.form != "array":
            leaf.node.become(
                image(stated.shape or (None, None, 3), stated.dtype or "uint8", None, stated.form == "mask")
            )
            self.follow_images(key, leaf.node)
            return
        leaf.node.become_tensor(kind, shape)
        if stated and stated.dtype:
            leaf.node.dtype = stated.dtype

    def describe(self, leaf: Branch, kind: str | None) -> Iterator[str]:
        node, old = leaf.node, leaf.descriptions()[leaf.name]
        is_resized = not all(fits_length(leaf, old, each) for each in self._listed(leaf.name))
        is_resized |= bool(old.sequences) and not is_open(old) and not self._sizes(leaf) <= {list_size(old)}
        # More single values than steps are a mistake rather than a new shape.
        may_resize = self.is_complete(leaf.name) and (not old.sequences or list_size(old) > 1)
        if kind not in (None, list_kind(old)) or (is_resized and may_resize):
            if not node.is_tensor or old.storage != "list":
                yield f"{leaf.name} is a plain Tensor now, not {'encoded' if node.is_tensor else f'a {node.name}'}."
            node.become_tensor(kind or list_kind(old), self._new_shape(leaf, old))
        elif node.is_image and len(node.shape) == 3:
            self.follow_images(leaf.name, node)

    def is_complete(self, key: str) -> bool:
        """Otherwise some records have stayed as they were, and the description has to hold for those too."""
        return self._survey.records[key] >= self._records

    def _listed(self, key: str) -> list[Listed]:
        return [trait for trait in self._survey.traits[key] if isinstance(trait, Listed)]

    def _follow_steps(self, name: str, members: dict[str, Branch]) -> list[tuple[dict[str, int], int]]:
        """A member that the edit left alone knows the number of steps. Without one, all have to agree."""
        found, counter = [], StepCounter(members)
        for lengths in map(dict, self._survey.profiles):
            counts = counter(lengths)
            untouched = [count for key, count in counts.items() if key not in self.written]
            agreed = set(untouched[:1] or counts.values())
            if len(agreed) > 1 or not all(count.is_integer() for count in agreed):
                told = ", ".join(f"{count:g} of {key!r}" for count, key in {n: k for k, n in counts.items()}.items())
                raise Indescribable(f"the sequence {name!r} would be out of step: {told}", _KEEP_STEPS)
            found += [(lengths, int(count)) for count in agreed]
        if members.keys() <= self.written or not found:
            self._follow_length(name, members, {steps for _, steps in found})
        return found

    def _follow_length(self, name: str, members: dict[str, Branch], counts: set[int]) -> None:
        if not counts:
            return
        sequence = next(iter(members.values())).sequences[0]
        leaves = [leaf for leaf in self._tree.leaves() if leaf.sequence_names[:1] == (name,)]
        for leaf in leaves:
            if not leaf.is_known or (is_open(leaf.node.description) and counts != {sequence.length}):
                raise Indescribable(f"the steps of {leaf.name!r} cannot be told apart", "Drop that feature first")
        if sequence.length is not None and counts != {sequence.length}:
            is_fixed = len(counts) == 1 and all(map(self.is_complete, members))
            sequence.length = (counts.pop() or None) if is_fixed else None

    def _sizes(self, leaf: Branch) -> set[float]:
        """How many values the feature has in a step, or outside a sequence in a record."""
        if not leaf.sequences:
            return {each.length for each in self._listed(leaf.name) if each.kind or not leaf.node.is_optional}
        records = self._steps.get(leaf.sequence_names[0]) or [
            ({leaf.name: each.length}, leaf.sequences[0].length or each.length) for each in self._listed(leaf.name)
        ]
        pairs = [(lengths[leaf.name], steps) for lengths, steps in records if leaf.name in lengths]
        return {length / steps if steps else float("nan") for length, steps in pairs if length or steps}

    def _new_shape(self, leaf: Branch, old: Description | None) -> Shape:
        """An array keeps its shape if the values still fill that, as they do when they are unpacked."""
        sizes = self._sizes(leaf)
        may_vary = all(each.length is not None for each in leaf.sequences)
        if not all(size % 1 == 0 for size in sizes) or (not may_vary and (len(sizes) > 1 or 0 in sizes)):
            raise Indescribable(f"{leaf.name!r} would be ragged, and out of step with its sequence", _KEEP_STEPS)
        shape = old.shape if old and old.form in ("array", "box") else None
        may_stay = shape is not None and shape.count(None) <= may_vary
        if may_stay and all(divides(fixed_size(shape), int(size), None in (shape or ())) for size in sizes):
            return shape or ()
        return () if sizes <= {1} else (int(min(sizes)) or None if len(sizes) == 1 else None,)

    def follow_images(self, key: str, node: Node) -> None:
        pictures = [trait for trait in self._survey.traits[key] if isinstance(trait, ImageHeader)]
        if not pictures:
            return
        height, width, channels = node.shape
        formats = {each.format.lower() for each in pictures}
        heights, widths = {each.height for each in pictures}, {each.width for each in pictures}
        if not self.is_complete(key):
            heights, widths, formats = heights | {height}, widths | {width}, formats | {node.image_format or ""}
        elif formats == {"jpeg"} and channels in (2, 4):  # A JPEG has no alpha channel.
            channels -= 1
        sides = zip((height, width), (heights, widths), strict=True)
        shape = (*(new.pop() if old and len(new) == 1 else None for old, new in sides), channels)
        if shape != node.shape:
            node.shape = shape
        if node.image_format and formats != {node.image_format}:
            may_be_jpeg = node.dtype == "uint8" and node.description.form == "image"
            node.image_format = formats.pop() if formats == {"png"} or (formats == {"jpeg"} and may_be_jpeg) else None
