"""The fast path against the plain one: the Python twin, which hands every record over whole."""

import subprocess
import sys
from contextlib import contextmanager, nullcontext, suppress
from unittest import mock

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

import tfredit
from tests import forms, strategies
from tests.engine.cases import draw_case
from tests.support import payloads, read, write
from tfredit import kernel, ops
from tfredit.engine.paths import on_columns
from tfredit.kernel import twin
from tfredit.ops.operation import Operation
from tfredit.ops.registry import OPERATIONS
from tfredit.records.draft import Draft

pytestmark = pytest.mark.skipif(not kernel.COMPILED, reason="the compiled kernel is not in use")


@contextmanager
def plain_path():
    with mock.patch.multiple(kernel, Layout=twin.Layout, Selector=twin.Selector, scan=twin.scan, frame=twin.frame):
        yield


def columns_from(groups):
    return mock.patch.multiple("tfredit.engine.paths.pace", _GROUPS_WORTH_COLUMNS=groups, _GROUPS_WORTH_NUMPY=groups)


@contextmanager
def counting_columns():
    """Sends every chunk to the columns, and lists those that they finished."""
    finished, edit = [], on_columns.edit_on_columns

    def counted(*arguments):
        finished.append(edit(*arguments))
        return finished[-1]

    with columns_from(0), mock.patch.object(on_columns, "edit_on_columns", counted):
        yield finished


def result_of(plan, folder, **options):
    output, rejects = folder / "out", folder / "rejects"
    allowed = {"allow_no_match": True, "allow_empty": True, "force": True}
    try:
        report = tfredit.edit(folder / "in", plan, output=output, rejects=rejects, **(allowed | options))
    except tfredit.Error as error:
        return str(error)
    return report, output.read_bytes(), rejects.read_bytes()


@settings(max_examples=250)
@given(
    records=st.lists(strategies.records(), min_size=1, max_size=5),
    repeats=st.integers(1, 3),
    stranger=st.sampled_from([None] * 40 + list(forms.NOT_EXAMPLES.values())),
    plan=strategies.plans(),
    where=st.sampled_from([None, None, None, "a<3", "c~x"]),
    allow_no_match=st.sampled_from([True, True, False]),
    chunk_size=st.sampled_from([200, 700, 1 << 20]),
    new_bytes=st.sampled_from([10, 1 << 20]),
    jobs=st.sampled_from([1, 3]),
    groups=st.sampled_from([0, 0, 2, 256]),
)
def test_same_bytes_counts_and_first_error(
    tmp_path, records, repeats, stranger, plan, where, allow_no_match, chunk_size, new_bytes, jobs, groups
):
    write(tmp_path / "in", records * repeats + ([stranger] if stranger else []))
    options = {"where": where, "allow_no_match": allow_no_match}
    with mock.patch("tfredit.columns.sampling.SAMPLE_RECORDS", 1):
        with plain_path():
            expected = result_of(plan, tmp_path, jobs=1, **options)
        with (
            mock.patch("tfredit.records.frames.reader.CHUNK_SIZE", chunk_size),
            columns_from(groups),
            mock.patch("tfredit.engine.paths.stream._BYTES_WORTH_THREADS", 0),
            mock.patch("tfredit.engine.paths.decide.MAX_NEW_BYTES", new_bytes),
            mock.patch("tfredit.engine.paths.editing.MAX_NEW_BYTES", new_bytes),
        ):
            assert result_of(plan, tmp_path, jobs=jobs, **options) == expected
    event("error" if isinstance(expected, str) else f"changed: {bool(expected[0].changed or expected[0].deleted)}")


def same_on_columns(folder, records, plan, **options):
    """Returns the result, and whether the columns gave it."""
    write(folder / "in", records)
    with plain_path():
        expected = result_of(plan, folder, jobs=1, **options)
    with counting_columns() as finished:
        assert result_of(plan, folder, jobs=1, **options) == expected
    return expected, bool(finished)


@pytest.mark.parametrize("operation_class", OPERATIONS)
def test_every_registered_operation_gives_the_same(tmp_path, operation_class):
    """A new operation fails here until it has a line in `cases`."""
    changes = []

    @settings(max_examples=25)
    @given(st.data())
    def check(data):
        with suppress(tfredit.Error):  # from the edit that saves a patch
            plan = [draw_case(data, operation_class, tmp_path)]
            with plain_path():
                expected = result_of(plan, tmp_path, jobs=1)
            with columns_from(0), mock.patch("tfredit.records.frames.reader.CHUNK_SIZE", 700):
                assert result_of(plan, tmp_path, jobs=1) == expected
            changes.append(not isinstance(expected, str) and expected[0].changed + expected[0].deleted)

    check()
    assert any(changes)


@settings(max_examples=250)
@given(strategies.tables(), st.lists(strategies.column_operations, min_size=1, max_size=5), strategies.rare_wheres)
def test_columns_give_the_same_for_any_steps(tmp_path, records, plan, where):
    same_on_columns(tmp_path, records, plan, where=where)


@settings(max_examples=400)
@given(strategies.tables(), strategies.formulas, st.sampled_from(["n[:]", "n[:]", "a[:]", "b[:]"]))
def test_columns_give_the_same_for_any_formula(tmp_path, records, formula, target):
    same_on_columns(tmp_path, records, [ops.Set({target: ops.Expr(formula)})])


