import copy
import gzip
import json
import os
import pickle
import threading
from pathlib import Path

import numpy as np
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfredit
from tests import strategies
from tests.support import entry, example, floats, integers, payloads, pets, read, write
from tfredit import Dataset, ops
from tfredit.kernel.wire import delimited

SEQUENCES = list, tuple, np.ndarray
MIXED = [
    {"id": 2**60 + 1, "name": "é", "raw": b"\0", "list": [1, 2], "steps": [[0.5], [1.5]]},
    {"name": "b", "list": [3, 4]},
    {"id": 3, "name": "c", "list": [5, 6]},
]


def as_dicts(records):
    return [dict(record) for record in records]


def test_types_are_those_of_the_export(here):
    tfredit.export(write("a", MIXED), "a.parquet")
    assert Dataset("a").to_arrow().equals(pq.read_table("a.parquet"))
    assert Dataset("a", "id=3", ["name", "i*"]).to_arrow().to_pydict() == {"name": ["c"], "id": [3]}
    tfredit.import_(Dataset("a"), "b")
    assert read("b") == read("a")


def test_no_null_rounds_an_integer(here):
    dataset = Dataset(write("a", MIXED))
    frame = dataset.to_pandas()
    assert (frame["id"][0], frame["id"].isna().tolist(), frame["name"][0]) == (2**60 + 1, [False, True, False], "é")
    assert (frame["list"][1].tolist(), frame["steps"][1]) == ([3, 4], None)
    [batch] = dataset.batches()
    assert batch["id"].tolist() == [2**60 + 1, None, 3] and batch["raw"].tolist() == [b"\0", None, None]
    assert batch["list"].tolist() == [[1, 2], [3, 4], [5, 6]] and batch["list"].flags.writeable


@pytest.mark.parametrize("size", [1, 7, 100])
def test_batches_have_the_size_asked_for(here, small_chunks, size):
    dataset = Dataset(write("a", [{"n": n, "ragged": [0] * (n % 3 + 1)} for n in range(50)]))
    batches = list(dataset.batches(size))
    assert [len(batch["n"]) for batch in batches] == [min(size, 50 - start) for start in range(0, 50, size)]
    assert np.concatenate([batch["n"] for batch in batches]).tolist() == list(range(50))
    assert [len(cell) for batch in batches for cell in batch["ragged"]] == [n % 3 + 1 for n in range(50)]
    assert pa.Table.from_batches(dataset.batches(size, "arrow")).equals(dataset.to_arrow())


@pytest.fixture
def short_survey(small_chunks, monkeypatch):
    monkeypatch.setattr("tfredit.engine.flat.survey.SURVEYED_BYTES", 1)


@pytest.mark.parametrize("late", [{"n": [1, 2]}, {"s": b"\xff"}, {"new": 1}, {"untyped": 1}])
def test_a_stream_names_the_record_that_needs_wider_types(here, short_survey, late):
    first = example(entry("n", integers(1)), entry("s", delimited(1, delimited(1, b"a"))), entry("untyped", b""))
    dataset = Dataset(write("a", [first] * 40 + [late]))
    with pytest.raises(tfredit.Error, match=r"(?s)a, record 40.*full_scan=True"):
        list(dataset.batches())
    with pytest.raises(pa.ArrowException, match="a, record 40"):
        pa.table(dataset)
    [(name, value)] = late.items()
    assert pa.table(Dataset("a", full_scan=True))[name][40].as_py() == value == dataset.to_arrow()[name][40].as_py()
    assert tfredit.export("a", "a.parquet").records == 41 and pq.read_table("a.parquet").equals(dataset.to_arrow())
    assert sorted(os.listdir()) == ["a", "a.parquet"]


def test_a_second_type_is_named(here, short_survey):
    with pytest.raises(tfredit.Error, match=r"record 40.*'n' is float and int64"):
        Dataset(write("a", [example(entry("n", integers(1)))] * 40 + [tfredit.Record({"n": 0.5})])).to_pandas()


def test_columns_are_looked_for(here, short_survey):
    write("a", [{"n": 1}] * 40 + [{"late": 2}])
    assert pa.table(Dataset("a", columns=["late"]))["late"].to_pylist() == [None] * 40 + [2]
    for use in (Dataset.to_arrow, len, lambda dataset: next(iter(dataset))):
        with pytest.raises(tfredit.Error, match="Did you mean 'late'"):
            use(Dataset("a", columns=["latte"]))


def test_no_records(here):
    for dataset in (Dataset(write("a", [])), Dataset(write("b", pets()), "label=77")):
        assert (len(dataset), list(dataset), list(dataset.batches()), len(dataset.to_pandas())) == (0, [], [], 0)


