import json
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import floats, integers, steps, texts
from tfredit import Error
from tfredit.changes.json_values import entry_from_json, entry_to_json
from tfredit.records.messages import Feature, FeatureList

features = st.one_of(
    st.just(b""),
    st.lists(st.integers(-(2**63), 2**63 - 1), max_size=4).map(lambda each: integers(*each)),
    st.lists(st.binary(min_size=4, max_size=4) | st.floats(width=32), max_size=4).map(lambda each: floats(*each)),
    st.lists(st.binary() | st.text().map(str.encode), max_size=4).map(lambda each: texts(*each)),
)


@given(features.map(Feature.FromString) | st.lists(features).map(lambda each: FeatureList.FromString(steps(*each))))
def test_every_entry_survives_strict_json(entry):
    back = entry_from_json(json.loads(json.dumps(entry_to_json(entry), allow_nan=False)))
    assert (type(back), back.SerializeToString()) == (type(entry), entry.SerializeToString())


@pytest.mark.parametrize(
    ("feature", "text"),
    [
        (b"", "{}"),
        (integers(), '{"int64": []}'),
        (integers(-1, 2**53 - 1, 2**53), '{"int64": [-1, 9007199254740991, "9007199254740992"]}'),
        (floats(0.1, -0.0, 3, 1e-45), '{"float": [0.1, -0.0, 3.0, 1e-45]}'),
        (
            floats(float("-inf"), float("nan"), struct.pack("<I", 0x7FA00001)),
            '{"float": ["-inf", "nan", "0x7fa00001"]}',
        ),
        (texts("é".encode(), b"", b"\0\xff"), '{"bytes": ["é", "", {"base64": "AP8="}]}'),
    ],
)
def test_the_form_is_fixed(feature, text):
    assert json.dumps(entry_to_json(Feature.FromString(feature)), ensure_ascii=False) == text
    assert entry_from_json(json.loads(text)).SerializeToString() == feature


@pytest.mark.parametrize(
    "form",
    [
        *(None, 3, [[]], {"int": [1]}, {"int64": 1}, {"int64": [1], "float": []}),
        *({"int64": [each]} for each in (True, 1.5, 1e17, "x", 2**63, None)),
        *({"float": [each]} for each in ("0.5", 1e39, 10**400, False, [1])),
        *({"bytes": [each]} for each in (1, "\ud800", {"base64": "A"}, {"base64": "é"}, {"base64": 1}, {"hex": "00"})),
    ],
)
def test_bad_input_is_an_error(form):
    with pytest.raises(Error):
        entry_from_json(form)
