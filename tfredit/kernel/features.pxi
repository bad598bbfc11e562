# Reading fields and Features in the canonical wire form.
#
# These take a range that `Input.span` has checked, and compare with its `end` before every read. Going through the
# memoryview for each byte made the walk twice as slow.

ctypedef const uint8_t* Cursor

cdef enum:  # the first four are field numbers in a Feature
    KINDLESS, BYTES, FLOAT, INT64, MIXED, KIND_COUNT


cdef inline Cursor field(Cursor at, Cursor end, uint8_t tag, Cursor* body) noexcept nogil:
    """The end of the field at `at`, if it has this tag and a minimal length that stays within `end`; else NULL."""
    if at == NULL or end - at < 2 or at[0] != tag:
        return NULL
    if at[1] & 0x80:
        return long_field(at + 1, end, body)
    body[0] = at + 2
    return at + 2 + at[1] if at[1] <= end - at - 2 else NULL


cdef Cursor long_field(Cursor at, Cursor end, Cursor* body) noexcept nogil:
    cdef int64_t size = 0
    cdef int count
    for count in range(min(5, end - at)):
        size |= <int64_t>(at[count] & 0x7f) << 7 * count
        if at[count] < 0x80:
            body[0] = at + count + 1
            return body[0] + size if at[count] and size <= end - body[0] else NULL
    return NULL


cdef inline Cursor next_entry(Cursor at, Cursor limit, Cursor* name, Py_ssize_t* size, Cursor* value) noexcept nogil:
    """The end of the map entry at `at`, if it is a key and then a value; else NULL."""
    cdef Cursor body = limit, end = field(at, limit, TAG_1, &body)
    if end == NULL:
        return NULL
    cdef Cursor name_end = field(body, end, TAG_1, name)
    if name_end == NULL or field(name_end, end, TAG_2, value) != end:
        return NULL
    size[0] = name_end - name[0]
    return end


cdef inline Cursor entry_value(Cursor at, Cursor end) noexcept nogil:
    """Where the Feature or FeatureList starts, in a map entry that the walk has accepted."""
    cdef Cursor body = end, value = end
    if 6 <= end - at < 130 and at[3] <= end - at - 6:  # Each of its three lengths takes one byte.
        return at + 6 + at[3]
    field(at, end, TAG_1, &body)
    field(field(body, end, TAG_1, &body), end, TAG_2, &value)
    return value


cdef inline int short_entry_kind(Cursor at, Cursor limit, Py_ssize_t key_size) noexcept nogil:
    """The kind of an entry under 128 bytes, with a key of this size and one value or packed run; otherwise NO.

    Most entries are like that, and then every header follows from the first length, so all are checked at once.
    """
    if limit - at < key_size + 11 or at[1] >= 128 or at[1] > limit - at - 2 or at[1] <= key_size + 8:
        return NO
    cdef uint64_t size = at[1] - key_size - 8, headers = load64(at + 2 + key_size) >> 16
    cdef uint64_t kind = headers >> 19 & 3
    if (load32(at) & 0xffff00ffu) != (TAG_1 | TAG_1 << 16 | <uint32_t>key_size << 24) or kind == KINDLESS:
        return NO
    if headers != TAG_2 | (size + 4) << 8 | (kind << 3 | 2) << 16 | (size + 2) << 24 | <uint64_t>TAG_1 << 32 | size << 40:
        return NO
    if ((kind == FLOAT) & (size % 4 != 0)) | ((kind == INT64) & ((size > 10) | (at[1 + at[1]] >> 7))):
        return NO
    return kind


cdef inline int feature_kind(Cursor at, Cursor end) noexcept nogil:
    cdef Cursor body = end
    if at == end:
        return KINDLESS
    cdef int kind = at[0] >> 3
    if not BYTES <= kind <= INT64 or field(at, end, kind << 3 | 2, &at) != end:
        return NO
    if kind == BYTES:
        while at != NULL and at != end:
            at = field(at, end, TAG_1, &body)
        return BYTES if at == end else NO
    if at == end:
        return kind
    if field(at, end, TAG_1, &body) != end:
        return NO
    if kind == FLOAT:
        return FLOAT if (end - body) % 4 == 0 else NO
    if body != end and ((end - 1)[0] & 0x80 or (end - body > 10 and has_overlong_varint(body, end - body))):
        return NO
    return INT64


cdef bint has_overlong_varint(Cursor packed, Py_ssize_t size) noexcept nogil:
    """Such a varint has ten continuation bytes in a row, so looking at every tenth byte finds it."""
    cdef Py_ssize_t probe, first, last
    for probe in range(9, size, 10):
        first = last = probe
        while last < size and packed[last] & 0x80:
            last += 1
        while last > probe and first > 0 and packed[first - 1] & 0x80:
            first -= 1
        if last - first >= 10:
            return True
    return False


cdef int list_kind(Cursor at, Cursor end) noexcept nogil:
    cdef Cursor body = end
    cdef int kind = KINDLESS, step
    while at != end:
        at = field(at, end, TAG_1, &body)
        step = NO if at == NULL else feature_kind(body, at)
        if step == NO:
            return NO
        if step != KINDLESS and step != kind:
            kind = step if kind == KINDLESS else MIXED
    return kind