@pytest.mark.parametrize("where", [None, "label=1"])
def test_a_sequence_of_records(here, small_chunks, where):
    inputs = [write("a", pets(20)), write("empty", []), write("b", pets(9))]
    dataset, wanted = pickle.loads(pickle.dumps(Dataset(inputs, where))), list(tfredit.read(inputs, where=where))
    assert as_dicts(dataset) == as_dicts(wanted) and dataset[-1] == dataset[np.int64(len(wanted) - 1)]
    found = [dataset[at] for at in range(len(dataset))]
    places = [[(each.path, each.position, each.index, each.to_bytes()) for each in side] for side in (found, wanted)]
    assert places[0] == places[1]
    with pytest.raises(IndexError):
        dataset[len(wanted)]


@given(st.lists(strategies.records(), min_size=1, max_size=3), st.sampled_from([None, "*"]))
def test_an_item_is_the_record_that_iteration_gives(tmp_path, records, columns):
    def seen(record):
        values = repr(dict(record))
        record["new"] = 1
        record["new"].append(2)
        return values, list(record), record.to_bytes()

    dataset = Dataset(write(tmp_path / "a", [{"a": 1}, *records]), columns=columns)
    assert [seen(dataset[at]) for at in range(len(dataset))] == list(map(seen, dataset))


def test_an_item_with_very_many_features(here):
    features = {f"f{number}": [number] for number in range(600)}
    assert dict(Dataset(write("a", [features]))[0]) == features


def test_records_have_only_the_columns(here):
    twice = example(entry("a", integers(1)), entry("a", integers(2)), entry("b", integers(3)))
    dataset = Dataset(write("a", [{"a": 1, "b": 2}, twice]), columns="a")
    assert as_dicts(dataset) == as_dicts([dataset[0], dataset[1]]) == [{"a": [1]}, {"a": [2]}]


def test_several_records_at_once(here):
    dataset = Dataset(write("a", [{"n": n} for n in range(6)]))
    assert dataset[1:6:2] == dataset[[1, 3, -1]] == dataset[np.array([1, 3, 5])] == [{"n": [n]} for n in (1, 3, 5)]
    assert list(np.array(dataset[:2])) == list(pandas.Series(dataset[:2])) == dataset[:2]


@pytest.mark.parametrize(
    "use", [np.array, pandas.DataFrame, lambda ds: ds["label"], lambda ds: ds[np.ones(6, bool)], tfredit.count]
)
def test_another_use_is_told_the_way(here, use):
    with pytest.raises(tfredit.Error, match=r"to_pandas|Give the paths"):
        use(Dataset(write("a", pets())))


def test_no_match_keeps_the_columns(here):
    dataset = Dataset(write("a", pets()), "label=99", ["label"])
    assert (dataset.to_pandas().shape, dataset.schema.types) == ((0, 1), [pa.int64()])


def test_columns_leave_out_a_disputed_feature(here):
    dataset = Dataset(write("a", [example(entry("a", integers(1)), entry("b", integers(2) + floats(3)))]), columns="a")
    assert as_dicts(dataset) == as_dicts([dataset[0]]) == [{"a": [1]}]


def test_a_true_index_saves_the_scan_and_every_read_is_checked(here):
    tfredit.index(write("a.tfrecord", pets(40)))
    data = bytearray(Path("a.tfrecord").read_bytes())
    data[-6] ^= 1
    Path("a.tfrecord").write_bytes(data)
    dataset = Dataset("a.tfrecord")
    assert (len(dataset), dataset[38].position) == (40, 38)
    with pytest.raises(tfredit.DamageError, match=r"record 39.*checksum"):
        dataset[39]


@pytest.mark.parametrize("text", ["0 {size}\n", "0 20\n20 {rest}\n", "0 {size} 1\n", "words\n", ""])
def test_a_false_index_is_not_used(here, text):
    size = os.path.getsize(write("a.tfrecord", pets()))
    Path("a.tfrecord.idx").write_text(text.format(size=size, rest=size - 20))
    dataset = Dataset("a.tfrecord")
    assert [dataset[at].to_bytes() for at in range(len(dataset))] == payloads("a.tfrecord")


def test_only_random_access_needs_a_plain_file(cli):
    Path("a.gz").write_bytes(gzip.compress(Path(write("plain", pets())).read_bytes()))
    dataset = Dataset("a.gz")
    assert len(dataset) == len(list(dataset)) == len(dataset.to_arrow()) == 6
    with pytest.raises(tfredit.Error, match="compressed with gzip") as caught:
        dataset[0]
    cli(caught.value.hint.split("`")[1].removeprefix("tfredit ").replace("INPUT", "a.gz"))
    assert Dataset("OUT")[5].to_bytes() == payloads("plain")[5]


def test_a_changed_file_is_noticed(here):
    dataset = Dataset(write("a", pets()), "label=1")
    assert len(dataset) == 2
    tfredit.edit("a", ops.Set({"label": 2}), in_place=True)
    for use in (Dataset.to_arrow, lambda dataset: dataset[0], list):
        with pytest.raises(tfredit.Error, match="has changed"):
            use(dataset)


