/* AVX-512 Foundation only, so that it runs on every processor that has any of AVX-512. */
#include "variant.h"
#ifdef CZ_X86
#include <immintrin.h>

#define VARIANT cz_avx512
#define NAME "avx512"
#define WIDTH 16
#ifndef TARGET /* the tests define it, to emulate these instructions */
#define TARGET __attribute__((target("avx512f,popcnt")))
#endif
#include "vector.h"

INLINE vec smaller(vec a, vec b) { return (vec)_mm512_min_epu32((__m512i)a, (__m512i)b); }
INLINE int any(vec value, vec bits) { return _mm512_test_epi32_mask((__m512i)value, (__m512i)bits) != 0; }

INLINE vec widen(const uint16_t *source) {
    return (vec)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)source));
}

/* Every lane passes the mask. With a constant one, GCC has each gather wait for the register that the last filled. */
INLINE void gather(const uint32_t *table, const vec *index, vec *found) {
    EACH_PART {
        __mmask16 all = _mm512_cmplt_epu32_mask((__m512i)index[part], (__m512i)splat(1u << 30));
        found[part] = (vec)_mm512_mask_i32gather_epi32((__m512i)splat(0), all, (__m512i)index[part], table, 4);
    }
}

INLINE vec refill(vec state, const uint8_t **next) {
    __mmask16 low = _mm512_cmplt_epu32_mask((__m512i)state, (__m512i)splat(CZ_STATE_FLOOR));
    __m512i words = _mm512_maskz_expand_epi32(low, _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)*next)));
    *next += 2 * __builtin_popcount(low);
    return (vec)_mm512_mask_or_epi32((__m512i)state, low, (__m512i)(state << 16), words);
}

/* Compressing packs towards lane 0, so the words are expanded again into the upper lanes. */
INLINE vec emit(vec state, vec level, vec limit, uint8_t **next) {
    __mmask16 mask = _mm512_cmpge_epu32_mask((__m512i)level, (__m512i)limit);
    int count = __builtin_popcount(mask);
    __m512i words = _mm512_maskz_compress_epi32(mask, (__m512i)state);
    words = _mm512_maskz_expand_epi32((__mmask16)(0xffff0000u >> count), words);
    _mm256_storeu_si256((void *)(*next - 2 * WIDTH), _mm512_cvtepi32_epi16(words));
    *next -= 2 * count;
    return (vec)_mm512_mask_srli_epi32((__m512i)state, mask, (__m512i)state, 16);
}

#include "body.h"
#endif
