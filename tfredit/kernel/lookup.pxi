# Reading a feature straight from one payload. For a single record, a Layout would cost more than the read.

cdef enum:
    MAX_LOOKED_AT = 256  # Each lookup starts at the first entry, so reading all of a larger record would be slow.


@cython.final
cdef class Lookup(Input):
    cdef readonly object payload
    cdef dict features, spans

    def __cinit__(self, payload):
        self.payload, self.features = payload, {}

    def __getitem__(self, name):
        if name not in self.features:
            self.features[name] = self.read(name, True)
        return self.features[name]

    def has(self, name):
        found = self.read(name, False)
        return found and found[0] is not None

    def entries(self):
        if self.spans is None:
            self.spans = self.walk()
        return self.spans

    cdef dict walk(self):
        cdef Cursor start = self.span(0, self.size), limit = start + self.size, at = limit, name = at, value = at, end
        cdef Py_ssize_t size = 0, count = 0
        cdef dict spans = {}
        if field(start, limit, CONTEXT << 3 | 2, &at) != limit:
            return None
        while at != limit:
            end = next_entry(at, limit, &name, &size, &value)
            if end == NULL or feature_kind(value, end) == NO or not is_utf8(name, size):
                return None
            spans[name[:size].decode("utf-8")] = at - start, end - start
            at, count = end, count + 1
            if len(spans) != count or count > MAX_LOOKED_AT:
                return None
        return spans

    cdef tuple read(self, wanted, bint with_values):
        if not isinstance(wanted, str):
            return None
        cdef Cursor end = self.span(0, self.size), limit = end + self.size, at = limit, name = at, value = at
        cdef Cursor section_end, found = NULL, found_end = NULL
        cdef Py_ssize_t size = 0, count = 0, key_size = 0
        cdef Cursor key = <Cursor>PyUnicode_AsUTF8AndSize(wanted, &key_size)
        cdef int section, kind
        for section in range(CONTEXT, LISTS + 1):
            if (section_end := field(end, limit, section << 3 | 2, &at)) == NULL:
                continue
            end = section_end
            while at != end and (section == LISTS or found == NULL):
                at, count = next_entry(at, end, &name, &size, &value), count + 1
                if at == NULL or count > MAX_LOOKED_AT:
                    return None
                if size == key_size and same_bytes(name, key, size):
                    if section == LISTS:
                        return None
                    found, found_end = value, at
        if found == NULL:
            return None, []
        if not with_values:
            return True, []
        kind = feature_kind(found, found_end)
        values = None if kind == NO or kind == KINDLESS else python_values(kind, found, found_end)
        return None if values is None else (KIND_NAMES[kind], values)


cdef list python_values(int kind, Cursor at, Cursor end):
    """Those of a Feature whose form `feature_kind` has checked. None if one is NaN."""
    cdef Cursor body = end
    cdef list values = []
    cdef Py_ssize_t offset
    cdef uint32_t bits
    cdef float number
    field(at, end, kind << 3 | 2, &at)
    while (at := field(at, end, TAG_1, &body)) != NULL:  # each of the bytes values, or the one packed run
        if kind == BYTES:
            values.append(PyBytes_FromStringAndSize(<const char*>body, at - body))
        elif kind == INT64:
            add_integers(values, body, at)
        else:
            for offset in range(0, at - body, 4):
                bits = load32(body + offset)
                memcpy(&number, &bits, 4)
                if number != number:
                    return None
                values.append(number)
    return values


cdef int add_integers(list values, Cursor at, Cursor end) except -2:
    cdef Py_ssize_t size = 0
    while at + size != end:
        size += 1
        if at[size - 1] < 0x80:
            values.append(<int64_t>varint_by_bytes(at, size))
            at, size = at + size, 0
    return 0