def test_a_pipe_can_be_read_again(here):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[Path(write("a", pets())).read_bytes()]).start()
    dataset = Dataset("pipe")
    assert (len(dataset.to_arrow()), len(dataset), dataset[2].path) == (6, 6, "pipe")


def test_grain_batches_records(here):
    import grain

    source = grain.MapDataset.source(Dataset(write("a", [{"n": [n, -n]} for n in range(3)])))
    assert source.batch(2, batch_fn=lambda records: [record["n"] for record in records])[0] == [[0, 0], [1, -1]]
    assert source.map(lambda record: {"n": record.array("n")}).batch(3)[0]["n"].shape == (3, 2)


def test_an_item_can_be_copied_and_sent_to_another_process(here):
    item = Dataset(write("a", [{"n": 1}, {"n": 2}]))[1]
    batch = copy.copy(item)  # as PyTorch's default collate function does
    batch.update(n=[[2, 3]])
    sent = pickle.loads(pickle.dumps(item))
    assert (batch, sent, sent.path, sent.position) == ({"n": [[2, 3]]}, {"n": [2]}, "a", 1)


def test_making_a_record_never_gives_a_dict():
    with pytest.raises(tfredit.Error, match="Give a dict"):
        tfredit.Record(zip("a", [1], strict=True))


def test_html_is_escaped(here):
    html = Dataset(write("<b>", [{"<img src=x>": "</td><script>\x1b"}]))._repr_html_()
    assert "&lt;script&gt;" in html and not any(part in html for part in ("<b>", "<img", "<script", "\x1b"))


def by_tensorflow(tf, path, compression):
    """Each record's values, as TensorFlow's own parser reads them."""
    [serialised] = tf.data.TFRecordDataset(str(path), compression).batch(10_000).as_numpy_iterator()
    messages = list(map(tf.train.SequenceExample.FromString, serialised))
    dtypes = {"int64_list": tf.int64, "float_list": tf.float32, "bytes_list": tf.string}

    def specs(features):
        kinds = {name: kind for name, feature in features if (kind := feature.WhichOneof("kind"))}
        return {name: tf.io.RaggedFeature(dtypes[kind]) for name, kind in kinds.items()}

    context = specs(item for each in messages for item in each.context.feature.items())
    lists = (item for each in messages for item in each.feature_lists.feature_list.items())
    lists = specs((name, step) for name, steps in lists for step in steps.feature)
    context, lists, _ = tf.io.parse_sequence_example(serialised, context, lists)
    return {name: list(map(flat, values.merge_dims(1, -1).to_list())) for name, values in (context | lists).items()}


def flat(cell):
    """With NaN as nothing, which is how pandas writes a missing float."""
    if isinstance(cell, SEQUENCES):
        return [value for item in cell for value in flat(item)]
    if cell is None or cell is pandas.NA or cell != cell:
        return []
    return [cell.encode() if isinstance(cell, str) else cell]


def public_files(corpus):
    listed = json.loads((corpus / "manifest.json").read_text())
    return [each for each in listed if each["kind"] in ("example", "sequence_example") and each["records"]]


def test_libraries_read_the_corpus_as_tensorflow_does(corpus, tf):
    import duckdb
    import polars

    for listed in public_files(corpus):
        path = corpus / listed["path"]
        wanted = by_tensorflow(tf, path, listed["compression"].replace("NONE", ""))
        dataset = Dataset(path, as_=dict.fromkeys(wanted, "bytes"))
        query = duckdb.sql("select * from dataset")
        tables = {
            "duckdb": dict(zip(query.columns, zip(*query.fetchall(), strict=True), strict=True)),
            "polars": polars.DataFrame(dataset).to_dict(as_series=False),
            "pandas": dataset.to_pandas(),
        }
        for library, table in tables.items():
            assert {name: list(map(flat, table[name])) for name in wanted} == wanted, (library, path)


def test_grain_reads_the_corpus_as_tensorflow_does(corpus, tf):
    import grain

    paths = [corpus / each["path"] for each in public_files(corpus) if each["compression"] in ("", "NONE")]
    dataset = Dataset(paths)
    sampler = grain.samplers.IndexSampler(len(dataset), grain.sharding.NoSharding(), num_epochs=1)
    records = iter(list(grain.DataLoader(data_source=dataset, sampler=sampler, worker_count=2)))
    for path in paths:
        wanted = by_tensorflow(tf, path, "")
        for values in zip(*wanted.values(), strict=True):
            record = next(records)
            assert tuple(flat(record.get(name)) for name in wanted) == values, path
    assert len(paths) > 3 and next(records, None) is None


def test_the_first_item_read_does_not_decide_what_a_file_holds(here):
    events = [b"\x09" + bytes(8) + delimited(3, b"brain.Event:2"), *[b"\x09" + bytes(8) + b"\x10\x07"] * 4, b""]
    dataset = Dataset(write("events.out.tfevents.1", events))
    assert (dict(dataset[5]), dataset[1]["step"]) == (dict(list(dataset)[5]), [7])
