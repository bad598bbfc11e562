"""Arrays in every storage, and what describes them."""

import io
import wave
import zlib

import numpy as np
import pytest

from tfredit.errors import Error
from tfredit.records.arrays.codec import cast, from_array, pack, to_array, unpack
from tfredit.records.arrays.dtypes import REAL_DTYPES
from tfredit.records.content import content_of, wav_header
from tfredit.records.descriptions import describe_values, parse_description, spell_array

TENSOR = parse_description("tensor")


@pytest.mark.parametrize("storage", ["list", "raw", "zlib", "tensor"])
@pytest.mark.parametrize("dtype", REAL_DTYPES)
@pytest.mark.parametrize("sequences", [(), ("steps",)])
def test_an_array_comes_back_from_its_storage(dtype, storage, sequences):
    description = parse_description(f"{dtype}[2,3]:{storage}")._replace(sequences=sequences)
    array = np.arange(24 if sequences else 6).reshape((4, 2, 3) if sequences else (2, 3)) % 2
    found = to_array(from_array(array, description)[1], description)
    assert found.tolist() == array.tolist()
    assert found.dtype == ("float32" if dtype == "bfloat16" else dtype)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(256, "uint8"), (-1, "uint64"), (2**63, "int64"), (2**70, "int64"), (0.5, "int32"), (np.nan, "int32"),
     (2.0**63, "int64"), (2, "bool"), (1e5, "float16"), (1e39, "float32"), (3.4e38, "bfloat16"),
     (2**24 + 1, "float32"), (2**53 + 1, "float64"), (257, "bfloat16"), (1j, "float32"), ("a", "int8")],
)  # fmt: skip
def test_what_does_not_fit_a_dtype_is_refused(value, dtype):
    with pytest.raises(Error, match=f"does not fit {dtype}"):
        cast(np.array([value]), dtype)


def test_bfloat16_is_rounded_once():
    assert cast(np.array([1 + 2**-8 + 2**-40, 1 + 2**-8, 1 + 3 * 2**-8]), "bfloat16").tolist() == [
        1 + 2**-7,
        1,
        1 + 2**-6,
    ]


@pytest.mark.parametrize(
    ("data", "spec", "cause"),
    [
        (zlib.compress(bytes(10**6)), "uint8[4]:zlib", "more values than its shape"),
        (zlib.compress(bytes(4))[:-2], "uint8[4]:zlib", "cut short"),
        (bytes(7), "float32:raw", "not a whole number"),
        (bytes(8), "float32[3]:raw", "2 values do not make a float32"),
        (bytes(8), "tensor", "not a serialised tensor"),
        (b"\x08\x01\x12\x09\x12\x07\x08\x80\x80\x80\x80\x80\x20", "tensor", "limit of 1 GiB"),
        (b"\x08\x01\x12\x00\x22\x02ab", "tensor", "has 2 bytes"),
        (b"\x08\x15\x12\x00", "tensor", "variant tensor"),
        (b"\x08\x01\x12\x00", "float64:tensor", r"is a float32\[\] tensor"),
    ],
    ids=range(9),
)
def test_bytes_that_are_no_such_array_are_refused(data, spec, cause):
    with pytest.raises(Error, match=cause):
        unpack(data, parse_description(spec))


def test_the_values_show_the_storage():
    raw = np.ones(4, "<f4").tobytes()
    samples = {"list": [], "raw": [raw], "zlib": [zlib.compress(raw)], "tensor": [pack(np.ones(4, "f4"), TENSOR)]}
    assert [parse_description("float32[4]", values).storage for values in samples.values()] == list(samples)


def test_tensors_are_described_by_what_they_share():
    def described(*arrays):
        found = describe_values([pack(each, TENSOR) for each in arrays])
        return spell_array(found.dtype, found.shape)

    assert described(np.ones((2, 3), "f4"), np.ones((5, 3), "f4")) == "float32[?,3]"
    assert described(np.ones(2, "f4"), np.ones(2, "f8")) == "tensor[2]"


def test_a_wav_file_is_named_with_its_sample_format():
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((2, 3, 8000, 0, "NONE", ""))
    assert (content_of(file.getvalue()), wav_header(file.getvalue())) == ("WAV", ("int24", 2, 8000))
