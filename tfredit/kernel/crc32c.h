/* CRC32C with the processor's instruction on x86-64 and ARM64, and with a table elsewhere. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__) && defined(__x86_64__)
#include <nmmintrin.h>
#define CRC_TARGET __attribute__((target("sse4.2")))
#define CRC_AVAILABLE() __builtin_cpu_supports("sse4.2")
#define CRC_WORD(crc, word) (uint32_t) _mm_crc32_u64(crc, word)
#define CRC_HALF _mm_crc32_u32
#define CRC_BYTE _mm_crc32_u8
#elif defined(__AARCH64EL__) && defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#define CRC_TARGET
#define CRC_AVAILABLE() 1
#elif defined(__AARCH64EL__) && defined(__linux__) && defined(__GNUC__) && !defined(__clang__)
#include <arm_acle.h>
#include <sys/auxv.h>
#define CRC_TARGET __attribute__((target("+crc")))
#define CRC_AVAILABLE() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#endif

#if defined(CRC_TARGET) && !defined(CRC_WORD)
#define CRC_WORD __crc32cd
#define CRC_HALF __crc32cw
#define CRC_BYTE __crc32cb
#endif

static uint32_t crc_table[256];

static uint32_t crc_by_table(const uint8_t *data, size_t size) {
    uint32_t crc = 0xffffffff;
    while (size--) crc = crc_table[(crc ^ *data++) & 0xff] ^ (crc >> 8);
    return ~crc;
}

#ifdef CRC_TARGET
/* The instruction takes three cycles, but one can start in every cycle. So three lanes of data run side by side, and
   are joined by moving a lane's CRC past the next lane, which is linear and so fits in a table. */
#define CRC_LANE 128
static uint32_t crc_past_a_lane[4][256];

static inline uint32_t crc_moved(uint32_t crc) {
    return crc_past_a_lane[0][crc & 0xff] ^ crc_past_a_lane[1][crc >> 8 & 0xff] ^ crc_past_a_lane[2][crc >> 16 & 0xff] ^
           crc_past_a_lane[3][crc >> 24];
}

static inline uint64_t crc_word_at(const uint8_t *data) {
    uint64_t word;
    memcpy(&word, data, 8);
    return word;
}

CRC_TARGET static void crc_tabulate_lanes(void) {
    for (uint32_t entry = 0; entry < 4 * 256; entry++) {
        uint32_t crc = entry % 256 << entry / 256 * 8;
        for (int at = 0; at < CRC_LANE; at += 8) crc = CRC_WORD(crc, 0);
        crc_past_a_lane[entry / 256][entry % 256] = crc;
    }
}

CRC_TARGET static uint32_t crc_by_instruction(const uint8_t *data, size_t size) {
    uint32_t crc = 0xffffffff;
    for (; size >= 3 * CRC_LANE; data += 3 * CRC_LANE, size -= 3 * CRC_LANE) {
        uint32_t first = 0, second = 0, third = 0;
        for (int at = 0; at < CRC_LANE; at += 8) {
            first = CRC_WORD(first, crc_word_at(data + at));
            second = CRC_WORD(second, crc_word_at(data + CRC_LANE + at));
            third = CRC_WORD(third, crc_word_at(data + 2 * CRC_LANE + at));
        }
        crc = crc_moved(crc_moved(crc_moved(crc) ^ first) ^ second) ^ third;
    }
    for (; size >= 8; data += 8, size -= 8) crc = CRC_WORD(crc, crc_word_at(data));
    if (size >= 4) {
        uint32_t half;
        memcpy(&half, data, 4);
        crc = CRC_HALF(crc, half);
        data += 4, size -= 4;
    }
    while (size--) crc = CRC_BYTE(crc, *data++);
    return ~crc;
}
#endif

static uint32_t (*crc32c)(const uint8_t *, size_t) = crc_by_table;

/* Call once, before crc32c. Returns whether the instruction is in use. */
static int crc32c_start(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
        crc_table[byte] = crc;
    }
#ifdef CRC_TARGET
    if (CRC_AVAILABLE()) {
        crc_tabulate_lanes();
        crc32c = crc_by_instruction;
    }
#endif
    return crc32c != crc_by_table;
}
