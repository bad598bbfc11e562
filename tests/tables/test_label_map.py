import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfredit.documents.label_map import LabelMap, read_label_map
from tfredit.errors import Error

VARIED = """# classes
item { id: 1 name: 'cat' descendant_ids: [2, 3] }  # pets
item: {
  name: "caf\\303\\251 #1",
  id: 2,
},
item <
  display_name: "Person"; name: "/m/01g317"; id: 3
  keypoints { id: 0 label: 'nose' }
  frequency: RARE
>
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_varied_spellings(save, encoding):
    labels = read_label_map(save(VARIED.replace("\n", "\r\n"), "m.pbtxt", encoding))
    assert labels.ids == {"cat": 1, "café #1": 2, "/m/01g317": 3, "Person": 3}
    assert labels.names == {1: "cat", 2: "café #1", 3: "Person"}


def test_renumbering_keeps_other_fields(save):
    labels = read_label_map(save(VARIED, "m.pbtxt")).renumbered({"pet": 4, "cat": 1, "/m/01g317": 2})
    assert " ".join(labels.to_text().split()) == (
        'item { name: "cat" id: 1 descendant_ids: 2 } '
        'item { name: "/m/01g317" id: 2 display_name: "Person" keypoints { id: 0 label: "nose" } frequency: RARE } '
        'item { name: "pet" id: 4 }'
    )


@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=3, unique=True))
def test_any_names_come_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.pbtxt"
    path.write_bytes(
        LabelMap([]).renumbered({name: id for id, name in enumerate(dict.fromkeys(names), 1)}).to_text().encode()
    )
    assert read_label_map(path).names == dict(enumerate(names, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("item { id: 1 name: 'a'", "ends before the closing }"),
        ("item {\n id: 1\n name: 'a\n}", "line 3"),
        ("item { id: 1 name: cat }", "item 1 needs one name"),
        ("item { name: 'a' }", "needs one id"),
        ("item { id: -1 name: 'a' }", "needs one id"),
        ("item { id: 1 name: 'a' } item { id: 2 name: 'a' }", "two ids, 1 and 2"),
        ("feature { name: 'a' }", "not a label map"),
        ("item { x: [1, ", "not a label map"),
        pytest.param("item {" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_refuses(save, text, message):
    with pytest.raises(Error, match=f"m.pbtxt: .*{message}"):
        read_label_map(save(text, "m.pbtxt"))


@pytest.mark.skipif("TFREDIT_CORPUS" not in os.environ, reason="needs TFREDIT_CORPUS")
def test_the_chess_set():
    labels = read_label_map(Path(os.environ["TFREDIT_CORPUS"], "roboflow-chess", "pieces_label_map.pbtxt"))
    assert sorted(labels.names) == list(range(1, 14))
    assert labels.to_text().count("display_name") == 13
