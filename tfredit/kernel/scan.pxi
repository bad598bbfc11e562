# Finding frames and making them.

def checksum(data, bint hardware=True):
    cdef Input source = Input(data)
    cdef Py_ssize_t size = source.size
    return masked(crc32c(source.span(0, size), size) if hardware else crc_by_table(source.span(0, size), size))


def scan(data):
    cdef Input source = Input(data)
    cdef Py_ssize_t size = source.size, at = 0, count = 0
    room = allocate((size // (HEADER + FOOTER) + 1) * 8)
    cdef int64_t* offsets = <int64_t*><char*>room  # A frame takes at least that divisor, so there is room for all.
    cdef const uint8_t* frame
    cdef uint64_t length
    cdef bint bad_header = False, bad_data = False
    with nogil:
        offsets[0] = 0
        while size - at >= HEADER:
            frame = source.span(at, HEADER)
            length = load64(frame)
            bad_header = masked(crc32c(frame, 8)) != load32(frame + 8)
            if bad_header or size - at < HEADER + FOOTER or length > <uint64_t>(size - at - HEADER - FOOTER):
                break
            frame = source.span(at + HEADER, length + FOOTER)
            bad_data = masked(crc32c(frame, length)) != load32(frame + length)
            if bad_data:
                break
            at += HEADER + length + FOOTER
            count += 1
            offsets[count] = at
    stop = Stop.BAD_HEADER if bad_header else Stop.BAD_DATA if bad_data else Stop.NEEDS_DATA
    return memoryview((<char*>offsets)[: (count + 1) * 8]).cast("q"), stop


def frame(payloads):
    cdef Output output = Output(sum(map(len, payloads)) + (HEADER + FOOTER) * len(payloads))
    cdef bytes payload
    cdef Py_ssize_t start, size
    for payload in payloads:
        start, size = output.size, len(payload)
        memcpy(output.span(start + HEADER, size), <const char*>payload, size)
        output.size += HEADER + size
        output.close_frame(start)
    return output.written()
