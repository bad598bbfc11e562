# One walk over a chunk, which finds every map entry and numbers the distinct keys.
#
# The walk accepts only the usual wire form: the context, then the feature lists, each at most once; entries of a key
# and then a value; no key twice; one kind in a Feature; numbers in one packed run; minimal lengths; nothing unknown.
# Any other record is marked UNUSUAL and left to Python, as is one that would overflow a table.

cdef enum:
    MAX_KEYS = 16384
    KEY_SLOTS = 2 * MAX_KEYS
    MAX_ENTRIES = 1 << 21
    MIN_ENTRY_SIZE = 6

cdef enum:  # the first four are field numbers in a Feature
    KINDLESS, BYTES, FLOAT, INT64, MIXED, KIND_COUNT

cdef enum:  # a record's form; the first two are also field numbers
    CONTEXT = 1
    LISTS = 2
    UNUSUAL = 4

cdef struct Entry:
    uint32_t start
    uint32_t end
    uint16_t key
    uint16_t kind

cdef struct Key:
    uint32_t start
    uint32_t size
    int32_t section
    int32_t follower  # the key that came next last time, and so probably does again
    int32_t last_record

KIND_NAMES = (None, "bytes", "float", "int64", "mixed")


@cython.final
cdef class Layout:
    cdef Input source
    cdef const int64_t[::1] offsets
    cdef Py_ssize_t records, entry_count, entry_room, key_count, key_room
    cdef object entry_memory, key_memory
    cdef Entry* entries  # these two are only indexed by numbers that this class hands out, below their room
    cdef Key* key_table
    cdef int32_t[::1] first_entry, key_slots
    cdef uint8_t[::1] form
    cdef dict key_numbers
    cdef readonly list keys
    cdef readonly dict census

    def __cinit__(self, data, offsets, bint examples=True):
        cdef Py_ssize_t record
        self.source, self.offsets, self.records = Input(data), offsets, len(offsets) - 1
        self.entry_room = min(len(data) // MIN_ENTRY_SIZE, MAX_ENTRIES) if examples else 0
        self.key_room = min(self.entry_room, MAX_KEYS)
        self.entry_memory = allocate(self.entry_room * sizeof(Entry) + 1)
        self.key_memory = allocate((self.key_room + 1) * sizeof(Key))
        self.entries, self.key_table = <Entry*><char*>self.entry_memory, <Key*><char*>self.key_memory
        self.key_table[self.key_room].follower = NO  # stands for the start of a record
        self.key_slots = zeroed_int32(KEY_SLOTS)
        self.first_entry = zeroed_int32(self.records + 1)
        self.form = bytearray(self.records + 1)
        with nogil:
            for record in range(self.records if examples else 0):
                self.form[record] = self.walk_record(record)
                if self.form[record] == UNUSUAL:
                    self.entry_count = self.first_entry[record]
                self.first_entry[record + 1] = self.entry_count
        self.take_census()

    cdef take_census(self):
        cdef int32_t[::1] counts = zeroed_int32(self.key_count * KIND_COUNT + 1)
        cdef Py_ssize_t number, kind
        with nogil:
            for number in range(self.entry_count):
                counts[self.entries[number].key * KIND_COUNT + self.entries[number].kind] += 1
        self.keys, self.key_numbers, self.census = [], {}, {}
        for number in range(self.key_count):
            section = self.key_table[number].section
            name = self.source.to_bytes(self.key_table[number].start, self.key_table[number].size).decode()
            self.keys.append(name)
            self.key_numbers[section, name] = number
            for kind in range(KIND_COUNT):
                if counts[number * KIND_COUNT + kind]:
                    self.census[section, name, KIND_NAMES[kind]] = counts[number * KIND_COUNT + kind]

    cdef int walk_record(self, Py_ssize_t record) except -2 nogil:
        cdef Py_ssize_t at = self.offsets[record] + HEADER, end = self.offsets[record + 1] - FOOTER
        cdef Py_ssize_t body = 0, section_end, key = self.key_room
        cdef int form = 0, section
        for section in range(CONTEXT, LISTS + 1):
            section_end = self.source.field(at, end, section << 3 | 2, &body)
            if section_end == NO:
                continue
            form |= section
            while body < section_end:
                key = self.walk_entry(record, section, body, section_end, key)
                if key == NO:
                    return UNUSUAL
                body = self.entries[self.entry_count - 1].end
            at = section_end
        return form if at == end else UNUSUAL

    cdef inline Py_ssize_t walk_entry(
        self, Py_ssize_t record, int section, Py_ssize_t start, Py_ssize_t limit, Py_ssize_t previous
    ) except -2 nogil:
        """Add the entry at `start` to the table, and return its key."""
        cdef Py_ssize_t body = 0, name = 0, value = 0, end, name_end, key
        cdef int kind
        end = self.source.field(start, limit, TAG_1, &body)
        name_end = NO if end == NO else self.source.field(body, end, TAG_1, &name)
        if name_end == NO or self.source.field(name_end, end, TAG_2, &value) != end:
            return NO
        kind = self.feature_kind(value, end) if section == CONTEXT else self.list_kind(value, end)
        key = self.key_table[previous].follower
        if key == NO or not self.is_key(key, section, name, name_end - name):
            key = self.key_table[previous].follower = self.number_key(section, name, name_end - name)
        if kind == NO or key == NO or self.key_table[key].last_record == record or self.entry_count == self.entry_room:
            return NO
        self.key_table[key].last_record = record
        self.entries[self.entry_count] = Entry(start, end, key, kind)
        self.entry_count += 1
        return key

    cdef inline int feature_kind(self, Py_ssize_t at, Py_ssize_t end) except -2 nogil:
        cdef Py_ssize_t body = 0
        if at == end:
            return KINDLESS
        cdef int kind = self.source.view[at] >> 3
        if not BYTES <= kind <= INT64 or self.source.field(at, end, kind << 3 | 2, &at) != end:
            return NO
        if kind == BYTES:
            while NO != at < end:
                at = self.source.field(at, end, TAG_1, &body)
            return BYTES if at == end else NO
        if at == end:
            return kind
        if self.source.field(at, end, TAG_1, &body) != end:
            return NO
        if kind == FLOAT:
            return FLOAT if (end - body) % 4 == 0 else NO
        return INT64 if self.are_varints(body, end) else NO

    cdef inline int are_varints(self, Py_ssize_t start, Py_ssize_t end) except -2 nogil:
        cdef Py_ssize_t probe = start + 9, first, last
        if start < end and self.source.view[end - 1] & 0x80:
            return False
        # A varint that is too long has ten continuation bytes in a row, so it covers one of every tenth byte.
        while probe < end:
            first = last = probe
            while self.source.view[last] & 0x80:
                last += 1
            while last > probe and first > start and self.source.view[first - 1] & 0x80:
                first -= 1
            if last - first >= 10:
                return False
            probe += 10
        return True

    cdef int list_kind(self, Py_ssize_t at, Py_ssize_t end) except -2 nogil:
        cdef Py_ssize_t body = 0
        cdef int kind = KINDLESS, step
        while at < end:
            at = self.source.field(at, end, TAG_1, &body)
            step = NO if at == NO else self.feature_kind(body, at)
            if step == NO:
                return NO
            if step != KINDLESS and step != kind:
                kind = step if kind == KINDLESS else MIXED
        return kind

    cdef inline int is_key(self, Py_ssize_t key, int section, Py_ssize_t start, Py_ssize_t size) except -2 nogil:
        cdef Key* known = &self.key_table[key]
        if known.size != size or known.section != section:
            return False
        return same_bytes(self.source.span(known.start, size), self.source.span(start, size), size)

    cdef Py_ssize_t number_key(self, int section, Py_ssize_t start, Py_ssize_t size) except -2 nogil:
        cdef Py_ssize_t slot = hash_bytes(self.source.span(start, size), size) % KEY_SLOTS
        while self.key_slots[slot]:
            if self.is_key(self.key_slots[slot] - 1, section, start, size):
                return self.key_slots[slot] - 1
            slot = (slot + 1) % KEY_SLOTS
        if self.key_count == self.key_room or not self.is_utf8(start, size):
            return NO
        self.key_table[self.key_count] = Key(start, size, section, NO, NO)
        self.key_count += 1
        self.key_slots[slot] = self.key_count
        return self.key_count - 1

    cdef int is_utf8(self, Py_ssize_t start, Py_ssize_t size) except -2 nogil:
        cdef Py_ssize_t at
        for at in range(start, start + size):
            if self.source.view[at] & 0x80:
                with gil:
                    name = self.source.to_bytes(start, size)
                    return name.decode("utf-8", "ignore").encode() == name
        return True

    cdef Py_ssize_t key_number(self, int section, name) except -2:
        return self.key_numbers.get((section, name), NO)

    def project(self, roles, Selector selector, int64_t index, int64_t position, bint grouped):
        return Projector(self, roles, grouped).run(selector, index, position)

    def splice(self, projection, list outcomes, Py_ssize_t start, Py_ssize_t stop):
        return Splicer(self, projection, outcomes).run(start, stop)
