"""The bridge to TensorFlow, which `import tfredit` alone never imports."""

from __future__ import annotations

import warnings
from typing import Any

from tfredit.errors import Error, import_extra
from tfredit.inspect.schema.code import Spec, files_for_tensorflow, has_lists, omissions, readable, spec_of
from tfredit.inspect.schema.survey import Schema, schema
from tfredit.keywords import names_keywords
from tfredit.ops.map.operation import Map
from tfredit.ops.operation import Verdict
from tfredit.ops.where import call
from tfredit.records.draft import Draft
from tfredit.storage.discovery.datasets import Inputs, find_dataset

__all__ = ["MapExample", "dataset", "feature_spec"]

_tf = import_extra("tensorflow", "tensorflow")


class MapExample(Map):
    """Calls `function` with each record as a `tf.train.Example`, or a `SequenceExample` if it has feature lists.

    It returns that message, another, or `tfredit.DELETE`. The features that it leaves alone keep their bytes and order.
    """

    def apply(self, draft: Draft) -> Verdict:
        message = _tf.train.SequenceExample if draft.message.HasField("feature_lists") else _tf.train.Example
        return self.adopt(draft, call(self.function, message.FromString(draft.message.SerializeToString())))


@names_keywords
def feature_spec(inputs: Inputs) -> Any:
    """The dict that lets `tf.io.parse_example` read every record.

    If there are feature lists, the pair of dicts for `tf.io.parse_single_sequence_example`: context, then lists.
    """
    found = schema(inputs)
    context, lists = _specs(found)
    return (context, lists) if has_lists(found) else context


@names_keywords
def dataset(inputs: Inputs) -> Any:
    """A `tf.data.Dataset` of the records in order, parsed by `feature_spec(inputs)`. It knows its length."""
    shards = find_dataset(inputs).shards
    for shard in shards:
        if shard.size is None:
            raise Error("a dataset cannot be made from a pipe", hint="Save it as a file first.", path=shard.path)
    found = schema([shard.path for shard in shards])
    context, lists = _specs(found)
    if not context and not lists:
        raise Error("the input has no feature that TensorFlow can parse", hint="See what it holds: `tfredit schema`.")

    def parse(record: Any) -> Any:
        if has_lists(found):
            return _tf.io.parse_single_sequence_example(record, context, lists)
        return _tf.io.parse_example(record, context)

    files = files_for_tensorflow(found)
    named = _tf.data.Dataset.from_tensor_slices((list(files), list(files.values())))
    records = named.flat_map(lambda path, compression: _tf.data.TFRecordDataset(path, compression))
    # Besides giving the length, this makes an error of the joined streams of which TensorFlow silently reads a part.
    records = records.apply(_tf.data.experimental.assert_cardinality(found.records))
    return records.map(parse, num_parallel_calls=_tf.data.AUTOTUNE)


def _specs(found: Schema) -> list[dict[str, Any]]:
    for omission in omissions(found):
        warnings.warn(omission, stacklevel=4)
    return [{each.name: _built(spec_of(each)) for each in readable(found, lists=lists)} for lists in (False, True)]


def _built(spec: Spec) -> Any:
    shape = [] if spec.shape is None else [spec.shape]
    options = {"allow_missing": True} if spec.allow_missing else {}
    return getattr(_tf.io, spec.constructor)(*shape, getattr(_tf, spec.dtype), **options)
