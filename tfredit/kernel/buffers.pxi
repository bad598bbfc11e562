# Checked reading and writing of bytes.

cdef enum:
    HEADER = 12
    FOOTER = 4
    NO = -1  # not there, or not in the canonical form; -2 signals an exception
    TAG_1 = 0x0a  # field 1, length-delimited
    TAG_2 = 0x12
    MAX_FIELD_HEADER = 6  # a tag and a length below 2^35


def allocate(Py_ssize_t size):
    """A bytearray that is not cleared, so that the pages which are never written cost nothing."""
    return PyByteArray_FromStringAndSize(NULL, size)


cdef object allocate_items(Py_ssize_t count, str code, Py_ssize_t item_size):
    return memoryview(allocate(count * item_size)).cast(code)


cdef object zeroed_int32(Py_ssize_t count):
    return memoryview(bytearray(count * 4)).cast("i")


cdef inline uint32_t masked(uint32_t crc) noexcept nogil:
    return ((crc >> 15) | (crc << 17)) + 0xa282ead8u


cdef inline Py_ssize_t field_size(Py_ssize_t body) noexcept nogil:
    """The size of a length-delimited field with a one-byte tag."""
    cdef Py_ssize_t size = 2 + body
    while body >= 128:
        body >>= 7
        size += 1
    return size


cdef inline uint32_t load32(const uint8_t* at) noexcept nogil:
    return at[0] | <uint32_t>at[1] << 8 | <uint32_t>at[2] << 16 | <uint32_t>at[3] << 24


cdef inline uint64_t load64(const uint8_t* at) noexcept nogil:
    return load32(at) | <uint64_t>load32(at + 4) << 32


cdef inline void store32(uint8_t* at, uint32_t number) noexcept nogil:
    at[0], at[1], at[2], at[3] = number & 0xff, (number >> 8) & 0xff, (number >> 16) & 0xff, number >> 24


cdef inline void store64(uint8_t* at, uint64_t number) noexcept nogil:
    store32(at, <uint32_t>number)
    store32(at + 4, number >> 32)


cdef inline uint64_t hash_bytes(const uint8_t* at, Py_ssize_t size) noexcept nogil:
    return crc32c(at, size) | <uint64_t>size << 32


cdef inline bint same_bytes(const uint8_t* left, const uint8_t* right, Py_ssize_t size) noexcept nogil:
    # Most keys and projections are so short that calling memcmp would cost more than comparing them.
    if size > 16:
        return memcmp(left, right, size) == 0
    if size >= 8:
        return load64(left) == load64(right) and load64(left + size - 8) == load64(right + size - 8)
    if size >= 4:
        return load32(left) == load32(right) and load32(left + size - 4) == load32(right + size - 4)
    return size == 0 or (left[0] == right[0] and left[size >> 1] == right[size >> 1] and left[size - 1] == right[size - 1])


cdef inline void copy_bytes(uint8_t* target, const uint8_t* source, Py_ssize_t size) noexcept nogil:
    if size > 16:
        memcpy(target, source, size)
    elif size >= 8:
        memcpy(target, source, 8)
        memcpy(target + size - 8, source + size - 8, 8)
    elif size >= 4:
        memcpy(target, source, 4)
        memcpy(target + size - 4, source + size - 4, 4)
    elif size:
        target[0], target[size >> 1], target[size - 1] = source[0], source[size >> 1], source[size - 1]


cdef inline uint8_t* put_field_header(uint8_t* at, uint8_t tag, Py_ssize_t body) noexcept nogil:
    at[0] = tag
    while body >= 128:
        at += 1
        at[0] = (body & 0x7f) | 0x80
        body >>= 7
    at[1] = body
    return at + 2


cdef int out_of_bounds() except -2 with gil:
    raise IndexError("out of bounds in tfredit's kernel")


cdef class Input:
    cdef Py_buffer view  # A memoryview takes longer to make than a small record takes to read.
    cdef const uint8_t* start
    cdef Py_ssize_t size

    def __cinit__(self, data):
        PyObject_GetBuffer(data, &self.view, PyBUF_SIMPLE)
        self.size = self.view.len
        self.start = <const uint8_t*>self.view.buf if self.size else <const uint8_t*>""

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    @cython.final
    cdef inline const uint8_t* span(self, Py_ssize_t start, Py_ssize_t size) except NULL nogil:
        """The only way to a pointer: `size` bytes from `start` are checked to be there."""
        if <size_t>start > <size_t>self.size or <size_t>size > <size_t>(self.size - start):
            out_of_bounds()
        return self.start + start

    @cython.final
    cdef bytes to_bytes(self, Py_ssize_t start, Py_ssize_t size):
        return PyBytes_FromStringAndSize(<const char*>self.span(start, size), size)


@cython.final
cdef class Output:
    cdef object buffer
    cdef uint8_t[::1] view
    cdef uint8_t* start
    cdef Py_ssize_t size, capacity

    def __cinit__(self, Py_ssize_t capacity):
        self.buffer = allocate(capacity + 1)
        self.view = self.buffer
        self.start, self.capacity = &self.view[0], capacity

    cdef inline uint8_t* span(self, Py_ssize_t start, Py_ssize_t size) except NULL nogil:
        if <size_t>start > <size_t>self.capacity or <size_t>size > <size_t>(self.capacity - start):
            out_of_bounds()
        return self.start + start

    cdef inline int copy(self, Input source, Py_ssize_t start, Py_ssize_t size) except -2 nogil:
        copy_bytes(self.span(self.size, size), source.span(start, size), size)
        self.size += size
        return 0

    cdef inline int open_field(self, uint8_t tag, Py_ssize_t body) except -2 nogil:
        cdef Py_ssize_t size = field_size(body) - body
        put_field_header(self.span(self.size, size), tag, body)
        self.size += size
        return 0

    cdef inline int open_entry(self, const uint8_t* key, Py_ssize_t key_size, Py_ssize_t value) except -2 nogil:
        """Write a map entry up to its value, which is to have `value` bytes."""
        cdef Py_ssize_t body = field_size(key_size) + field_size(value), size = field_size(body) - value
        cdef uint8_t* at = put_field_header(put_field_header(self.span(self.size, size), TAG_1, body), TAG_1, key_size)
        copy_bytes(at, key, key_size)
        put_field_header(at + key_size, TAG_2, value)
        self.size += size
        return 0

    cdef inline int close_frame(self, Py_ssize_t start) except -2 nogil:
        """Frame what was written since `start`, where room was left for the header."""
        cdef Py_ssize_t length = self.size - start - HEADER
        cdef uint8_t* frame = self.span(start, HEADER + length + FOOTER)
        store64(frame, length)
        store32(frame + 8, masked(crc32c(frame, 8)))
        store32(frame + HEADER + length, masked(crc32c(frame + HEADER, length)))
        self.size += FOOTER
        return 0

    cdef object written(self):
        return memoryview(self.buffer)[: self.size]
