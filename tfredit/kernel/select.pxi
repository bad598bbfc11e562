# Ruling out records that no step can match.
#
# A number is mapped to an int64, so that one search through sorted ranges serves both types. Bytes are known by their
# hash: a collision only lets a record through, and Python decides.

cdef enum:  # the verdict of one test
    FAILED, PASSED, UNEXPECTED

cdef enum:  # the columns of Selector.tests; each kind has the first and the end of its ranges or slots at 2 * kind
    STEP_END = 0
    PLACE = 1
    TEST_COLUMNS = 8

cdef enum:
    BY_FEATURE, BY_INDEX, BY_RECORD


cdef inline int64_t float_rank(double number) noexcept nogil:
    cdef int64_t bits = 0
    if number != 0:  # -0.0 equals 0.0
        memcpy(&bits, &number, 8)
    return bits if bits >= 0 else bits ^ INT64_MAX


cdef inline uint64_t hash_text(Cursor at, Py_ssize_t size) noexcept nogil:
    """The checksum alone has too few bits for a table with a million keys, so the ends of the text are mixed in."""
    cdef uint64_t ends = 0
    if size >= 8:
        ends = load64(at) * 0x9e3779b97f4a7c15ull + load64(at + size - 8)
    ends = (ends ^ ends >> 29 ^ hash_bytes(at, size)) * 0xbf58476d1ce4e5b9ull
    return ends ^ ends >> 32


cdef inline Py_ssize_t find_slot(
    const uint32_t[::1] slots, Py_ssize_t first, Py_ssize_t end, uint64_t hash
) except -2 nogil:
    """In a table whose size is a power of two: the slot with the upper half of `hash`, or the empty one for it."""
    cdef Py_ssize_t mask = end - first - 1, slot = hash & mask
    while slots[first + slot] and slots[first + slot] != fingerprint(hash):
        slot = (slot + 1) & mask
    return first + slot


cdef inline uint32_t fingerprint(uint64_t hash) noexcept nogil:
    return hash >> 32 | 1


cdef object table_of(texts):
    cdef bytes text
    cdef uint64_t hash
    table = array("I", [0]) * (2 << len(texts).bit_length())  # under half full
    cdef uint32_t[::1] slots = table
    for text in texts:
        hash = hash_text(<Cursor><const char*>text, len(text))
        slots[find_slot(slots, 0, slots.shape[0], hash)] = fingerprint(hash)
    return table


cdef list bounds_by_kind(test):
    """For floats and for integers, the low and the high end of each range, in a row."""
    floats = integers = None
    if test.floats is not None:
        floats = [float_rank(bound) for pair in test.floats for bound in pair]
    if test.integers is not None:
        lowest, highest = -(2**63), 2**63 - 1
        integers = [bound for low, high in test.integers if low <= highest and high >= lowest
                    for bound in (max(low, lowest), min(high, highest))]
    return [floats, integers]


