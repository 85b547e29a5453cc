/* Vectors of WIDTH lanes, in the compiler's own vector arithmetic. A variant defines WIDTH and TARGET, includes this,
 * defines the operations declared at the end, and includes body.h. */
#include "variant.h"

#define INLINE static inline __attribute__((always_inline)) TARGET

enum { PARTS = CZ_LANES / WIDTH }; /* vectors in a block */
#define EACH_PART _Pragma("GCC unroll 8") for (int part = 0; part < PARTS; part++)
#define EACH_PART_BACKWARDS _Pragma("GCC unroll 8") for (int part = PARTS - 1; part >= 0; part--)

typedef uint32_t vec __attribute__((vector_size(4 * WIDTH)));
typedef int32_t signed_vec __attribute__((vector_size(4 * WIDTH)));
typedef float float_vec __attribute__((vector_size(4 * WIDTH)));

INLINE vec splat(uint32_t value) { return (vec){0} + value; }

INLINE vec load(const void *source) {
    vec value;
    memcpy(&value, source, sizeof value);
    return value;
}

INLINE void store(void *target, vec value) { memcpy(target, &value, sizeof value); }

/* A comparison gives all ones in the lanes where it holds. */
INLINE vec less(vec a, vec b) { return (vec)((signed_vec)a < (signed_vec)b); }
INLINE vec equal(vec a, vec b) { return (vec)(a == b); }
INLINE vec choose(vec mask, vec yes, vec no) { return (mask & yes) | (~mask & no); }
INLINE vec shift_signed(vec value, vec count) { return (vec)((signed_vec)value >> (signed_vec)count); }
INLINE float_vec to_float(vec value) { return __builtin_convertvector((signed_vec)value, float_vec); }
INLINE vec low_bits(vec value, vec count) { return value & ~(splat(~0u) << count); }

INLINE vec smaller(vec a, vec b); /* unsigned */
INLINE int any(vec value, vec bits);
INLINE vec widen(const uint16_t *source);
/* A whole block's lookups. */
INLINE void gather(const uint32_t *table, const vec *index, vec *found);
/* Give each state under the floor the next word, in lane order. May read 2 * WIDTH bytes. */
INLINE vec refill(vec state, const uint8_t **next);
/* Shift the low word out of each lane whose `level` has reached `limit`, to below *next in lane order. Both are under
 * 2^31. May overwrite 2 * WIDTH bytes. */
INLINE vec emit(vec state, vec level, vec limit, uint8_t **next);
