/* The AVX-512 intrinsics that the coder uses, as plain loops, so that any x86-64 processor can run that variant. */
#include <stdint.h>
#include <string.h>

typedef uint32_t __m512i __attribute__((vector_size(64)));
typedef uint16_t __m256i __attribute__((vector_size(32)));
typedef uint16_t __mmask16;

#define LANE_BY_LANE(type, statement) \
    type result = {0};                \
    for (int i = 0; i < 16; i++) statement; \
    return result

static inline __m256i _mm256_loadu_si256(const void *source) {
    __m256i result;
    memcpy(&result, source, sizeof result);
    return result;
}

static inline void _mm256_storeu_si256(void *target, __m256i a) { memcpy(target, &a, sizeof a); }
static inline __m512i _mm512_cvtepu16_epi32(__m256i a) { LANE_BY_LANE(__m512i, result[i] = a[i]); }
static inline __m256i _mm512_cvtepi32_epi16(__m512i a) { LANE_BY_LANE(__m256i, result[i] = (uint16_t)a[i]); }

static inline __m512i _mm512_min_epu32(__m512i a, __m512i b) {
    LANE_BY_LANE(__m512i, result[i] = a[i] < b[i] ? a[i] : b[i]);
}

static inline __mmask16 _mm512_test_epi32_mask(__m512i a, __m512i b) {
    LANE_BY_LANE(__mmask16, result |= ((a[i] & b[i]) != 0) << i);
}

static inline __mmask16 _mm512_cmplt_epu32_mask(__m512i a, __m512i b) {
    LANE_BY_LANE(__mmask16, result |= (a[i] < b[i]) << i);
}

static inline __mmask16 _mm512_cmpge_epu32_mask(__m512i a, __m512i b) {
    LANE_BY_LANE(__mmask16, result |= (a[i] >= b[i]) << i);
}

static inline __m512i _mm512_mask_srli_epi32(__m512i others, __mmask16 mask, __m512i a, unsigned count) {
    LANE_BY_LANE(__m512i, result[i] = !(mask >> i & 1) ? others[i] : count < 32 ? a[i] >> count : 0);
}

static inline __m512i _mm512_mask_or_epi32(__m512i others, __mmask16 mask, __m512i a, __m512i b) {
    LANE_BY_LANE(__m512i, result[i] = mask >> i & 1 ? a[i] | b[i] : others[i]);
}

static inline __m512i _mm512_mask_i32gather_epi32(__m512i others, __mmask16 mask, __m512i index, const void *base,
                                                  int scale) {
#define ELEMENT *(const uint32_t *)((const char *)base + (int64_t)(int32_t)index[i] * scale)
    LANE_BY_LANE(__m512i, result[i] = mask >> i & 1 ? ELEMENT : others[i]);
#undef ELEMENT
}

static inline __m512i _mm512_maskz_expand_epi32(__mmask16 mask, __m512i a) {
    int next = 0;
    LANE_BY_LANE(__m512i, result[i] = mask >> i & 1 ? a[next++] : 0);
}

static inline __m512i _mm512_maskz_compress_epi32(__mmask16 mask, __m512i a) {
    int next = 0;
    LANE_BY_LANE(__m512i, if (mask >> i & 1) result[next++] = a[i]);
}