@settings(max_examples=250)
@given(strategies.tables(), strategies.any_conditions, st.sampled_from([ops.Filter, ops.Delete]))
def test_columns_give_the_same_for_any_condition(tmp_path, records, condition, operation):
    same_on_columns(tmp_path, records, [operation(condition)])

    def picked():
        try:
            return [record.position for record in tfredit.read(tmp_path / "in", where=condition)]
        except tfredit.Error as error:
            return str(error)

    with plain_path():
        expected = picked()
    with columns_from(0):
        assert picked() == expected


@pytest.mark.parametrize(
    "formula, a, result",
    [
        ("a * 4 // 8", 2**62, 2**61),
        ("a * 4", 2**62, "needs more than 64 bits"),
        ("1 // a", 0, "division by zero"),
        ("1.5 % a", 0, "division by zero"),
        ("a > float(a)", 2**53 + 1, 1),
        ("a / 3 = 3002399751580331.0", 2**53 + 1, 1),
        ("abs(a) - 1", -(2**63), 2**63 - 1),
        ("a // -1 - 1", -(2**63), 2**63 - 1),
        ("sum(a) - a[0]", [2**63 - 1, 5], 5),
        ("a % -3", 7, -2),
        ("round(a / 2)", 5, 2),
    ],
)
def test_where_numpy_is_not_python(here, formula, a, result):
    found, _ = same_on_columns(here, [{"a": a}], [ops.Set({"n": ops.Expr(formula)})])
    assert result in found if isinstance(result, str) else read("out")[0]["n"] == [result]


@pytest.mark.parametrize(
    "plan",
    [
        [ops.Set({"x": ops.Expr("x * 4")}, where="label >= 5"), ops.Rename({"x": "z"}), ops.Delete("label = 3")],
        [ops.Filter(r"name ~ '[0-4]\.jpg$' or hash(name) % 10 = 0")],
        [ops.Filter("label != 0 and 7 / label > 1")],
        [ops.Set({"ids": ops.Expr("ids + 3"), "id": ops.Expr("index()")}), ops.Keep("ids", "id")],
        [ops.Set({"name": ops.Expr("upper(concat('d/', name))"), "ids[0]": 1}), ops.Drop("x", where="x < 3")],
        [ops.Set({"ids": ops.Expr("ids[ids != 0][:2]"), "n": ops.Expr("pad(chain(101, ids[1:], 102), 4, 0)")})],
        [ops.Set({"n": ops.Expr("if(label > 0, log(label), 0)"), "m": ops.Expr("if(ids > 1, ids, coalesce(gap, 0))")})],
        [ops.Set({"n": ops.Expr("bucketize(mean(ids), 0.5, 1)"), "m": ops.Expr("sum(ids[ids > 1])")})],
        [ops.Set({"gap": 0}, if_missing=True), ops.Retype({"gap": "float", "label": "bytes"})],
        [ops.Relabel("ids", {1: 2, 2: 1}, offset=1), ops.Relabel("label", to_one_hot=10)],
        [ops.Update({f"{number}.jpg": number + 1 for number in range(9)}, "name", "label", where="x > 1")],
    ],
)
def test_everyday_plans_stay_on_columns(here, plan):
    records = [{"name": f"{n}.jpg", "label": n % 10, "x": n / 2, "ids": list(range(1 + n % 4))} for n in range(50)]
    records[7] |= {"gap": 1, "x": float("nan")}
    (report, *_), is_on_columns = same_on_columns(here, records, plan)
    assert is_on_columns and report.changed + report.deleted


def test_a_small_edit_does_not_import_numpy(here):
    write("in", [{"x": number / 2} for number in range(1000)])
    edit = "tfredit.edit('in', tfredit.ops.Set({'x': tfredit.ops.Expr('x * 2')}), output='out')"
    subprocess.run(
        [sys.executable, "-c", f"import sys, tfredit; {edit}; assert 'numpy' not in sys.modules"], check=True
    )


@pytest.mark.parametrize("use", [Draft.read, Draft.steps, Draft.edit, Draft.remove, Draft.__contains__])
@pytest.mark.parametrize("path", [nullcontext, plain_path])
def test_using_a_feature_without_a_role_is_an_error(here, use, path):
    class Careless(Operation):
        verb = "careless"

        def apply(self, draft):
            use(draft, "x")

    write("in", [{"x": 1}])
    with path(), pytest.raises(RuntimeError, match="'x' without giving it the role"):
        tfredit.edit("in", Careless(), output="out")


def test_python_sees_each_distinct_projected_record_once(here, small_chunks):
    write("in", [{"id": number, "label": number % 10, "image": bytes(100)} for number in range(1000)])
    seen = []

    class Spy(ops.Relabel):
        def apply(self, draft):
            seen.append(draft.names())
            return super().apply(draft)

    assert tfredit.edit("in", [Spy("label", offset=1)], output="out").changed == 1000
    assert seen == [["label"]] * 10


def test_more_distinct_keys_than_the_kernel_has_room_for(here):
    records = [{f"k{number}": [1], "label": [0]} for number in range(17_000)]
    write("in", records)
    tfredit.edit("in", [ops.Set({"label": 1}), ops.Drop("k16999")], output="out")
    assert read("out") == [record | {"label": [1]} for record in records[:-1]] + [{"label": [1]}]


@pytest.mark.parametrize("size", [127, 128, 16383, 16384])
def test_lengths_that_cross_a_varint_boundary(here, size):
    write("in", [{"blob": bytes(size - extra), "a": 1} for extra in range(30)])
    tfredit.edit("in", [ops.Rename({"blob": "a longer name"}), ops.Set({"n": 1})], output="out")
    tfredit.edit("out", [ops.Rename({"a longer name": "blob"}), ops.Drop("n")], output="back")
    assert payloads("back") == payloads("in")
