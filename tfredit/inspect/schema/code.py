"""How TensorFlow can parse every record of a schema: as specs, which `tfredit.tf` builds, and as source code."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from tfredit.errors import plural
from tfredit.inspect.schema.decoding import MIXED_TENSOR_PARSER, Decoding, decoding
from tfredit.inspect.schema.result import FeatureSchema, Structure
from tfredit.records.arrays.dtypes import LIST_DTYPES

_COMPRESSION_TYPES = {"none": "", "gzip": "GZIP", "zlib": "ZLIB"}


class Spec(NamedTuple):
    """`tf.io.CONSTRUCTOR(shape, tf.DTYPE)`."""

    constructor: str
    dtype: str
    shape: list[int] | None = None
    allow_missing: bool = False

    def source(self) -> str:
        arguments = [f"tf.{self.dtype}"] if self.shape is None else [str(self.shape), f"tf.{self.dtype}"]
        return f"tf.io.{self.constructor}({', '.join(arguments + ['allow_missing=True'] * self.allow_missing)})"


def spec_of(feature: FeatureSchema) -> Spec:
    """A feature that is ever missing is sparse: a default would pass for data, and fails on a typed empty list."""
    dtype, length = LIST_DTYPES[next(iter(feature.types), "bytes")], feature.max_length
    has_gaps = feature.no_type or feature.empty_list or (feature.no_key and not feature.is_list)
    if has_gaps or length is None or length != feature.min_length:
        return Spec("VarLenFeature", dtype)
    constructor = "FixedLenSequenceFeature" if feature.is_list else "FixedLenFeature"
    return Spec(constructor, dtype, [] if length == 1 else [length], allow_missing=feature.no_key > 0)


def has_lists(schema: Structure) -> bool:
    return any(feature.is_list for feature in schema.features)


def readable(schema: Structure, *, lists: bool) -> list[FeatureSchema]:
    return [feature for feature in schema.features if feature.is_list == lists and not feature.problem]


def omissions(schema: Structure) -> list[str]:
    return [f"{feature.name!r} is left out: {feature.problem}" for feature in schema.features if feature.problem]


def files_for_tensorflow(schema: Structure) -> dict[str | bytes, str]:
    """The `compression_type` of each file. TensorFlow takes a name that is not UTF-8 only as bytes."""
    return {
        path if path.isprintable() else os.fsencode(path): _COMPRESSION_TYPES[compression]
        for path, compression in schema.compressions.items()
    }


def parser_source(schema: Structure) -> str:
    return "".join(f"{line}\n" for line in _lines(schema))


def _lines(schema: Structure) -> Iterator[str]:
    yield from ("import tensorflow as tf", "")
    if schema.is_partial:
        yield f"# Made from only {plural(schema.records, 'record')}. The others may not fit."
    yield from (f"# {omission}" for omission in omissions(schema))
    yield from _description("feature_description", readable(schema, lists=False))
    if has_lists(schema):
        yield from _description("sequence_description", readable(schema, lists=True))
    yield from ("", "", *_parser(schema))
    if schema.compressions:
        yield from ("", "", *_dataset(files_for_tensorflow(schema)))


def _parser(schema: Structure) -> Iterator[str]:
    features = [feature for feature in schema.features if not feature.problem]
    decoders = [f"    {_parsed(each)} = {source}" for each in features if (source := _decoding(each).source)]
    if any("parse_mixed_tensor(" in decoder for decoder in decoders):
        yield from (MIXED_TENSOR_PARSER, "", "")
    yield "def parse(record):"
    # Decoding would run the records of a batch together, so it must not be given one.
    result, call = "features", f"tf.io.parse_{'single_' if decoders else ''}example(record, feature_description)"
    if has_lists(schema):
        result = "features, sequences"
        call = "tf.io.parse_single_sequence_example(record, feature_description, sequence_description)"
    if decoders:
        yield from (f"    {result} = {call}", *decoders, f"    return {result}")
    else:
        yield f"    return {call}" if features else "    return record  # there is no feature to parse"


def _parsed(feature: FeatureSchema) -> str:
    return f"{'sequences' if feature.is_list else 'features'}[{_literal(feature.name)}]"


def _decoding(feature: FeatureSchema) -> Decoding:
    return decoding(feature, _parsed(feature), spec_of(feature).shape)


def _description(variable: str, features: list[FeatureSchema]) -> Iterator[str]:
    yield f"{variable} = {{"
    for feature in features:
        remark = _remark(feature)
        yield f"    {_literal(feature.name)}: {spec_of(feature).source()},{f'  # {remark}' if remark else ''}"
    yield "}"


def _remark(feature: FeatureSchema) -> str:
    if not feature.present:
        return "never has a value"
    remarks = [content for content in feature.content if content not in ("text", "empty")]
    if not feature.is_list and (missing := feature.no_key + feature.no_type + feature.empty_list):
        remarks.append(f"missing in {plural(missing, 'record')}")
    if obstacle := _decoding(feature).obstacle:
        remarks.append(f"left as it is stored, since {obstacle}")
    return ", ".join(remarks)


def _dataset(files: dict[str | bytes, str]) -> Iterator[str]:
    kinds = set(files.values())
    yield "files = ["
    yield from (f"    {_literal(path)}," for path in files)
    yield "]"
    if len(kinds) == 1:
        option = "" if kinds == {""} else f", compression_type={_literal(kinds.pop())}"
        yield f"dataset = tf.data.TFRecordDataset(files{option}).map(parse)"
    else:
        yield f"compression_types = [{', '.join(map(_literal, files.values()))}]"
        yield "shards = tf.data.Dataset.from_tensor_slices((files, compression_types))"
        yield "dataset = shards.flat_map(lambda file, kind: tf.data.TFRecordDataset(file, kind)).map(parse)"


def _literal(text: str | bytes) -> str:
    spelled = repr(text)
    return f'"{spelled[1:-1]}"' if spelled.startswith("'") and '"' not in spelled else spelled
