# One walk over a chunk, which finds every map entry and numbers the distinct keys.
#
# The walk accepts only the canonical wire form: the context, then the feature lists, each at most once; entries of a key
# and then a value; no key twice; one kind in a Feature; numbers in one packed run; minimal lengths; nothing unknown.
# Any other record is marked NONCANONICAL and left to Python, as is one that would overflow a table.

cdef enum:
    MAX_KEYS = 16384
    KEY_SLOTS = 2 * MAX_KEYS
    MAX_ENTRIES = 1 << 21
    MIN_ENTRY_SIZE = 6

cdef enum:  # a record's form; the first two are also field numbers
    CONTEXT = 1
    LISTS = 2
    NONCANONICAL = 4

cdef struct Entry:
    uint32_t start
    uint32_t end
    uint16_t key
    uint16_t kind

cdef struct Key:
    Cursor name
    uint32_t size
    int32_t section
    int32_t follower  # the key that came next last time, and so probably does again
    int32_t last_record

KIND_NAMES = (None, "bytes", "float", "int64", "mixed")


cdef inline bint is_key(Key* key, Cursor name, Py_ssize_t size) noexcept nogil:
    return key.size == size and same_bytes(key.name, name, size)


cdef int is_utf8(Cursor name, Py_ssize_t size) except -2 nogil:
    cdef Py_ssize_t at
    for at in range(size):
        if name[at] & 0x80:
            with gil:
                return name[:size].decode("utf-8", "ignore").encode() == name[:size]
    return True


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
    cdef readonly list keys, noncanonical
    cdef readonly dict census

    def __cinit__(self, data, offsets, bint examples=True):
        cdef Py_ssize_t record
        self.source, self.offsets, self.records = Input(data), offsets, len(offsets) - 1
        self.entry_room = min(len(data) // MIN_ENTRY_SIZE, MAX_ENTRIES) if examples else 0
        self.key_room = min(self.entry_room, MAX_KEYS)
        self.entry_memory = allocate(self.entry_room * sizeof(Entry) + 1)
        self.key_memory = allocate((self.key_room + 2) * sizeof(Key))
        self.entries, self.key_table = <Entry*><char*>self.entry_memory, <Key*><char*>self.key_memory
        # The last two stand for the start of each map.
        self.key_table[self.key_room].follower = self.key_table[self.key_room + 1].follower = NO
        self.key_slots = zeroed_int32(KEY_SLOTS)
        self.first_entry = zeroed_int32(self.records + 1)
        self.form = bytearray(self.records + 1)
        with nogil:
            for record in range(self.records if examples else 0):
                self.form[record] = self.walk_record(record)
                if self.form[record] == NONCANONICAL:
                    self.entry_count = self.first_entry[record]
                self.first_entry[record + 1] = self.entry_count
        self.noncanonical = [record for record in range(self.records) if self.form[record] == NONCANONICAL]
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
            name = self.key_table[number].name[: self.key_table[number].size].decode("utf-8")
            self.keys.append(name)
            self.key_numbers[section, name] = number
            for kind in range(KIND_COUNT):
                if counts[number * KIND_COUNT + kind]:
                    self.census[section, name, KIND_NAMES[kind]] = counts[number * KIND_COUNT + kind]

    cdef int walk_record(self, int32_t record) except -2 nogil:
        cdef Py_ssize_t size = self.offsets[record + 1] - self.offsets[record] - HEADER - FOOTER
        cdef Cursor at = self.source.span(self.offsets[record] + HEADER, size), end = at + size, body = at, section_end
        cdef int form = 0, section
        for section in range(CONTEXT, LISTS + 1):
            section_end = field(at, end, section << 3 | 2, &body)
            if section_end != NULL:
                if not self.walk_section(record, section, body, section_end):
                    return NONCANONICAL
                form |= section
                at = section_end
        return form if at == end else NONCANONICAL

    cdef inline int walk_section(self, int32_t record, int section, Cursor at, Cursor limit) except -2 nogil:
        """Add the entries of one map to the table. False if one of them is noncanonical."""
        cdef Cursor data = self.source.start, name = at, value = at, end
        cdef Key* keys = self.key_table
        cdef Entry* entry = self.entries + self.entry_count
        cdef Entry* no_room = self.entries + self.entry_room
        cdef Py_ssize_t key, size = 0, previous = self.key_room + section - 1
        cdef int kind
        while at != limit:
            key = keys[previous].follower
            kind = NO if key == NO or section != CONTEXT else short_entry_kind(at, limit, keys[key].size)
            if kind != NO and same_bytes(keys[key].name, at + 4, keys[key].size):
                end = at + 2 + at[1]
            else:
                end = next_entry(at, limit, &name, &size, &value)
                if end == NULL:
                    return False
                kind = feature_kind(value, end) if section == CONTEXT else list_kind(value, end)
                if key == NO or not is_key(&keys[key], name, size):
                    key = keys[previous].follower = self.number_key(section, name, size)
            if kind == NO or key == NO or keys[key].last_record == record or entry == no_room:
                return False
            keys[key].last_record = record
            entry.start, entry.end, entry.key, entry.kind = at - data, end - data, key, kind
            entry += 1
            at, previous = end, key
        self.entry_count = entry - self.entries
        return True

    cdef Py_ssize_t number_key(self, int section, Cursor name, Py_ssize_t size) except -2 nogil:
        cdef Py_ssize_t slot = hash_bytes(name, size) % KEY_SLOTS, key
        while self.key_slots[slot]:
            key = self.key_slots[slot] - 1
            if self.key_table[key].section == section and is_key(&self.key_table[key], name, size):
                return key
            slot = (slot + 1) % KEY_SLOTS
        if self.key_count == self.key_room or not is_utf8(name, size):
            return NO
        self.key_table[self.key_count] = Key(name, size, section, NO, NO)
        self.key_count += 1
        self.key_slots[slot] = self.key_count
        return self.key_count - 1

    cdef inline Py_ssize_t value_size(self, Entry* entry) except -2 nogil:
        cdef Cursor start = self.source.span(entry.start, entry.end - entry.start), end = start + (entry.end - entry.start)
        return end - entry_value(start, end)

    cdef Py_ssize_t key_number(self, int section, name) except -2:
        return self.key_numbers.get((section, name), NO)

    def select(self, Selector selector, int64_t index, int64_t position):
        return selector.admitted(self, index, position)

    def project(self, roles, const int32_t[::1] records, bint grouped, limit=None):
        return Projector(self, roles, grouped).run(records, INT64_MAX >> 16 if limit is None else limit)

    def decode(self, roles, records, bint with_numbers=True):
        return Decoder(self, roles, records, with_numbers).run()

    def sort(self, roles):
        return Sorter(self, roles).run()

    def splice(self, projection, list outcomes, Py_ssize_t start, Py_ssize_t stop):
        return Splicer(self, outcomes).run(projection.group_of, start, stop)

    def splice_columns(self, list splices, deleted):
        return ColumnSplicer(self, splices).run(deleted)
