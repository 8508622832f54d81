/* zlib's CRC-32 is slower than zstd unpacks, so on x86-64 the bulk is first folded to 128 bytes. */
#include "bag/mcap_format.h"

#include <zlib.h>

#ifdef __x86_64__
#include <immintrin.h>

enum { STRIDE = 128 };

/*
 * Carry-less multiplication by x^1056 and x^992 modulo the polynomial moves 16 bytes on by STRIDE
 * without changing the remainder. What is left has the same CRC as all that was folded into it.
 */
#define FOLD_STEP _mm_set_epi64x(0x14a7fe880, 0x1e88ef372)

static __attribute__((target("pclmul"))) void fold_narrow(void *sum, const char *at, size_t strides)
{
    __m128i lanes[STRIDE / sizeof(__m128i)];
    memcpy(lanes, sum, STRIDE);
    for (const __m128i *next = (const void *)at; strides; strides--) {
#pragma GCC unroll 8
        for (size_t i = 0; i < COUNT(lanes); i++)
            lanes[i] = _mm_clmulepi64_si128(lanes[i], FOLD_STEP, 0x00) ^
                       _mm_clmulepi64_si128(lanes[i], FOLD_STEP, 0x11) ^ _mm_loadu_si128(next++);
    }
    memcpy(sum, lanes, STRIDE);
}

static __attribute__((target("avx2,vpclmulqdq"))) void fold_wide(void *sum, const char *at,
                                                                 size_t strides)
{
    __m256i lanes[STRIDE / sizeof(__m256i)], step = _mm256_broadcastsi128_si256(FOLD_STEP);
    memcpy(lanes, sum, STRIDE);
    for (const __m256i *next = (const void *)at; strides; strides--) {
#pragma GCC unroll 4
        for (size_t i = 0; i < COUNT(lanes); i++)
            lanes[i] = _mm256_clmulepi64_epi128(lanes[i], step, 0x00) ^
                       _mm256_clmulepi64_epi128(lanes[i], step, 0x11) ^ _mm256_loadu_si256(next++);
    }
    memcpy(sum, lanes, STRIDE);
}

static uint32_t fold(span *bytes)
{
    /* Below this, wide registers gain nothing, and so both ways are run on any machine. */
    enum { WIDE_LEAST = 4096 };
    uint32_t sum[STRIDE / sizeof(uint32_t)];
    memcpy(sum, bytes->data, STRIDE);
    sum[0] ^= UINT32_MAX;
    bool wide = bytes->size >= WIDE_LEAST && __builtin_cpu_supports("vpclmulqdq");
    (wide ? fold_wide : fold_narrow)(sum, bytes->data + STRIDE, bytes->size / STRIDE - 1);
    *bytes = (span){bytes->data + bytes->size - bytes->size % STRIDE, bytes->size % STRIDE};
    /* The initial ones are in the sum already, and this start cancels zlib's own. */
    return (uint32_t)crc32_z(UINT32_MAX, (const Bytef *)sum, STRIDE);
}
#endif

uint32_t mcap_crc(span bytes)
{
    uint32_t crc = 0;
#ifdef __x86_64__
    if (bytes.size >= STRIDE && __builtin_cpu_supports("pclmul"))
        crc = fold(&bytes);
#endif
    return (uint32_t)crc32_z(crc, (const Bytef *)bytes.data, bytes.size);
}
