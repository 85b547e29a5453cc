/* AVX2 cannot expand or compress a vector, so a byte shuffle for each of the 256 lane masks stands in. */
#include "variant.h"
#ifdef CZ_X86
#include <immintrin.h>

#define VARIANT cz_avx2
#define NAME "avx2"
#define WIDTH 8
#define TARGET __attribute__((target("avx2,popcnt")))
#include "vector.h"

enum { ZERO_BYTE = 0x80 };
static uint8_t spread[1 << WIDTH][4 * WIDTH] __attribute__((aligned(32))); /* words to the marked lanes */
static uint8_t packed[1 << WIDTH][4 * WIDTH] __attribute__((aligned(32))); /* the others' to the upper end of a half */

__attribute__((constructor)) static void fill_shuffles(void) {
    memset(spread, ZERO_BYTE, sizeof spread);
    memset(packed, ZERO_BYTE, sizeof packed);
    for (int mask = 0; mask < 1 << WIDTH; mask++) {
        int unused = WIDTH - __builtin_popcount((unsigned)mask);
        for (int lane = 0, word = 0; lane < WIDTH; word += mask >> lane & 1, lane++)
            for (int byte = 0; byte < 2 && mask >> lane & 1; byte++) {
                spread[mask][4 * lane + byte] = (uint8_t)(2 * word + byte);
                packed[255 - mask][lane / 4 * 16 + 2 * (unused + word) + byte] = (uint8_t)(lane % 4 * 4 + byte);
            }
    }
}

INLINE vec smaller(vec a, vec b) { return (vec)_mm256_min_epu32((__m256i)a, (__m256i)b); }
INLINE int any(vec value, vec bits) { return !_mm256_testz_si256((__m256i)value, (__m256i)bits); }
INLINE vec widen(const uint16_t *source) { return (vec)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)source)); }

/* Single loads beat the gather instruction. The indices pass through memory, as extracting each would be slower. */
INLINE void gather(const uint32_t *table, const vec *index, vec *found) {
    volatile union { vec parts[PARTS]; uint32_t lanes[CZ_LANES]; } stored;
    EACH_PART stored.parts[part] = index[part];
#define LANE(lane) _mm256_set1_epi32((int)table[stored.lanes[WIDTH * part + (lane)]])
#define PAIR(lane) _mm256_blend_epi32(LANE(lane), LANE(lane + 1), 0xaa)
#define HALF(lane) _mm256_blend_epi32(PAIR(lane), PAIR(lane + 2), 0xcc)
    EACH_PART found[part] = (vec)_mm256_blend_epi32(HALF(0), HALF(4), 0xf0);
}

INLINE vec refill(vec state, const uint8_t **next) {
    __m256i low = _mm256_cmpeq_epi16((__m256i)state, _mm256_setzero_si256()); /* only each upper half's is looked at */
    unsigned mask = (unsigned)_mm256_movemask_ps((__m256)low);
    __m256i words = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)*next));
    *next += 2 * __builtin_popcount(mask);
    vec raised = (vec)_mm256_blendv_ps((__m256)state, (__m256)(state << 16), (__m256)low);
    return raised | (vec)_mm256_shuffle_epi8(words, (__m256i)load(spread[mask]));
}

INLINE vec emit(vec state, vec level, vec limit, uint8_t **next) {
    vec kept = less(level, limit);
    unsigned mask = (unsigned)_mm256_movemask_ps((__m256)kept);
    __m256i halves = _mm256_shuffle_epi8((__m256i)state, (__m256i)load(packed[mask]));
    _mm_storeu_si128((void *)(*next - 2 * WIDTH), _mm256_castsi256_si128(halves) | _mm256_extracti128_si256(halves, 1));
    *next += 2 * __builtin_popcount(mask) - 2 * WIDTH;
    return (vec)_mm256_blendv_ps((__m256)(state >> 16), (__m256)state, (__m256)kept);
}

#include "body.h"
#endif
