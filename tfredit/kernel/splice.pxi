# Putting the outcomes back into the original bytes, and framing the result.

cdef enum:
    KEEP, REMOVE, REPLACE, SPLICE

cdef enum:  # the columns of Splicer.rows; KEY and NEW_VALUE are places in Splicer.pieces, or NO
    SECTION, OLD_KEY, KEY, KEY_SIZE, NEW_VALUE, VALUE_SIZE, ROW


@cython.final
cdef class Splicer:
    cdef Layout layout
    cdef uint8_t[::1] actions
    cdef int64_t[::1] first_row, growth, rows
    cdef int32_t[::1] row_of_key  # for the record at hand: 1 + the row that changes the key
    cdef Input pieces
    cdef Output output

    def __cinit__(self, Layout layout, list outcomes):
        cdef Py_ssize_t group, row = 0, size = 0, size_before, groups = len(outcomes), rows = 0
        self.layout = layout
        for outcome in outcomes:
            rows += 0 if outcome is None or outcome is DELETE else 1 if type(outcome) is bytes else len(outcome)
        self.rows = allocate_items(rows * ROW + 1, "q", 8)
        self.actions = bytearray(groups + 1)
        self.first_row = allocate_items(groups + 1, "q", 8)
        self.growth = allocate_items(groups + 1, "q", 8)
        self.row_of_key = zeroed_int32(layout.key_count + 1)
        cdef list pieces = []
        for group, outcome in enumerate(outcomes):
            self.first_row[group], size_before = row, size
            if outcome is DELETE:
                self.actions[group] = REMOVE
            elif type(outcome) is bytes:
                self.actions[group] = REPLACE
                size = self.add_piece(pieces, size, row + NEW_VALUE, outcome)
                row += ROW
            elif outcome is not None:
                self.actions[group] = SPLICE
                for section, old, new, value in outcome:
                    self.rows[row + SECTION] = section
                    self.rows[row + OLD_KEY] = NO if old is None else layout.key_numbers[section, old]
                    size = self.add_piece(pieces, size, row + KEY, None if new is None else (<str>new).encode())
                    size = self.add_piece(pieces, size, row + NEW_VALUE, value)
                    row += ROW
            self.growth[group] = size - size_before + (row - self.first_row[group]) // ROW * 4 * MAX_FIELD_HEADER
        self.first_row[groups] = row
        self.pieces = Input(b"".join(pieces))

    cdef inline Py_ssize_t add_piece(self, list pieces, Py_ssize_t size, Py_ssize_t column, piece) except -2:
        self.rows[column] = NO if piece is None else size
        if piece is None:
            return size
        pieces.append(piece)
        self.rows[column + 1] = len(piece)
        return size + len(piece)

    cdef run(self, const int32_t[::1] group_of, Py_ssize_t start, Py_ssize_t stop):
        cdef const int64_t[::1] offsets = self.layout.offsets
        cdef Py_ssize_t record, group, frame, capacity = offsets[stop] - offsets[start], untouched = offsets[start]
        for record in range(start, stop):
            if group_of[record] != NO:
                capacity += self.growth[group_of[record]]
        self.output = Output(capacity)
        with nogil:
            for record in range(start, stop):
                group = group_of[record]
                if group == NO or self.actions[group] == KEEP:
                    continue
                self.output.copy(self.layout.source, untouched, offsets[record] - untouched)
                untouched = offsets[record + 1]
                if self.actions[group] != REMOVE:
                    frame = self.output.size
                    self.output.size += HEADER
                    if self.actions[group] == REPLACE:
                        self.copy_piece(self.first_row[group] + NEW_VALUE)
                    else:
                        self.splice_record(record, self.first_row[group], self.first_row[group + 1])
                    self.output.close_frame(frame)
            self.output.copy(self.layout.source, untouched, offsets[stop] - untouched)
        return self.output.written()

    cdef inline int splice_record(self, Py_ssize_t record, Py_ssize_t first, Py_ssize_t last) except -2 nogil:
        cdef Py_ssize_t number = self.layout.first_entry[record], end = self.layout.first_entry[record + 1], row = first
        cdef Py_ssize_t lists = end
        cdef int sections = self.layout.form[record]
        while row < last:
            sections |= self.rows[row + SECTION]
            if self.rows[row + OLD_KEY] != NO:
                self.row_of_key[self.rows[row + OLD_KEY]] = row + 1
            row += ROW
        while lists > number and self.layout.key_table[self.layout.entries[lists - 1].key].section == LISTS:
            lists -= 1
        if sections & CONTEXT:
            self.splice_section(CONTEXT, number, lists, first, last)
        if sections & LISTS:
            self.splice_section(LISTS, lists, end, first, last)
        return 0

    cdef inline int splice_section(
        self, int section, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t first, Py_ssize_t last
    ) except -2 nogil:
        """Write the entries from `begin` to `end`, changed and followed as the rows from `first` to `last` say."""
        cdef Entry* entries = self.layout.entries
        cdef Py_ssize_t untouched = entries[begin].start if begin < end else 0
        cdef Py_ssize_t stop = entries[end - 1].end if begin < end else 0
        cdef Py_ssize_t number, row, size = stop - untouched, first_changed = end, last_changed = NO
        for number in range(begin, end):
            row = self.row_of_key[entries[number].key] - 1
            if row != NO:
                size += self.new_size(row, &entries[number]) - (entries[number].end - entries[number].start)
                first_changed, last_changed = min(first_changed, number), number
        for number in range(first // ROW, last // ROW):
            if self.is_addition(number * ROW, section):
                size += self.new_size(number * ROW, NULL)
        self.output.open_field(section << 3 | 2, size)
        for number in range(first_changed, last_changed + 1):
            row = self.row_of_key[entries[number].key] - 1
            if row != NO:
                self.row_of_key[entries[number].key] = 0
                self.output.copy(self.layout.source, untouched, entries[number].start - untouched)
                self.write_entry(row, &entries[number])
                untouched = entries[number].end
        self.output.copy(self.layout.source, untouched, stop - untouched)
        for number in range(first // ROW, last // ROW):
            if self.is_addition(number * ROW, section):
                self.write_entry(number * ROW, NULL)
        return 0

    cdef inline int is_addition(self, Py_ssize_t row, int section) except -2 nogil:
        return self.rows[row + OLD_KEY] == NO and self.rows[row + SECTION] == section

    cdef inline Py_ssize_t value_size(self, Py_ssize_t row, Entry* old) except -2 nogil:
        if self.rows[row + NEW_VALUE] != NO:
            return self.rows[row + VALUE_SIZE]
        if old == NULL:
            out_of_bounds()
        return self.layout.value_size(old)

    cdef inline Py_ssize_t new_size(self, Py_ssize_t row, Entry* old) except -2 nogil:
        if self.rows[row + KEY] == NO:
            return 0
        return field_size(field_size(self.rows[row + KEY_SIZE]) + field_size(self.value_size(row, old)))

    cdef inline int write_entry(self, Py_ssize_t row, Entry* old) except -2 nogil:
        if self.rows[row + KEY] == NO:
            return 0
        cdef Py_ssize_t size = self.value_size(row, old)
        cdef Py_ssize_t key_size = self.rows[row + KEY_SIZE]
        self.output.open_entry(self.pieces.span(self.rows[row + KEY], key_size), key_size, size)
        if self.rows[row + NEW_VALUE] != NO:
            return self.copy_piece(row + NEW_VALUE)
        return self.output.copy(self.layout.source, old.end - size, size)

    cdef inline int copy_piece(self, Py_ssize_t column) except -2 nogil:
        return self.output.copy(self.pieces, self.rows[column], self.rows[column + 1])


@cython.final
cdef class ColumnSplicer:
    """Gives each record an outcome of its own, made of those column splices that list it."""

    cdef Splicer splicer  # its first outcome has each column whole; its second is made anew for each record
    cdef Py_ssize_t count, growth
    cdef const int32_t[::1] records  # those of each splice in a row, each run closed by NO
    cdef const int64_t[::1] bounds  # beside them, where the new value starts
    cdef int64_t[::1] cursors

    def __cinit__(self, Layout layout, list splices):
        self.count = len(splices)
        whole = [(each.section, each.old, each.new, each.values and each.values[0]) for each in splices]
        self.splicer = Splicer(layout, [whole, [(CONTEXT, None, None, None)] * self.count])
        records, bounds, cursors = array("i"), array("q"), array("q")
        self.growth = self.splicer.pieces.size
        for each in splices:
            cursors.append(len(records))
            records.frombytes(bytes(each.records))
            records.append(NO)
            bounds.frombytes(bytes(each.values[1] if each.values else 8 * (len(each.records) + 1)))
            self.growth += len(each.records) * (4 * len(each.new or "") + 4 * MAX_FIELD_HEADER)
        self.records, self.bounds, self.cursors = records, bounds, cursors

    cdef run(self, const int32_t[::1] deleted):
        cdef Splicer splicer = self.splicer
        cdef const int64_t[::1] offsets = splicer.layout.offsets
        cdef Py_ssize_t record, last, frame, records = splicer.layout.records, gone = 0, untouched = offsets[0]
        cdef Py_ssize_t first = self.count * ROW
        cdef bint is_deleted
        cdef Output output = Output(offsets[records] - offsets[0] + self.growth)
        splicer.output = output
        with nogil:
            for record in range(records):
                is_deleted = gone < deleted.shape[0] and deleted[gone] == record
                last = self.gather(record, first)
                if last == first and not is_deleted:
                    continue
                output.copy(splicer.layout.source, untouched, offsets[record] - untouched)
                untouched = offsets[record + 1]
                gone += is_deleted
                if not is_deleted:
                    frame = output.size
                    output.size += HEADER
                    splicer.splice_record(record, first, last)
                    output.close_frame(frame)
            output.copy(splicer.layout.source, untouched, offsets[records] - untouched)
        return output.written()

    cdef inline Py_ssize_t gather(self, Py_ssize_t record, Py_ssize_t row) except -2 nogil:
        """Write the rows of the record's outcome from `row` on, and return their end."""
        cdef Py_ssize_t splice, at, column
        for splice in range(self.count):
            at = self.cursors[splice]
            if self.records[at] != record:
                continue
            self.cursors[splice] = at + 1
            for column in range(ROW):
                self.splicer.rows[row + column] = self.splicer.rows[splice * ROW + column]
            if self.splicer.rows[row + NEW_VALUE] != NO:
                self.splicer.rows[row + NEW_VALUE] += self.bounds[at]
                self.splicer.rows[row + VALUE_SIZE] = self.bounds[at + 1] - self.bounds[at]
            row += ROW
        return row
