# cython: language_level=3, boundscheck=True, wraparound=False, initializedcheck=False, cdivision=True, auto_pickle=False
# cython: binding=False
"""The compiled kernel. It knows bytes and no operation, and its loops run without the GIL.

Tables are bounds-checked memoryviews. A pointer into data comes only from `Input.span` or `Output.span`, which check
the whole range that it is for.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from array import array

from tfredit.kernel.types import DELETE, STEPS, Column, Place, Projection, Stop

cdef extern from "crc32c.h" nogil:
    uint32_t crc32c(const uint8_t* data, size_t size)
    uint32_t crc_by_table(const uint8_t* data, size_t size)
    bint crc32c_start()

cdef extern from "varint.h" nogil:
    enum: VARINT_SLACK
    uint64_t little_endian(uint64_t word)
    uint64_t word_at(const uint8_t* at)
    bint is_one_varint(uint64_t word, size_t size)
    uint64_t varint_in_word(uint64_t word)
    uint64_t varint_by_bytes(const uint8_t* at, size_t size)
    size_t count_varints(const uint8_t* packed, size_t size)
    size_t get_varints(const uint8_t* packed, size_t size, int64_t* numbers, size_t room)
    size_t varints_size(const int64_t* numbers, size_t count)
    void put_varints(const int64_t* numbers, size_t count, uint8_t* packed, size_t size)
    bint are_minimal_varints(const uint8_t* packed, size_t size)
    int __builtin_ctzll(uint64_t bits)

HARDWARE_CRC = crc32c_start()

include "buffers.pxi"
include "scan.pxi"
include "index.pxi"
include "features.pxi"
include "layout.pxi"
include "lookup.pxi"
include "select.pxi"
include "project.pxi"
include "splice.pxi"
include "decode.pxi"
include "encode.pxi"
include "sort.pxi"
