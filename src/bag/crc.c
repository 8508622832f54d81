/* zlib's CRC-32 is slower than zstd unpacks, so on x86-64 the bulk is first folded to 64 bytes. */
#include "bag/mcap_format.h"

#include <zlib.h>

#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 4, STRIDE = LANES * sizeof(__m128i) };

/*
 * Carry-less multiplication by x^544 and x^480 modulo the polynomial moves 16 bytes on by 64
 * without changing the remainder. What is left has the same CRC as all that was folded into it.
 */
static __attribute__((target("pclmul"))) uint32_t fold(span *bytes)
{
    const __m128i step = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
    const __m128i *next = (const void *)bytes->data;
    __m128i lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = _mm_loadu_si128(next++);
    lanes[0] = _mm_xor_si128(lanes[0], _mm_cvtsi32_si128(-1));
    for (size_t left = bytes->size / STRIDE - 1; left; left--) {
#pragma GCC unroll 4
        for (int i = 0; i < LANES; i++)
            lanes[i] = _mm_clmulepi64_si128(lanes[i], step, 0x00) ^
                       _mm_clmulepi64_si128(lanes[i], step, 0x11) ^ _mm_loadu_si128(next++);
    }
    *bytes = (span){(const char *)next, bytes->size % STRIDE};
    /* The initial ones are in the lanes already, and this start cancels zlib's own. */
    return (uint32_t)crc32_z(UINT32_MAX, (const Bytef *)lanes, sizeof lanes);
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
