"""Following a ClassLabel whose ids change by number. Only the user knows whether its names should move with them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from tfredit.sidecars.tfds.edit.renames import Changes, Indescribable
from tfredit.sidecars.tfds.features import Features
from tfredit.sidecars.watch import Intent

Pairs = Collection[tuple[int, int]]  # of an old id and a new one

MAX_CLASSES = 10_000_000
UNKNOWN = -1


class Renumbering:
    """Refuses at once what the operations show to be ambiguous. The rest shows only in the records."""

    def __init__(self, features: Features, intent: Intent, files: Sequence[str]) -> None:
        self._follows = intent.class_names == "follow"
        self._names = {key: each.class_names for key, each in features.descriptions().items() if each.form == "class"}
        leaves = features.tree.owners(self._names if intent.class_names != "keep" else ())
        self._leaves = {
            key: leaf for key, leaf in leaves.items() if self._names[key] or (self._follows and leaf.node.classes)
        }
        self._foreseen = {key: intent.foresee(key, self._count(key), files) for key in self._leaves}
        for key, foreseen in self._foreseen.items():
            if foreseen.is_by_number and not self._follows:
                _refuse_ambiguous(key, self._names[key], foreseen.pairs)
        self.watched = tuple(key for key in sorted(self._leaves) if self._follows or self._foreseen[key].is_open)

    def follow(self, changes: Changes, labels: dict[str, bytes]) -> Iterator[str]:
        """Change numClasses in the tree, and the files in `labels`. Yields warnings."""
        for key in self.watched:
            leaf, names = self._leaves[key], self._names[key]
            found = changes.survey.id_pairs(key).keys()
            if not self._follows:
                _refuse_ambiguous(key, names, changes.survey.renumbered(key).items())
            elif any(old != new for old, new in (*found, *self._foreseen[key].pairs)):
                kept = {(each, each) for each in range(self._count(key))}
                classes = _classes(key, self._count(key), found, self._foreseen[key].pairs or kept)
                leaf.node.classes = len(classes)
                if names:
                    labels[leaf.labels_file] = "".join(f"{name}\n" for name in _new_names(names, classes)).encode()
                    yield from _merged(key, names, classes)

    def _count(self, key: str) -> int:
        return len(self._names[key]) or min(self._leaves[key].node.classes or 0, MAX_CLASSES)


def _refuse_ambiguous(key: str, names: Sequence[str], pairs: Pairs) -> None:
    for old, new in sorted(pairs):
        if 0 <= old < len(names) and new not in (old, UNKNOWN):
            called = repr(names[new]) if 0 <= new < len(names) else "nothing"
            raise Indescribable(
                f"the edit changes ids of {key!r} by number, so what was {names[old]!r} would be called {called}",
                "Add --class-names follow to renumber the classes, so that each keeps its name,\n"
                "or --class-names keep if the labels were wrong",
            )


def _classes(key: str, count: int, found: Pairs, foreseen: Pairs) -> list[list[int]]:
    """For each new id, the old ones that it stands for, the one to name it after first.

    The pairs that were `found` in records count for more than those `foreseen` for classes that have none.
    """
    if any(len(dict(pairs)) < len(pairs) for pairs in (found, foreseen)):
        raise Indescribable(
            f"a class of {key!r} would have different ids in different records or splits, so its name cannot follow",
            "Renumber every record of every split, or use --class-names keep",
        )
    new_ids = {old: new for old, new in (dict(foreseen) | dict(found)).items() if 0 <= old < count and new >= 0}
    if (size := max(new_ids.values(), default=0) + 1) > MAX_CLASSES:
        raise Indescribable(f"{key!r} would have {size:,} classes", f"Keep the ids below {MAX_CLASSES:,}")
    classes: list[list[int]] = [[] for _ in range(size)]
    occurring = dict(found)
    for old in sorted(new_ids, key=lambda old: (old not in occurring, new_ids[old] != old, old)):
        if old in occurring or not classes[new_ids[old]]:
            classes[new_ids[old]].append(old)
    return classes


def _new_names(names: Sequence[str], classes: list[list[int]]) -> Iterator[str]:
    """TFDS wants a name for every id, and no two alike."""
    taken = set(names)
    for new, olds in enumerate(classes):
        unused = f"unused_{new}"
        while not olds and unused in taken:
            unused += "_"
        yield names[olds[0]] if olds else unused


def _merged(key: str, names: Sequence[str], classes: list[list[int]]) -> Iterator[str]:
    merges = [f"{names[other]} → {names[olds[0]]}" for olds in classes for other in olds[1:]]
    if merges:
        yield f"Classes of {key} that now share an id share a name: {', '.join(merges):.300}."
