"""Following dropped and renamed features in TFDS's tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from tfredit.changes.schema import SchemaChange
from tfredit.records.census import Census, names_in
from tfredit.sidecars.tfds.lists import is_open
from tfredit.sidecars.tfds.nodes import in_sequences
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.sidecars.tfds.tree import Branch, Tree

_OTHER_NAME = "Choose another name"


class Indescribable(Exception):
    """Why features.json cannot describe the edited records, and what the user could do instead."""

    def __init__(self, reason: str, advice: str) -> None:
        self.reason, self.advice = reason, advice


class Changes(NamedTuple):
    """What an edit did to the shards of one dataset."""

    records: int  # that are left
    census: Census  # of those, before the edit
    schema: Counter[SchemaChange]
    survey: Survey


def only_some(what: str, count: int, total: int) -> Indescribable:
    return Indescribable(
        f"{what} in only {count:,} of {total:,} records, and TFDS has one description for all", "Edit every record"
    )


def follow_renames(tree: Tree, changes: Changes) -> dict[str, str | None]:
    """Returns the new name of each record's feature that has one now, or None for one that is gone."""
    holders: Counter[str] = Counter()
    for (_, name, _), count in changes.census.items():
        holders[name] += count
    owners = tree.owners(set(holders))
    fates = _fates(changes, holders, owners)
    _refuse_unknown(tree, changes, fates)
    leaving: list[tuple[Branch, str | None]] = []
    for branch in tree.branches():
        names = [name for name, leaf in owners.items() if leaf.keys[: len(branch.keys)] == branch.keys]
        if not any(name in fates for name in names):
            continue
        targets = {_new_prefix(branch.name, name, fates.get(name, name)) for name in names}
        if branch.node.children is None and (len(targets) > 1 or "" in targets):
            parts = ", ".join(map(repr, sorted(names)))
            raise Indescribable(f"TFDS keeps one feature in {parts}", "Rename or drop these together")
        if branch.node.children is not None and None in targets and len(targets) == 2:
            targets.remove(None)
        if len(targets) == 1 and (target := targets.pop()) not in ("", branch.name):
            leaving.append((branch, target))
    _move(tree, leaving)
    for name, leaf in tree.owners({new for old, new in fates.items() if new and old not in owners}).items():
        raise Indescribable(
            f"a feature that is not listed here would take the place of {leaf.name!r} as {name!r}", _OTHER_NAME
        )
    return fates


def _fates(changes: Changes, holders: Counter[str], owners: Mapping[str, Branch]) -> dict[str, str | None]:
    counts: dict[str, Counter[str | None]] = {}
    for (_, old, _, new, _), count in changes.schema.items():
        if old is not None and old != new:
            counts.setdefault(old, Counter())[new] += count
    fates: dict[str, str | None] = {}
    for old, targets in counts.items():
        (new, count), leaf = targets.most_common(1)[0], owners.get(old)
        if count == holders[old] or not leaf:
            fates[old] = new
        elif set(targets) != {None} or not _may_be_absent(leaf):
            raise only_some(f"{old!r} is {'dropped' if new is None else f'renamed to {new!r}'}", count, holders[old])
    for (old, new), count in sorted(changes.survey.moves.items()):
        is_whole = count == holders[old] == changes.survey.records[new]
        if is_whole and fates.get(old, old) is None and new not in fates.values():
            fates[old] = new
    return fates


def _refuse_unknown(tree: Tree, changes: Changes, fates: Mapping[str, str | None]) -> None:
    """Only its own code knows what such a feature holds, and in which files. It can be dropped whole, and no more."""
    known = names_in(changes.census)  # A patch that brings back records adds these too.
    edited = [(old, new) for _, old, _, new, _ in changes.schema if old or new not in known]
    names = {name for pair in edited for name in pair if name and fates.get(name, name)}
    nodes = {name: leaf.node for name, leaf in tree.owners(names).items() if not leaf.is_known}
    if tree.root.children is None:
        nodes = {old or new or "": tree.root for old, new in edited}
    for name in sorted(nodes):
        raise Indescribable(
            f"{name!r} belongs to a feature of the class {nodes[name].name}, which tfredit does not know",
            "Leave it as it is, or change it in the dataset's builder",
        )


def _may_be_absent(leaf: Branch) -> bool:
    """Whether the feature has a default, or can be empty, and no other needs it beside it."""
    description = leaf.descriptions().get(leaf.name)
    if leaf.outer or not description or not leaf.is_known:
        return False
    return leaf.node.is_optional or is_open(description) or any(each.length is None for each in leaf.own)


def _new_prefix(prefix: str, old: str, new: str | None) -> str | None:
    """What `prefix` of `old` has become in `new`; empty if the rest of the name has changed too."""
    rest = old.removeprefix(prefix)
    return new and (new.removesuffix(rest) if new.endswith(rest) else "")


def _move(tree: Tree, leaving: list[tuple[Branch, str | None]]) -> None:
    """A dict moves whole, and so keeps what it says about its members, unless it merges with another."""
    gone = {branch.keys for branch, _ in leaving}
    taken = {branch.name for branch in tree.branches() if branch.keys not in gone}
    moving: dict[tuple[str, ...], tuple[Branch, str]] = {}
    for branch, target in leaving:
        if target is None:
            del branch.siblings[branch.keys[-1]]
            continue
        is_carried = any(branch.keys[:depth] in moving for depth in range(len(branch.keys)))
        if not is_carried and (branch.node.children is None or target not in taken):
            moving[branch.keys] = branch, target
            taken.add(target)
            del branch.siblings[branch.keys[-1]]
    for branch, target in sorted(moving.values(), key=lambda move: move[1]):
        place = tree.place(target)
        shared = len(place.outer)
        if [id(each.json) for each in place.outer] != [id(each.json) for each in branch.outer[:shared]]:
            raise Indescribable(
                f"{branch.name!r} would join a sequence as {target!r}, whose steps it does not have", _OTHER_NAME
            )
        if place.keys[0] in place.siblings and _is_in_use(tree, target):
            raise Indescribable(f"{target!r} is the name of other features already", _OTHER_NAME)
        place.put(in_sequences(branch.json, [sequence.length for sequence in branch.outer[shared:]]))
    tree.prune()


def _is_in_use(tree: Tree, name: str) -> bool:
    return any(leaf.name == name or leaf.name.startswith(name + "/") for leaf in tree.leaves())
