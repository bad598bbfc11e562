# The text of an index.

cdef enum:
    MAX_INDEX_LINE = 42  # two numbers of 20 digits, a space and a line end


cdef inline int put_decimal(Output output, uint64_t number, uint8_t ending) except -2 nogil:
    cdef Py_ssize_t digits = 1, place
    cdef uint64_t rest = number // 10
    while rest:
        rest //= 10
        digits += 1
    cdef uint8_t* text = output.span(output.size, digits + 1)
    for place in range(digits - 1, -1, -1):
        text[place] = ord("0") + number % 10
        number //= 10
    text[digits] = ending
    output.size += digits + 1
    return 0


def index_lines(const int64_t[::1] offsets, int64_t start):
    cdef Py_ssize_t record, records = offsets.shape[0] - 1
    cdef Output output = Output(MAX_INDEX_LINE * records)
    with nogil:
        for record in range(records):
            put_decimal(output, start + offsets[record], ord(" "))
            put_decimal(output, offsets[record + 1] - offsets[record], ord("\n"))
    return output.written()
