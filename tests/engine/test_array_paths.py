"""Described features on the kernel's tests and on columns, against one record at a time."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.test_paths import same_on_columns
from tfredit import kernel, ops
from tfredit.records.arrays.codec import from_array
from tfredit.records.arrays.dtypes import DTYPES, REAL_DTYPES
from tfredit.records.descriptions import Description

pytestmark = pytest.mark.skipif(not kernel.COMPILED, reason="the compiled kernel is not in use")

FORMULAS = [
    "t * 2",
    "t / 3",
    "t - t[0]",
    "t[-1]",
    "sum(t)",
    "n",
    "t + n",
    "t > 0",
    "round(t)",
    "t",
    "size(t)",
    "t[0,0]",
]
CONDITIONS = ["t=1", "t!=1", "t>0.1", "t=0.1", "t=nan", "t[1]=1", "t * 3 = 0.3", "t={n}", "len(t)=2", "has(t)"]
TARGETS = ["t", "t", "t[*]", "t[0]", "t[:]", "n", "new"]


@st.composite
def inputs(draw):
    dtype, storage = draw(st.sampled_from(REAL_DTYPES)), draw(st.sampled_from(["tensor", "raw", "zlib", "list"]))
    sequences = draw(st.sampled_from([(), (), ("",)]))
    shape = draw(st.sampled_from([(), (2,), (1, 2), *[(None,)] * (not sequences)]))
    description = Description("array", "tfds", dtype, shape, storage, sequences=sequences)
    numbers = [0, 1] + [100] * (dtype != "bool") + [0.1, -0.0, np.nan] * (DTYPES[dtype].kind == "float")
    records = []
    for _ in range(draw(st.integers(1, 4))):
        sizes = [size or draw(st.integers(1, 3)) for size in (*[None] * len(sequences), *shape)]
        count = int(np.prod(sizes))
        values = np.reshape(draw(st.lists(st.sampled_from(numbers), min_size=count, max_size=count)), sizes)
        stored = {"t": from_array(values, description)[1]} if not records or draw(st.integers(0, 9)) else {}
        records.append(stored | {"n": 1.0})
    return records, description


@settings(max_examples=250)
@given(inputs(), st.sampled_from(TARGETS), st.sampled_from(FORMULAS), st.sampled_from([None] * 9 + CONDITIONS))
def test_columns_give_the_same_for_described_features(tmp_path, given, target, formula, condition):
    records, description = given
    plan = [ops.Filter(condition) if condition else ops.Set({target: ops.Expr(formula)})]
    with mock.patch("tfredit.engine.binding.describing.tfds_descriptions", lambda shards: {"t": description}):
        same_on_columns(tmp_path, records, plan)


@pytest.mark.parametrize(("storage", "sequences"), [("tensor", ()), ("zlib", ()), ("list", ("",))])
def test_arithmetic_on_arrays_runs_on_columns(tmp_path, storage, sequences):
    description = Description("array", "tfds", "float32", (None,) if not sequences else (), storage, (), sequences)
    records = [{"t": from_array(np.arange(size), description)[1]} for size in (2, 3, 2)]
    with mock.patch("tfredit.engine.binding.describing.tfds_descriptions", lambda shards: {"t": description}):
        (report, _, _), on_columns = same_on_columns(tmp_path, records, [ops.Set({"t": ops.Expr("t * 2")})])
    assert (report.changed, on_columns) == (3, True)
