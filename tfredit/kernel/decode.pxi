# Decoding the Features of some records into columns, by key and type. One pass measures them, and a second fills them.

cdef enum:
    STEP_COUNTS = MIXED  # no single Feature is mixed, so that column is free

cdef struct Filling:  # a column's counts so far, and where its four buffers start
    Py_ssize_t features, values, size
    Py_ssize_t rows_at, offsets_at, values_at, bounds_at


@cython.final
cdef class Decoder:
    cdef Layout layout
    cdef Input source
    cdef const uint8_t[::1] roles
    cdef const int32_t[::1] records
    cdef Output memory
    cdef object table_memory
    cdef Filling* table  # KIND_COUNT for each key
    cdef bint is_filling, with_numbers

    def __cinit__(self, Layout layout, roles, records, bint with_numbers):
        self.with_numbers = with_numbers
        self.layout, self.source, self.roles, self.records = layout, layout.source, roles, records
        self.table_memory = bytearray((layout.key_count * KIND_COUNT + 1) * sizeof(Filling))
        self.table = <Filling*><char*>self.table_memory

    cdef list run(self):
        cdef Py_ssize_t number, size = 0, columns = self.layout.key_count * KIND_COUNT
        with nogil:
            self.visit()
            for number in range(columns):
                if self.table[number].features:
                    size = lay_out(&self.table[number], number % KIND_COUNT, size)
        self.memory, self.is_filling = Output(size), True
        with nogil:
            self.visit()
        view = memoryview(self.memory.buffer)
        return [self.column(number, view) for number in range(columns) if self.table[number].features]

    cdef object column(self, Py_ssize_t number, view):
        cdef Filling filled = self.table[number]
        cdef Py_ssize_t key = number // KIND_COUNT, kind = number % KIND_COUNT
        self.put64(filled.offsets_at, 0, 0)
        values, bounds = view[filled.values_at : filled.values_at + filled.size], None
        if kind == BYTES:
            self.put64(filled.bounds_at, 0, 0)
            bounds = view[filled.bounds_at : filled.bounds_at + 8 * (filled.values + 1)].cast("q")
        return Column(
            self.layout.key_table[key].section,
            self.layout.keys[key],
            STEPS if kind == STEP_COUNTS else KIND_NAMES[kind],
            view[filled.rows_at : filled.rows_at + 4 * filled.features].cast("i"),
            view[filled.offsets_at : filled.offsets_at + 8 * (filled.features + 1)].cast("q"),
            values.cast("q") if kind == INT64 else values.cast("f") if kind == FLOAT else values,
            bounds,
        )

    cdef int visit(self) except -2 nogil:
        cdef Py_ssize_t row, number, record
        cdef bint is_list
        cdef Cursor at, end, body = NULL
        cdef Entry entry
        cdef Filling* columns
        for row in range(self.records.shape[0]):
            record = self.records[row]
            for number in range(self.layout.first_entry[record], self.layout.first_entry[record + 1]):
                entry = self.layout.entries[number]
                if self.roles[entry.key] == ABSENT:
                    continue
                columns, is_list = self.table + entry.key * KIND_COUNT, self.layout.key_table[entry.key].section == LISTS
                if self.roles[entry.key] == PLACEHOLDER:
                    self.end_feature(&columns[STEP_COUNTS if is_list else entry.kind], row)
                    continue
                at = self.source.span(entry.start, entry.end - entry.start)
                end = at + (entry.end - entry.start)
                at = entry_value(at, end)
                if not is_list:
                    if not self.add_short_value(&columns[entry.kind], entry.kind, row, at, end):
                        self.add_feature(columns, row, at, end)
                    continue
                while (at := field(at, end, TAG_1, &body)) != NULL:
                    self.add_feature(columns, columns[STEP_COUNTS].values, body, at)
                    columns[STEP_COUNTS].values += 1
                self.end_feature(&columns[STEP_COUNTS], row)
        return 0

    cdef inline int add_short_value(self, Filling* column, int kind, Py_ssize_t row, Cursor at, Cursor end) except -2 nogil:
        """False unless the Feature is one value of up to 8 bytes. Most are, and need no loop over their bytes."""
        cdef Py_ssize_t size = end - at - 4
        if not 0 < size <= 8 or at[3] != size or not self.with_numbers:
            return False
        cdef uint64_t word = word_at(end - 8) >> 64 - 8 * size  # The entry's headers lie before it.
        if (kind == FLOAT) & (size != 4) | (kind == INT64) & (not is_one_varint(word, size)):
            return False
        cdef Filling filled = column[0]
        column.features, column.values, column.size = filled.features + 1, filled.values + 1, filled.size + (8 if kind == INT64 else size)
        if self.is_filling:
            word = varint_in_word(word) if kind == INT64 else little_endian(word)
            memcpy(self.memory.span(filled.values_at + filled.size, 8), &word, 8)
            (<int32_t*>self.memory.span(filled.rows_at + 4 * filled.features, 4))[0] = row
            self.put64(filled.offsets_at, filled.features + 1, filled.values + 1)
            if kind == BYTES:
                self.put64(filled.bounds_at, filled.values + 1, filled.size + size)
        return True

    cdef inline int add_feature(self, Filling* columns, Py_ssize_t row, Cursor at, Cursor end) except -2 nogil:
        cdef int kind = KINDLESS if at == end else at[0] >> 3 & 3
        cdef Filling* column = &columns[kind]
        cdef Cursor body = end
        field(at, end, kind << 3 | 2, &at)
        while (at := field(at, end, TAG_1, &body)) != NULL:  # each of the bytes values, or the one packed run
            if kind == INT64:
                self.add_integers(column, body, at - body)
                continue
            if kind == BYTES or self.with_numbers:
                if self.is_filling:
                    copy_bytes(self.memory.span(column.values_at + column.size, at - body), body, at - body)
                column.size += at - body
            column.values += 1 if kind == BYTES else (at - body) >> 2
            if self.is_filling and kind == BYTES:
                self.put64(column.bounds_at, column.values, column.size)
        return self.end_feature(column, row)

    cdef inline int add_integers(self, Filling* column, Cursor packed, Py_ssize_t size) except -2 nogil:
        cdef Py_ssize_t room = (column.bounds_at - column.values_at >> 3) - column.values
        if self.is_filling and self.with_numbers:
            numbers = <int64_t*>self.memory.span(column.values_at + 8 * column.values, 8 * room)
            column.values += get_varints(packed, size, numbers, room)
        else:
            column.values += count_varints(packed, size)
        column.size = 8 * column.values if self.with_numbers else 0
        return 0

    cdef inline int end_feature(self, Filling* column, Py_ssize_t row) except -2 nogil:
        if self.is_filling:
            (<int32_t*>self.memory.span(column.rows_at + 4 * column.features, 4))[0] = row
            self.put64(column.offsets_at, column.features + 1, column.values)
        column.features += 1
        return 0

    cdef inline int put64(self, Py_ssize_t start, Py_ssize_t place, int64_t number) except -2 nogil:
        (<int64_t*>self.memory.span(start + 8 * place, 8))[0] = number
        return 0


cdef Py_ssize_t lay_out(Filling* column, int kind, Py_ssize_t start) noexcept nogil:
    """Place the buffers of a measured column from `start` on, and return their end. Each is aligned to 8 bytes."""
    column.rows_at = start
    column.offsets_at = column.rows_at + (4 * column.features + 7 & ~7)
    column.values_at = column.offsets_at + 8 * (column.features + 1)
    column.bounds_at = column.values_at + (column.size + 7 & ~7) + 8  # add_short_value writes whole words
    cdef Py_ssize_t end = column.bounds_at + (8 * (column.values + 1) if kind == BYTES else 0)
    column.features = column.values = column.size = 0
    return end


def split(data, const int64_t[::1] bounds):
    cdef Input source = Input(data)
    cdef Py_ssize_t at
    return [source.to_bytes(bounds[at], bounds[at + 1] - bounds[at]) for at in range(bounds.shape[0] - 1)]
