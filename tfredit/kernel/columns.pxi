# Sorting the Features of a chunk into columns, by key and type. One pass measures the columns, and a second fills them.

cdef enum:
    STEP_COUNTS = MIXED  # no single Feature is mixed, so that column is free


@cython.final
cdef class Transposer:
    cdef Layout layout
    cdef Input source
    cdef Output features
    cdef int32_t[::1] lengths
    cdef int64_t[::1] feature_ends, length_ends
    cdef bint filling

    def __cinit__(self, Layout layout):
        self.layout, self.source = layout, layout.source
        self.feature_ends = array("q", [0]) * (layout.key_count * KIND_COUNT + 1)
        self.length_ends = array("q", [0]) * (layout.key_count * KIND_COUNT + 1)

    cdef list run(self):
        cdef Py_ssize_t column, size = 0, count = 0
        with nogil:
            self.visit()
            for column in range(self.layout.key_count * KIND_COUNT):
                self.feature_ends[column], size = size, size + self.feature_ends[column]
                self.length_ends[column], count = count, count + self.length_ends[column]
        lengths = array("i", [0]) * (count + 1)
        self.features, self.lengths, self.filling = Output(size), lengths, True
        with nogil:
            self.visit()
        features, columns, size, count = memoryview(self.features.buffer), [], 0, 0
        for column in range(self.layout.key_count * KIND_COUNT):
            if self.length_ends[column] > count:
                key, kind = column // KIND_COUNT, column % KIND_COUNT
                columns.append(
                    Column(
                        self.layout.key_table[key].section,
                        self.layout.keys[key],
                        STEPS if kind == STEP_COUNTS else KIND_NAMES[kind],
                        lengths[count : self.length_ends[column]],
                        features[size : self.feature_ends[column]],
                    )
                )
                size, count = self.feature_ends[column], self.length_ends[column]
        return columns

    cdef int visit(self) except -2 nogil:
        cdef Py_ssize_t number, steps
        cdef Cursor at, end, body = NULL
        cdef Entry entry
        for number in range(self.layout.entry_count):
            entry = self.layout.entries[number]
            at = self.source.span(entry.start, entry.end - entry.start)
            end = at + (entry.end - entry.start)
            at, steps = entry_value(at, end), 0
            if self.layout.key_table[entry.key].section == CONTEXT:
                self.add_feature(entry.key, at, end)
                continue
            while (at := field(at, end, TAG_1, &body)) != NULL:
                self.add_feature(entry.key, body, at)
                steps += 1
            self.add_length(entry.key * KIND_COUNT + STEP_COUNTS, steps)
        return 0

    cdef inline int add_feature(self, Py_ssize_t key, Cursor start, Cursor end) except -2 nogil:
        cdef int kind = KINDLESS if start == end else start[0] >> 3
        cdef Py_ssize_t column = key * KIND_COUNT + kind, length = 0
        if self.filling and kind != KINDLESS:
            copy_bytes(self.features.span(self.feature_ends[column], end - start), start, end - start)
            length = count_values(kind, start, end)
        self.feature_ends[column] += end - start
        return self.add_length(column, length)

    cdef inline int add_length(self, Py_ssize_t column, Py_ssize_t length) except -2 nogil:
        if self.filling:
            self.lengths[self.length_ends[column]] = length
        self.length_ends[column] += 1
        return 0


cdef inline Py_ssize_t count_values(int kind, Cursor at, Cursor end) noexcept nogil:
    cdef Cursor body = end
    cdef Py_ssize_t count = 0
    field(at, end, kind << 3 | 2, &at)
    while (at := field(at, end, TAG_1, &body)) != NULL:  # each of the bytes values, or the one packed run
        count += 1
    if kind != INT64:
        return count if kind == BYTES else (end - body) // 4
    count = 0
    while body != end:
        count += body[0] < 0x80
        body += 1
    return count
