/* Packed runs of varints, without a branch on the size of each: in token ids, that is as good as random. */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define CONTINUATION_BITS 0x8080808080808080ull
#define VARINT_SLACK 8 /* how far past its last byte put_varints may write */

static inline uint64_t little_endian(uint64_t word) {
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    return __builtin_bswap64(word);
#else
    return word;
#endif
}

static inline uint64_t word_at(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, 8);
    return little_endian(word);
}

static inline uint64_t varint_by_bytes(const uint8_t *at, size_t size) {
    uint64_t number = 0;
    for (size_t place = 0; place < size && place < 10; place++) number |= (uint64_t)(at[place] & 0x7f) << 7 * place;
    return number;
}

/* Whether the `size` bytes in `word` are a single varint. */
static inline int is_one_varint(uint64_t word, size_t size) {
    return (word & CONTINUATION_BITS) == CONTINUATION_BITS >> 8 >> (64 - 8 * size);
}

static inline uint64_t varint_in_word(uint64_t word) {
    word = (word & 0x007f007f007f007full) | (word & 0x7f007f007f007f00ull) >> 1;
    word = (word & 0x00003fff00003fffull) | (word & 0x3fff00003fff0000ull) >> 2;
    return (word & 0x000000000fffffffull) | (word & 0x0fffffff00000000ull) >> 4;
}

/* A varint of at most 8 bytes, where 8 can be read. */
static inline uint64_t varint_by_word(const uint8_t *at, size_t size) {
    return varint_in_word(word_at(at) & UINT64_MAX >> (64 - 8 * size));
}

/* A bit for each of the 8 bytes at `at` that ends a varint. */
static inline uint64_t last_bytes(const uint8_t *at) {
    return (~word_at(at) & CONTINUATION_BITS) * 0x0002040810204081ull >> 56;
}

static inline size_t count_varints(const uint8_t *packed, size_t size) {
    size_t count = 0, at = 0;
    for (; at + 8 <= size; at += 8) count += ((~word_at(packed + at) & CONTINUATION_BITS) >> 7) * 0x0101010101010101ull >> 56;
    for (; at < size; at++) count += packed[at] < 0x80;
    return count;
}

/* Writes at most `room` numbers, and returns how many. */
static inline size_t get_varints(const uint8_t *packed, size_t size, int64_t *numbers, size_t room) {
    size_t count = 0, start = 0, at = 0;
    for (; at + 64 + 8 <= size && count + 64 <= room; at += 64) {
        uint64_t ends = 0;
        for (int word = 0; word < 8; word++) ends |= last_bytes(packed + at + 8 * word) << 8 * word;
        for (; ends; ends &= ends - 1) {
            size_t length = at + __builtin_ctzll(ends) + 1 - start;
            numbers[count++] = length <= 8 ? varint_by_word(packed + start, length) : varint_by_bytes(packed + start, length);
            start += length;
        }
    }
    for (; at < size && count < room; at++) {
        if (packed[at] < 0x80) {
            numbers[count++] = varint_by_bytes(packed + start, at + 1 - start);
            start = at + 1;
        }
    }
    return count;
}

static inline size_t varint_size(uint64_t number) { return (640 - 9 * __builtin_clzll(number | 1)) >> 6; }

static inline size_t varints_size(const int64_t *numbers, size_t count) {
    size_t size = 0;
    for (size_t at = 0; at < count; at++) size += varint_size(numbers[at]);
    return size;
}

/* Writes `size` bytes, as varints_size counted them, and may overwrite VARINT_SLACK more. */
static inline void put_varints(const int64_t *numbers, size_t count, uint8_t *packed, size_t size) {
    const uint8_t *end = packed + size;
    for (size_t at = 0; at < count; at++) {
        uint64_t word = numbers[at];
        size_t length = varint_size(word);
        if (length > (size_t)(end - packed)) return;
        if (length > 8) {
            for (; word >= 0x80; word >>= 7) *packed++ = (uint8_t)word | 0x80;
            *packed++ = (uint8_t)word;
            continue;
        }
        word = (word & 0x000000000fffffffull) | (word & 0x00fffffff0000000ull) << 4;
        word = (word & 0x00003fff00003fffull) | (word & 0x0fffc0000fffc000ull) << 2;
        word = (word & 0x007f007f007f007full) | (word & 0x3f803f803f803f80ull) << 1;
        word = little_endian(word | CONTINUATION_BITS >> 8 >> (64 - 8 * length));
        memcpy(packed, &word, 8);
        packed += length;
    }
}

/* Whether protobuf would write these varints in the same way: none ends in a needless 0, or has bits past the 64th. */
static inline int are_minimal_varints(const uint8_t *packed, size_t size) {
    size_t continued = 0;
    int is_minimal = 1;
    for (size_t at = 0; at < size; at++) {
        is_minimal &= !((continued > 0) & (packed[at] == 0)) & !((continued == 9) & (packed[at] > 1));
        continued = (continued + 1) * (packed[at] >> 7);
    }
    return is_minimal;
}