@cython.final
cdef class Selector:
    cdef const int64_t[::1] tests, bounds
    cdef const uint32_t[::1] slots
    cdef list names
    cdef bint takes_all

    def __cinit__(self, steps):
        tests, bounds, slots = array("q"), array("q"), array("I")
        self.names = []
        self.takes_all = not all(steps)
        for step in steps:
            step_end = len(self.names) + len(step)
            for test in step:
                self.names.append(test.name)
                tests.extend([step_end, {Place.INDEX: BY_INDEX, Place.RECORD: BY_RECORD}.get(test.name, BY_FEATURE)])
                tests.append(NO if test.texts is None else len(slots))
                slots.extend(table_of(test.texts or ()))
                tests.append(len(slots))
                for own in bounds_by_kind(test):
                    first = len(bounds) // 2
                    bounds.extend(own or ())
                    tests.extend([NO if own is None else first, len(bounds) // 2])
        self.tests, self.bounds, self.slots = tests, bounds, slots

    cdef object admitted(self, Layout layout, int64_t index, int64_t position):
        cdef Input keys = self.keys_in(layout)
        cdef Py_ssize_t record, count = 0
        found = allocate_items(layout.records + 1, "i", 4)
        cdef int32_t[::1] records = found
        with nogil:
            for record in range(layout.records):
                records[count] = record
                if self.takes_all or layout.form[record] == NONCANONICAL:
                    count += 1
                else:
                    count += self.admits(layout, keys, record, index + record, position + record)
        return found[:count]

    cdef Input keys_in(self, Layout layout):
        """For each test, the numbers of its name as a context key and as a list key."""
        keys = [layout.key_number(section, name) for name in self.names for section in (CONTEXT, LISTS)]
        return Input(array("i", keys).tobytes())

    cdef inline int admits(
        self, Layout layout, Input keys, Py_ssize_t record, int64_t index, int64_t position
    ) except -2 nogil:
        cdef Py_ssize_t test = 0, row
        cdef const int32_t* key
        cdef int verdict
        while test * TEST_COLUMNS < self.tests.shape[0]:
            row = test * TEST_COLUMNS
            if self.tests[row + PLACE] == BY_FEATURE:
                key = <const int32_t*>keys.span(8 * test, 8)
                verdict = self.test_feature(layout, record, row, key[0], key[1])
            elif self.tests[row + 2 * INT64] == NO:
                verdict = UNEXPECTED
            else:
                verdict = self.allows(row, INT64, index if self.tests[row + PLACE] == BY_INDEX else position)
            if verdict == UNEXPECTED or (verdict == PASSED and test + 1 == self.tests[row + STEP_END]):
                return True
            test = test + 1 if verdict == PASSED else self.tests[row + STEP_END]
        return False

    cdef inline int test_feature(
        self, Layout layout, Py_ssize_t record, Py_ssize_t row, Py_ssize_t key, Py_ssize_t list_key
    ) except -2 nogil:
        cdef Py_ssize_t number, found = NO
        for number in range(layout.first_entry[record], layout.first_entry[record + 1]):
            if layout.entries[number].key == key:
                found = number
                if list_key == NO:
                    break
            elif layout.entries[number].key == list_key:
                return UNEXPECTED
        if found == NO or layout.entries[found].kind == KINDLESS:
            return FAILED
        if self.tests[row + 2 * layout.entries[found].kind] == NO:
            return UNEXPECTED
        return self.test_values(layout.source, layout.entries[found], row)

    cdef inline int test_values(self, Input source, Entry entry, Py_ssize_t row) except -2 nogil:
        cdef Cursor at = source.span(entry.start, entry.end - entry.start), end = at + (entry.end - entry.start), body = at
        cdef uint64_t rank
        cdef uint32_t bits
        cdef float number
        cdef int shift
        field(entry_value(at, end), end, entry.kind << 3 | 2, &at)
        if entry.kind != BYTES:
            field(at, end, TAG_1, &at)
        while at != NULL and end - at >= (4 if entry.kind == FLOAT else 1):
            if entry.kind == BYTES:
                at = field(at, end, TAG_1, &body)
                if at != NULL and self.has_text(row, hash_text(body, at - body)):
                    return PASSED
                if at != NULL and at - body > 2 and body[0] == 0x08 and body[2] == TAG_2:  # a tensor's dtype and shape
                    return UNEXPECTED
                continue
            if entry.kind == FLOAT:
                bits = load32(at)
                memcpy(&number, &bits, 4)
                if number != number:
                    return UNEXPECTED
                rank = float_rank(number)
                at += 4
            else:
                rank = shift = 0
                while at != end and (shift == 0 or (at - 1)[0] & 0x80):
                    rank |= <uint64_t>(at[0] & 0x7f) << (shift & 63)
                    shift += 7
                    at += 1
            if self.allows(row, entry.kind, <int64_t>rank):
                return PASSED
        return FAILED

    cdef inline int has_text(self, Py_ssize_t row, uint64_t hash) except -2 nogil:
        return self.slots[find_slot(self.slots, self.tests[row + 2 * BYTES], self.tests[row + 2 * BYTES + 1], hash)] != 0

    cdef inline int allows(self, Py_ssize_t row, int kind, int64_t rank) except -2 nogil:
        cdef Py_ssize_t low = self.tests[row + 2 * kind], high = self.tests[row + 2 * kind + 1], middle
        while low < high:
            middle = (low + high) // 2
            if rank < self.bounds[2 * middle]:
                high = middle
            elif rank > self.bounds[2 * middle + 1]:
                low = middle + 1
            else:
                return PASSED
        return FAILED
