"""The one description of each feature of an input: the user's, else a schema's or TFDS's, else the content's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any

from tfredit.columns.batch import Batch
from tfredit.columns.sampling import SAMPLE_BYTES, SAMPLE_RECORDS, census_of, first_adapter, first_batches
from tfredit.errors import Error, did_you_mean, located
from tfredit.records.census import names_in
from tfredit.records.descriptions import PLAIN, Description, Descriptions, describe_values, parse_description
from tfredit.records.frames.reader import ShardReader
from tfredit.records.items.steps import IS_FIRST, RLDS_PREFIX, describe_steps
from tfredit.sidecars.tfds.descriptions import tfds_descriptions

_VALUES_JUDGED = 16


def describe(
    readers: Sequence[ShardReader],
    as_: Mapping[str, str] | None = None,
    features: Callable[[str], object] | None = None,
    batches: Sequence[Batch] | None = None,
    check_names: bool = True,
) -> Descriptions:
    """Plain numbers and opaque bytes have none. Only the content of `features`, by default all, is looked into.

    `batches` are the `first_batches` of `readers`, for a caller who has them. Reading those costs a pipe nothing.
    """
    as_ = as_ or {}
    batches = list(first_batches(readers)) if batches is None else batches
    descriptions = dict(tfds_descriptions(reader.shard for reader in readers))
    descriptions |= adapter.descriptions if batches and (adapter := batches[0].chunk.adapter) else {}

    def is_open(name: str) -> bool:
        return (features is None or bool(features(name))) and _says_nothing(descriptions.get(name))

    values = first_values(batches, lambda name: name in as_ or is_open(name))
    for name in values.keys() - as_.keys():
        if found := describe_values(values[name]):
            if name not in descriptions:
                descriptions[name] = found
            elif descriptions[name].is_list_field:
                descriptions[name] = found._replace(is_list_field=True)
            elif found.form != "text":
                descriptions[name] = found._replace(sequences=descriptions[name].sequences)
    if RLDS_PREFIX + IS_FIRST not in descriptions and RLDS_PREFIX + IS_FIRST in names_in(census_of(batches[:1])):
        episodes = batches[0].drafts(lambda name: name.startswith(RLDS_PREFIX))
        descriptions |= describe_steps(islice(episodes, _VALUES_JUDGED), descriptions)
    if as_ and check_names:
        _check_names([name for name in as_ if name not in descriptions and not (features and features(name))], batches)
    return overridden(descriptions, as_, values)


def stated_descriptions(
    readers: Sequence[ShardReader], as_: Mapping[str, str] | None, check_names: bool = False
) -> Descriptions:
    """Those of the user, features.json or a schema, for a caller to whom each value shows its own content."""
    if not as_:
        adapter = first_adapter(readers)
        return adapter.descriptions if adapter else describe(readers, batches=[])
    return describe(readers, as_, lambda name: False, check_names=check_names)


def overridden(descriptions: Descriptions, as_: Mapping[str, str], values: Mapping[str, Sequence[Any]]) -> Descriptions:
    """With what the user says. A feature stays in its sequence."""
    result = dict(descriptions)
    for name, spec in as_.items():
        with located(f"--as {name}"):
            result[name] = parse_description(spec, values.get(name, ()), descriptions.get(name, PLAIN))
        if known := descriptions.get(name):
            result[name] = result[name]._replace(sequences=known.sequences, is_list_field=known.is_list_field)
    return result


def first_values(batches: Iterable[Batch], wanted: Callable[[str], bool]) -> dict[str, list[bytes]]:
    """A few values of each bytes feature."""
    values: dict[str, list[bytes]] = {}
    for batch in batches:
        names = {name for _, name, kind in batch.census() if kind == "bytes" and wanted(name)}
        names = {name for name in names if len(values.get(name, ())) < _VALUES_JUDGED}
        for column in batch.columns(names.__contains__) if names else ():
            if column.bounds is not None:
                filled = (span for span in pairwise(column.bounds) if span[0] < span[1])
                spans = list(islice(filled, _VALUES_JUDGED)) or pairwise(column.bounds[:2])
                values.setdefault(column.name, []).extend(bytes(column.values[start:end]) for start, end in spans)
    return values


def _says_nothing(description: Description | None) -> bool:
    """TFDS's string tensors hold whatever their writer had serialised."""
    if description is None or description._replace(is_list_field=False) == PLAIN:
        return True
    return (description.form, description.dtype, description.shape) == ("array", "string", ())


def _check_names(names: Sequence[str], batches: Sequence[Batch]) -> None:
    """A feature that the first records lack may come later, unless they are all or it looks like a misspelling."""
    known = names_in(census_of(batches))
    size = sum(batch.chunk.offsets[-1] for batch in batches)
    is_all = sum(map(len, batches)) < SAMPLE_RECORDS and size < SAMPLE_BYTES
    for name in names:
        if known and name not in known and (is_all or did_you_mean(name, known, 0.8)):
            raise Error(f"--as names {name!r}, and no record has such a feature", hint=did_you_mean(name, known))
