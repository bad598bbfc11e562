# Serialising each list of a column as a Feature, or as a FeatureList of Features that are serialised already.

def encode(kind, offsets, values, bounds=None):
    return Encoder(STEP_COUNTS if kind == STEPS else KIND_NAMES.index(kind), offsets, values, bounds).run()


def join(list values):
    cdef Py_ssize_t at, size = 0
    found = allocate_items(len(values) + 1, "q", 8)
    cdef int64_t[::1] bounds = found
    bounds[0] = 0
    for at in range(len(values)):
        size += len(<bytes?>values[at])
        bounds[at + 1] = size
    return b"".join(values), found


@cython.final
cdef class Encoder:
    cdef int kind
    cdef const int64_t[::1] offsets, bounds
    cdef Input values
    cdef Output output

    def __cinit__(self, int kind, offsets, values, bounds):
        self.kind, self.offsets = kind, offsets
        self.values = Input(memoryview(values).cast("B") if len(values) else b"")
        self.bounds = array("q") if bounds is None else bounds

    cdef tuple run(self):
        cdef Py_ssize_t row, rows = self.offsets.shape[0] - 1
        found = allocate_items(rows + 1, "q", 8)
        cdef int64_t[::1] ends = found, contents = allocate_items(rows + 1, "q", 8)
        with nogil:
            ends[0] = 0
            for row in range(rows):
                contents[row] = self.content_size(self.offsets[row], self.offsets[row + 1])
                ends[row + 1] = ends[row] + self.feature_size(contents[row])
        self.output = Output(ends[rows] + VARINT_SLACK)
        with nogil:
            for row in range(rows if self.kind != KINDLESS else 0):
                self.write_feature(self.offsets[row], self.offsets[row + 1], contents[row])
        return self.output.written(), found

    cdef inline const int64_t* integers(self, Py_ssize_t start, Py_ssize_t stop) except NULL nogil:
        return <const int64_t*>self.values.span(8 * start, 8 * (stop - start))

    cdef inline Py_ssize_t content_size(self, Py_ssize_t start, Py_ssize_t stop) except -2 nogil:
        """The size of the packed run, or of the fields of bytes."""
        cdef Py_ssize_t at, size = 0
        if not 0 <= start <= stop <= self.values.size + self.bounds.shape[0]:
            out_of_bounds()
        if self.kind == INT64:
            return varints_size(self.integers(start, stop), stop - start)
        if self.kind == FLOAT:
            return 4 * (stop - start)
        for at in range(start, stop):
            size += field_size(self.bounds[at + 1] - self.bounds[at])
        return size

    cdef inline Py_ssize_t list_size(self, Py_ssize_t content) noexcept nogil:
        return field_size(content) if content and self.kind != BYTES else content

    cdef inline Py_ssize_t feature_size(self, Py_ssize_t content) noexcept nogil:
        return content if self.kind == STEP_COUNTS or self.kind == KINDLESS else field_size(self.list_size(content))

    cdef inline int write_feature(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t content) except -2 nogil:
        cdef Py_ssize_t at
        if self.kind != STEP_COUNTS:
            self.output.open_field(self.kind << 3 | 2, self.list_size(content))
        if self.kind == BYTES or self.kind == STEP_COUNTS:
            for at in range(start, stop):
                self.output.open_field(TAG_1, self.bounds[at + 1] - self.bounds[at])
                self.output.copy(self.values, self.bounds[at], self.bounds[at + 1] - self.bounds[at])
        elif content:
            self.output.open_field(TAG_1, content)
            if self.kind == FLOAT:
                return self.output.copy(self.values, 4 * start, content)
            packed = self.output.span(self.output.size, content + VARINT_SLACK)
            put_varints(self.integers(start, stop), stop - start, packed, content)
            self.output.size += content
        return 0
