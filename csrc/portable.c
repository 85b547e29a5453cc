/* Any processor and byte order. The compiler turns the arithmetic into whatever vectors the target has. */
#define VARIANT cz_portable
#define NAME "portable"
#define WIDTH 4
#define TARGET
#include "vector.h"

#define EACH_LANE _Pragma("GCC unroll 4") for (int lane = 0; lane < WIDTH; lane++)

INLINE vec smaller(vec a, vec b) { return choose((vec)(a < b), a, b); }
INLINE int any(vec value, vec bits) { return value &= bits, (value[0] | value[1] | value[2] | value[3]) != 0; }
INLINE vec widen(const uint16_t *source) { return (vec){source[0], source[1], source[2], source[3]}; }

INLINE void gather(const uint32_t *table, const vec *index, vec *found) {
    EACH_PART {
        vec at = index[part];
        found[part] = (vec){table[at[0]], table[at[1]], table[at[2]], table[at[3]]};
    }
}

INLINE vec refill(vec state, const uint8_t **next) {
    vec low = equal(state >> 16, splat(0)), words = {0};
    EACH_LANE {
        words[lane] = (*next)[0] | (uint32_t)(*next)[1] << 8;
        *next += low[lane] & 2;
    }
    return choose(low, state << 16 | words, state);
}

INLINE vec emit(vec state, vec level, vec limit, uint8_t **next) {
    vec kept = less(level, limit);
    EACH_LANE {
        (*next)[-2] = (uint8_t)state[WIDTH - 1 - lane];
        (*next)[-1] = (uint8_t)(state[WIDTH - 1 - lane] >> 8);
        *next -= ~kept[WIDTH - 1 - lane] & 2;
    }
    return choose(kept, state, state >> 16);
}

#include "body.h"
