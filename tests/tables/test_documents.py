import pickle

import pytest

from tfredit.documents.yaml_and_json import read_document
from tfredit.errors import Error
from tfredit.records.values import Word


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plain_values_stay_as_typed(save, encoding):
    text = "a: [007, no, 1e3, '3', café]\r\nb:\r\nc: ~\r\nd: 'null'\r\nnull: |\r\n  x\r\n"
    assert read_document(save(text, "r.yaml", encoding)) == {
        "a": [Word("007"), Word("no"), Word("1e3"), "3", Word("café")],
        "b": None,
        "c": None,
        "d": "null",
        "null": "x\n",
    }


def test_mappings_know_their_line_and_quoted_keys(save):
    step = pickle.loads(pickle.dumps(read_document(save("steps:\n\n  - 1: a\n    '2': b\n", "r.yaml"))))["steps"][0]
    assert (step.line, step.typed_keys) == (3, {"1": Word("1"), "2": "2"})


def test_json_that_yaml_rejects(save):
    document = read_document(save('{\n\t"a":{"b":"\\ud83d\\ude00\\/"},\n\t"c": [1.50, true, null]\n}', "m.json"))
    assert document == {"a": {"b": "😀/"}, "c": [Word("1.50"), Word("true"), None]}
    assert document["a"].line == 2


def test_aliases_and_merge_keys(save):
    document = read_document(save("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: *a", "r.yaml"))
    assert document["c"] == {"x": Word("3"), "y": Word("1"), "z": Word("2")}
    assert document["d"] == document["a"]


LAUGHS = "- &0 [x]\n" + "".join(f"- &{n + 1} [{f'*{n}, ' * 10}]\n" for n in range(9))
LADDER = "- &0 [x]\n" + "".join(f"- &{n + 1} [*{n}]\n" for n in range(99))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.yaml", "a: 1\nb: 2\n'a': 3", "line 3, column 1: the key 'a' is given twice, first on line 1"),
        ("m.json", '{"a": 1,\n "a": 2}', "line 2, column 2: the key 'a' is given twice"),
        ("m.json", '{"a": 1, // note\n "b": 2}', "line 1, column 10: not valid JSON"),
        ("r.yaml", "a: !!python/name:os.system", "line 1, column 4: tags"),
        ("r.yaml", "a: 1\n---\na: 2", "line 3, column 1: a second document"),
        ("r.yaml", "a:\n\tb: 1", "line 2, column 1: not valid YAML"),
        ("r.yaml", "a: \x01", "not valid YAML"),
        ("r.yaml", "a: &a [*a]", "refers to nothing"),
        ("r.yaml", "[a]: 1", "a key is a list"),
        ("r.yaml", "<<: 1", "merges only mappings"),
        pytest.param("r.yaml", "- " * 5000, "nested more than 64 deep", id="deep yaml"),
        pytest.param("m.json", "[" * 5000, "nested more than 64 deep", id="deep json"),
        pytest.param("r.yaml", LADDER, "nested more than 64 deep", id="deep aliases"),
        pytest.param("r.yaml", LAUGHS, "limit of 5,000,000 values", id="wide aliases"),
    ],
)
def test_refuses_with_the_place(save, name, text, message):
    with pytest.raises(Error, match=f"{name}: .*{message}"):
        read_document(save(text, name))


def test_size_limit(save, monkeypatch):
    monkeypatch.setattr("tfredit.tables.sources.MAX_DOCUMENT_BYTES", 1 << 20)
    with pytest.raises(Error, match="limit of 1 MiB"):
        read_document(save("#" * (1 << 20) + "\n", "r.yaml"))
