# Cutting records down to the features that a plan needs, and grouping the equal results.

cdef enum:  # the values of types.Role
    ABSENT, PLACEHOLDER, VALUE

cdef enum:
    BYTES_WORTH_A_GROUP = 256  # Python takes about as long over that many bytes of numbers as over one more record.


@cython.final
cdef class Projector:
    cdef Layout layout
    cdef const uint8_t[::1] roles
    cdef bint whole, grouped
    cdef Output projections
    cdef Py_ssize_t groups, slot_mask
    cdef object group_items, first_items, weight_items
    cdef int32_t[::1] group_of, firsts, weights, slots
    cdef int64_t[::1] ends

    def __cinit__(self, Layout layout, roles, bint grouped):
        self.layout, self.whole, self.grouped = layout, roles is None, grouped
        self.roles = roles or b""
        self.projections = Output(0 if self.whole else layout.source.size)  # a projected record is never the larger
        self.group_of = self.group_items = allocate_items(layout.records + 1, "i", 4)
        self.firsts = self.first_items = allocate_items(layout.records + 1, "i", 4)
        self.weights = self.weight_items = allocate_items(layout.records + 1, "i", 4)
        self.ends = allocate_items(layout.records + 1, "q", 8)
        self.ends[0] = 0
        self.slot_mask = (2 << int(layout.records).bit_length()) - 1
        self.slots = zeroed_int32(self.slot_mask + 1)

    cdef run(self, const int32_t[::1] records, int64_t limit):
        cdef Layout layout = self.layout
        cdef Py_ssize_t row, record, group, start
        with nogil:
            for record in range(layout.records):
                self.group_of[record] = NO
            for row in range(records.shape[0]):
                record = records[row]
                if self.whole or layout.form[record] == NONCANONICAL:
                    self.group_of[record] = self.new_group(record)
                else:
                    self.group_of[record] = self.group_by_projection(record)
                if self.groups + self.projections.size // BYTES_WORTH_A_GROUP > limit:
                    break
        if self.groups + self.projections.size // BYTES_WORTH_A_GROUP > limit:
            return None
        payloads, noncanonical = [], []
        for group in range(self.groups):
            record = self.firsts[group]
            if layout.form[record] == NONCANONICAL:
                noncanonical.append(group)
            if self.whole or layout.form[record] == NONCANONICAL:
                start = layout.offsets[record] + HEADER
                payloads.append(layout.source.to_bytes(start, layout.offsets[record + 1] - FOOTER - start))
            else:
                start = self.ends[group]
                payloads.append(
                    PyBytes_FromStringAndSize(<char*>self.projections.span(start, 0), self.ends[group + 1] - start)
                )
        return Projection(
            self.group_items[: layout.records],
            payloads,
            self.first_items[: self.groups].tolist(),
            self.weight_items[: self.groups].tolist(),
            frozenset(noncanonical),
        )

    cdef inline Py_ssize_t new_group(self, Py_ssize_t record) except -2 nogil:
        self.firsts[self.groups] = record
        self.weights[self.groups] = 1
        self.groups += 1
        self.ends[self.groups] = self.projections.size
        return self.groups - 1

    cdef inline Py_ssize_t group_by_projection(self, Py_ssize_t record) except -2 nogil:
        cdef Py_ssize_t start = self.projections.size, group
        self.write_projected(record)
        if not self.grouped:
            return self.new_group(record)
        cdef Py_ssize_t size = self.projections.size - start
        cdef const uint8_t* projected = self.projections.span(start, size)
        cdef Py_ssize_t slot = hash_bytes(projected, size) & self.slot_mask
        while self.slots[slot]:
            group = self.slots[slot] - 1
            if self.ends[group + 1] - self.ends[group] == size:
                if same_bytes(self.projections.span(self.ends[group], size), projected, size):
                    self.projections.size = start
                    self.weights[group] += 1
                    return group
            slot = (slot + 1) & self.slot_mask
        self.slots[slot] = self.groups + 1
        return self.new_group(record)

    cdef inline int write_projected(self, Py_ssize_t record) except -2 nogil:
        cdef Py_ssize_t number, first = NO, last = NO, section = 0
        cdef Py_ssize_t[LISTS + 1] sizes = [0, 0, 0]
        cdef Entry* entries = self.layout.entries
        cdef Key* keys = self.layout.key_table
        for number in range(self.layout.first_entry[record], self.layout.first_entry[record + 1]):
            if self.roles[entries[number].key] != ABSENT:
                sizes[keys[entries[number].key].section] += self.projected_size(entries[number])
                first, last = number if first == NO else first, number
        for number in range(first, NO if first == NO else last + 1):
            if self.roles[entries[number].key] != ABSENT:
                if keys[entries[number].key].section != section:
                    section = keys[entries[number].key].section
                    self.projections.open_field(section << 3 | 2, sizes[section])
                self.write_entry(entries[number])
        return 0

    cdef inline Py_ssize_t placeholder_size(self, Entry entry) except -2 nogil:
        """The size of the empty list of the right type that stands in for the value; NO if the value travels."""
        if self.roles[entry.key] == VALUE or entry.kind == KINDLESS or entry.kind == MIXED:
            return NO
        return 2 * self.layout.key_table[entry.key].section  # a feature list gets one such step

    cdef inline Py_ssize_t projected_size(self, Entry entry) except -2 nogil:
        cdef Py_ssize_t value = self.placeholder_size(entry)
        if value == NO:
            return entry.end - entry.start
        return field_size(field_size(self.layout.key_table[entry.key].size) + field_size(value))

    cdef inline int write_entry(self, Entry entry) except -2 nogil:
        cdef Py_ssize_t value = self.placeholder_size(entry)
        cdef Key* key = &self.layout.key_table[entry.key]
        if value == NO:
            return self.projections.copy(self.layout.source, entry.start, entry.end - entry.start)
        self.projections.open_entry(key.name, key.size, value)
        if key.section == LISTS:
            self.projections.open_field(TAG_1, 2)
        return self.projections.open_field(entry.kind << 3 | 2, 0)
