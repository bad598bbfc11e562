"""Holding the names of shards against what the files hold."""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Iterator, Sequence

from tfredit.damage.verify.report import Faults
from tfredit.errors import plural
from tfredit.sidecars.audit import ShardFacts
from tfredit.sidecars.counted_names import stated_count
from tfredit.storage.compression import Compression
from tfredit.storage.discovery.mixing import rival_sets
from tfredit.storage.discovery.naming import stem_and_total
from tfredit.storage.outputs import compression_in_name
from tfredit.storage.paths import parent
from tfredit.storage.store import Shard

_SETS_HINT = "Remove the older set, or move it to another folder."


def misleading_names(facts: Sequence[ShardFacts]) -> Iterator[str]:
    """No fault, since such files read well. But TensorFlow does not detect compression, and people go by the name."""
    groups: dict[tuple[str, Compression | None], list[str]] = {}
    for each in facts:
        named = compression_in_name(each.shard.path)
        if each.shard.size and each.compression != (named or "none"):
            groups.setdefault((each.compression, named), []).append(each.shard.path)
    for (actual, named), (first, *others) in groups.items():
        files = f"{first} and {plural(len(others), 'other file')} are" if others else f"{first} is"
        claim = f"though the name says {named}" if named else "which the name does not say"
        state, setting = ("not compressed", "") if actual == "none" else (f"compressed with {actual}", actual.upper())
        yield f'{files} {state}, {claim}. TensorFlow must be told compression_type="{setting}".'


def wrong_counts(facts: Sequence[ShardFacts]) -> Iterator[tuple[str, str, bool]]:
    """The path, the message, and whether other shards bear out that the number which ends the name is a count."""
    stated = {each: count for each in facts if (count := stated_count(each.shard.path)) is not None}
    stems = {each: each.shard.path.rpartition(".tfrec")[0].rstrip(string.digits) for each in stated}
    uses = Counter(stems.values())
    counted = [each for each in stated if uses[stems[each]] == 1]  # Otherwise the number may tell shards apart.
    wrong = [each for each in counted if each.records != stated[each]]
    is_certain = 2 * len(wrong) <= len(counted)
    for each in wrong:
        if is_certain or stems[each][:-1].endswith(tuple(string.digits)):
            states = "states" if is_certain else "seems to state"
            message = f"the name {states} {plural(stated[each], 'record')}, but the file has {each.records:,}"
            yield each.shard.path, message, is_certain


def mixed_sets(shards: Sequence[Shard]) -> Iterator[Faults]:
    """Two numbered sets of one name, such as a reshard by another tool leaves behind."""
    folders: dict[str, list[Shard]] = {}
    for shard in shards:
        if stem_and_total(shard.path)[1]:
            folders.setdefault(parent(shard.path), []).append(shard)
    for folder, numbered in folders.items():
        faults = Faults(folder or ".")
        for message in rival_sets(numbered):
            faults.add("mixed sets", message, _SETS_HINT)
        yield faults
