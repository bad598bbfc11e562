# Writing a record's entries in the order of their names, so that equal records have equal bytes.

@cython.final
cdef class Sorter:
    cdef Layout layout
    cdef bint whole
    cdef int32_t[::1] rank_of_key  # NO for a key that is left out
    cdef int32_t[::1] entry_of_rank
    cdef uint64_t[::1] marked  # a bit for each rank that the record at hand has
    cdef Output output

    def __cinit__(self, Layout layout, roles):
        self.layout, self.whole = layout, roles is None
        self.rank_of_key = array("i", [NO]) * (layout.key_count + 1)
        self.entry_of_rank = zeroed_int32(layout.key_count + 1)
        self.marked = array("Q", [0]) * (layout.key_count // 64 + 1)
        for rank, (_, key) in enumerate(sorted(layout.key_numbers.items())):  # UTF-8 sorts as its code points do
            if self.whole or roles[key]:
                self.rank_of_key[key] = rank
        self.output = Output(layout.source.size)

    cdef list run(self):
        cdef Py_ssize_t record, records = self.layout.records
        cdef int64_t[::1] ends = allocate_items(records + 1, "q", 8)
        cdef uint8_t[::1] is_sorted = allocate(records + 1)
        with nogil:
            ends[0] = 0
            for record in range(records):
                is_sorted[record] = self.layout.form[record] != NONCANONICAL and self.write_record(record)
                ends[record + 1] = self.output.size
        cdef Input written = Input(self.output.written())
        return [
            written.to_bytes(ends[record], ends[record + 1] - ends[record]) if is_sorted[record] else None
            for record in range(records)
        ]

    cdef inline int write_record(self, Py_ssize_t record) except -2 nogil:
        """False if protobuf would write one of the numbers in another way."""
        cdef Py_ssize_t number = self.layout.first_entry[record], end = self.layout.first_entry[record + 1], size
        cdef Entry* entries = self.layout.entries
        cdef bint is_minimal = True
        cdef int section, rank
        for section in range(CONTEXT, LISTS + 1):
            size = 0
            while number < end and self.layout.key_table[entries[number].key].section == section:
                rank = self.rank_of_key[entries[number].key]
                if rank != NO:
                    self.entry_of_rank[rank] = number
                    self.marked[rank >> 6] |= <uint64_t>1 << (rank & 63)
                    size += entries[number].end - entries[number].start
                    is_minimal &= self.has_minimal_numbers(entries[number], section)
                number += 1
            if size or (self.whole and self.layout.form[record] & section):
                self.output.open_field(section << 3 | 2, size)
                self.write_marked()
        return is_minimal

    cdef inline int write_marked(self) except -2 nogil:
        cdef Py_ssize_t word
        cdef uint64_t bits
        cdef Entry* entry
        for word in range(self.marked.shape[0]):
            bits, self.marked[word] = self.marked[word], 0
            while bits:
                entry = self.layout.entries + self.entry_of_rank[word << 6 | __builtin_ctzll(bits)]
                self.output.copy(self.layout.source, entry.start, entry.end - entry.start)
                bits &= bits - 1
        return 0

    cdef inline int has_minimal_numbers(self, Entry entry, int section) except -2 nogil:
        if entry.kind == BYTES or entry.kind == KINDLESS:
            return True
        cdef Cursor at = self.layout.source.span(entry.start, entry.end - entry.start), body = at
        cdef Cursor end = at + (entry.end - entry.start)
        at = entry_value(at, end)
        if section == CONTEXT:
            return is_minimal_feature(at, end)
        while (at := field(at, end, TAG_1, &body)) != NULL:
            if not is_minimal_feature(body, at):
                return False
        return True


cdef inline bint is_minimal_feature(Cursor at, Cursor end) noexcept nogil:
    cdef int kind = KINDLESS if at == end else at[0] >> 3
    cdef Cursor run = end
    field(at, end, kind << 3 | 2, &at)
    if kind < FLOAT or field(at, end, TAG_1, &run) == NULL:
        return True
    return run != end and (kind == FLOAT or are_minimal_varints(run, end - run))
