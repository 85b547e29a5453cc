/* The coder, written once for every instruction set.
 *
 * A block takes one step in which each lane codes its token and its folded raw bits: 16 bits at most, so one word
 * refills it. Wider raw parts and escapes take further steps, which change nothing in a lane that has no bits for them.
 * They are run only in blocks where some lane has.
 */
enum {
    MOST_FOLDED = 16 - CZ_PRECISION,
    SLOT_MASK = (1 << CZ_PRECISION) - 1,
    FREQUENCY_MASK = CZ_ESCAPED - 1,
    FIELD_BITS = 12, /* of a table's entry */
    ESCAPE = -CZ_TOKENS / 2,
    SIZE_BITS = 3, /* an escaped value's length, in nibbles less one */
    AHEAD = 1024,
};

/* `wide` is a constant wherever it is passed, so that blocks without wide raw parts get code of their own. */
INLINE vec shift_of(vec context) { return context & SLOT_MASK; }
INLINE vec folded_of(vec context, int wide) {
    return wide ? smaller(shift_of(context), splat(MOST_FOLDED)) : shift_of(context);
}
INLINE vec wide_of(vec context) { return shift_of(context) - folded_of(context, 1); }

/* Looks at two contexts a lane. The sum carries into bit 3 from a shift over MOST_FOLDED. */
INLINE int has_wide(const uint16_t *contexts) {
    vec seen = {0};
    for (int pair = 0; pair < PARTS / 2; pair++)
        seen |= load(contexts + 2 * WIDTH * pair) + 0x10001 * (7 - MOST_FOLDED);
    return any(seen, splat(0x10001 * (SLOT_MASK - 7)));
}

/* Make room in the states that would pass 2^32, which are those that reach `limit << count`. */
INLINE vec spill(vec state, vec limit, vec count, uint8_t **next) {
    return emit(state, state >> count, limit, next);
}

/* The quotient is under 2^22, so single precision finds it or the number after it. Each slow step is taken in all parts
 * before the next, so that the processor overlaps them. */
INLINE void push_intervals(vec *state, const vec *start, const vec *frequency, int precision) {
    float_vec ratio[PARTS];
    vec quotient[PARTS], remainder[PARTS];
    EACH_PART_BACKWARDS ratio[part] = __builtin_convertvector(state[part], float_vec) / to_float(frequency[part]);
    EACH_PART_BACKWARDS quotient[part] = (vec) __builtin_convertvector(ratio[part] + 0.5f, signed_vec);
    EACH_PART_BACKWARDS remainder[part] = state[part] - quotient[part] * frequency[part];
    EACH_PART_BACKWARDS {
        vec too_far = (vec)((signed_vec)remainder[part] >> 31) & (frequency[part] - (1 << precision));
        state[part] = (quotient[part] << precision) + start[part] + remainder[part] + too_far;
    }
}

/* Up to 16 raw bits a lane. */
INLINE void push_bits(vec *state, const vec *value, const vec *count, uint8_t **next) {
    EACH_PART_BACKWARDS {
        vec roomy = spill(state[part], splat(1 << 16) >> count[part], splat(16), next);
        state[part] = roomy << count[part] | low_bits(value[part], count[part]);
    }
}

INLINE void pop_bits(vec *state, vec *value, const vec *count, const uint8_t **next) {
    EACH_PART {
        value[part] = low_bits(state[part], count[part]);
        state[part] = refill(state[part] >> count[part], next);
    }
}

/* The steps after the first: an escape's length, then the raw bits above the folded ones or the escaped value. */
INLINE void push_rest(vec *state, const uint16_t *contexts, const int32_t *residuals, const vec *entry, int escapes,
                      uint8_t **next) {
    vec size[PARTS], size_count[PARTS], low[PARTS], low_count[PARTS], high[PARTS], high_count[PARTS];
    EACH_PART {
        vec context = widen(contexts + part * WIDTH);
        low[part] = shift_signed(load(residuals + part * WIDTH), folded_of(context, 1));
        low_count[part] = wide_of(context);
    }
    if (escapes) {
        EACH_PART {
            vec escaped = less(splat(0), entry[part] & CZ_ESCAPED), zigzag = low[part] << 1 ^ less(low[part], splat(0));
            size[part] = splat(0);
            for (int bits = 4; bits < 32; bits += 4) size[part] -= less(splat(0), zigzag >> bits);
            vec count = choose(escaped, 4 * size[part] + 4, low_count[part]);
            size_count[part] = escaped & SIZE_BITS;
            low[part] = choose(escaped, zigzag, low[part]);
            low_count[part] = smaller(count, splat(16));
            high[part] = zigzag >> 16;
            high_count[part] = count - low_count[part];
        }
        push_bits(state, high, high_count, next);
    }
    push_bits(state, low, low_count, next);
    if (escapes) push_bits(state, size, size_count, next);
}

/* `residuals` holds the tokens above their folded bits. */
INLINE void pop_rest(vec *state, const uint16_t *contexts, int32_t *residuals, int escapes, const uint8_t **next) {
    vec escaped[PARTS], size[PARTS], count[PARTS], low[PARTS], low_count[PARTS], high[PARTS];
    EACH_PART low_count[part] = wide_of(widen(contexts + part * WIDTH));
    if (escapes) {
        EACH_PART {
            vec folded = folded_of(widen(contexts + part * WIDTH), 1);
            escaped[part] = equal(shift_signed(load(residuals + part * WIDTH), folded), splat(ESCAPE));
            count[part] = escaped[part] & SIZE_BITS;
        }
        pop_bits(state, size, count, next);
        EACH_PART {
            vec all = choose(escaped[part], 4 * size[part] + 4, low_count[part]);
            low_count[part] = smaller(all, splat(16));
            count[part] = all - low_count[part];
        }
    }
    pop_bits(state, low, low_count, next);
    if (escapes) pop_bits(state, high, count, next);
    EACH_PART {
        vec folded = folded_of(widen(contexts + part * WIDTH), 1);
        vec token = shift_signed(load(residuals + part * WIDTH), folded), rest = token << low_count[part] | low[part];
        if (escapes) {
            vec zigzag = high[part] << 16 | low[part];
            rest = choose(escaped[part], zigzag >> 1 ^ -(zigzag & 1), rest);
        }
        store(residuals + part * WIDTH, rest << folded | low_bits(load(residuals + part * WIDTH), folded));
    }
}

/* Both sets of states, while a call works on them. */
typedef struct {
    vec own[PARTS], other[PARTS];
} states;

INLINE states take_states(const cz_stream *stream) {
    states taken;
    EACH_PART taken.own[part] = load(stream->state + part * WIDTH);
    EACH_PART taken.other[part] = load(stream->state + CZ_LANES + part * WIDTH);
    return taken;
}

INLINE void leave_states(cz_stream *stream, const states *left) {
    EACH_PART store(stream->state + part * WIDTH, left->own[part]);
    EACH_PART store(stream->state + CZ_LANES + part * WIDTH, left->other[part]);
}

INLINE void pass_turn(states *both, int sets) {
    if (__builtin_expect(sets == 1, 0)) return;
    EACH_PART {
        vec waiting = both->other[part];
        both->other[part] = both->own[part], both->own[part] = waiting;
    }
}

INLINE int writable(cz_stream *stream, const uint8_t *next) {
    if (__builtin_expect(next - stream->first >= CZ_BLOCK_BYTES, 1)) return 1;
    stream->failed = 1;
    return 0;
}

/* Ask for the block that an encoder, which walks downwards, comes to AHEAD symbols later. It need not exist. */
INLINE void fetch(const void *block, size_t item) {
    for (size_t line = 0; line < CZ_LANES * item; line += 64)
        __builtin_prefetch((const void *)((uintptr_t)block - AHEAD * item + line));
}

INLINE void look_up(const uint32_t *tokens, const uint16_t *contexts, const int32_t *residuals, vec *entry) {
    vec index[PARTS];
    EACH_PART {
        vec context = widen(contexts + part * WIDTH);
        vec token = shift_signed(load(residuals + part * WIDTH), shift_of(context));
        /* Every token outside the alphabet lands on its last entry, which is always an escape. */
        index[part] = (context >> CZ_PRECISION) * CZ_TOKENS + smaller(token + CZ_TOKENS / 2, splat(CZ_TOKENS - 1));
    }
    gather(tokens, index, entry);
}

INLINE void push_block(vec *state, const vec *entry, const uint16_t *contexts, const int32_t *residuals, int wide,
                       uint8_t **next) {
    vec seen = {0};
    EACH_PART seen |= entry[part];
    int escapes = any(seen, splat(CZ_ESCAPED));
    if (__builtin_expect(wide || escapes, 0)) push_rest(state, contexts, residuals, entry, escapes, next);
    vec start[PARTS], frequency[PARTS];
    EACH_PART_BACKWARDS {
        vec folded = folded_of(widen(contexts + part * WIDTH), wide), residual = load(residuals + part * WIDTH);
        start[part] = entry[part] >> FIELD_BITS, frequency[part] = entry[part] & FREQUENCY_MASK;
        vec roomy = spill(state[part], frequency[part], 32 - CZ_PRECISION - folded, next);
        state[part] = ((roomy - shift_signed(residual, folded)) << folded) + residual;
    }
    push_intervals(state, start, frequency, CZ_PRECISION);
}

static TARGET void encode(cz_stream *stream, const uint32_t *tokens, const uint16_t *contexts,
                          const int32_t *residuals, size_t count) {
    states both = take_states(stream);
    uint8_t *next = stream->next;
    for (int sets = stream->sets; count && writable(stream, next);) {
        vec entry[PARTS];
        count -= CZ_LANES;
        pass_turn(&both, sets);
        fetch(contexts + count, sizeof *contexts), fetch(residuals + count, sizeof *residuals);
        look_up(tokens, contexts + count, residuals + count, entry);
        if (__builtin_expect(has_wide(contexts + count), 0))
            push_block(both.own, entry, contexts + count, residuals + count, 1, &next);
        else
            push_block(both.own, entry, contexts + count, residuals + count, 0, &next);
    }
    leave_states(stream, &both);
    stream->next = next;
}

/* Where to read the next block: near the end of the stream, a padded copy of what is left. */
INLINE const uint8_t *readable(const uint8_t *next, const uint8_t *last, uint8_t *spare) {
    if (__builtin_expect(last - next >= CZ_BLOCK_BYTES, 1)) return next;
    memset(spare, 0, CZ_BLOCK_BYTES);
    memcpy(spare, next, (size_t)(last - next));
    return spare;
}

INLINE const uint8_t *advance(cz_stream *stream, const uint8_t *next, ptrdiff_t used) {
    if (__builtin_expect(used <= stream->last - next, 1)) return next + used;
    stream->failed = 1;
    return stream->last;
}

INLINE void pop_block(vec *state, const uint32_t *slots, const uint16_t *contexts, int32_t *residuals, int wide,
                      const uint8_t **next) {
    vec index[PARTS], entry[PARTS], seen = {0};
    EACH_PART index[part] = (widen(contexts + part * WIDTH) & ~SLOT_MASK) | (state[part] & SLOT_MASK);
    gather(slots, index, entry);
    EACH_PART {
        vec folded = folded_of(widen(contexts + part * WIDTH), wide), token = (vec)((signed_vec)entry[part] >> 24);
        vec popped = (state[part] >> CZ_PRECISION) * (entry[part] & FREQUENCY_MASK);
        popped += entry[part] >> FIELD_BITS & SLOT_MASK;
        vec rest = popped >> folded;
        state[part] = refill(rest, next);
        store(residuals + part * WIDTH, ((token - rest) << folded) + popped);
        seen |= entry[part];
    }
    int escapes = any(seen, splat(CZ_ESCAPED));
    if (__builtin_expect(wide || escapes, 0)) pop_rest(state, contexts, residuals, escapes, next);
}

static TARGET void decode(cz_stream *stream, const uint32_t *slots, const uint16_t *contexts, int32_t *residuals,
                          size_t count) {
    states both = take_states(stream);
    int sets = stream->sets;
    uint8_t spare[CZ_BLOCK_BYTES];
    const uint8_t *position = stream->next;
    for (size_t at = 0; at < count; at += CZ_LANES) {
        const uint8_t *start = readable(position, stream->last, spare), *next = start;
        if (__builtin_expect(has_wide(contexts + at), 0))
            pop_block(both.own, slots, contexts + at, residuals + at, 1, &next);
        else
            pop_block(both.own, slots, contexts + at, residuals + at, 0, &next);
        position = __builtin_expect(start == position, 1) ? next : advance(stream, position, next - start);
        pass_turn(&both, sets);
    }
    leave_states(stream, &both);
    stream->next = (uint8_t *)position;
}

static TARGET void encode_intervals(cz_stream *stream, const uint32_t *intervals, size_t count) {
    vec state[PARTS], start[PARTS], frequency[PARTS];
    EACH_PART state[part] = load(stream->state + part * WIDTH);
    while (count && writable(stream, stream->next)) {
        count -= CZ_LANES;
        EACH_PART_BACKWARDS {
            vec interval = load(intervals + count + part * WIDTH);
            start[part] = interval >> 16, frequency[part] = (interval & 0xffff) + 1;
            state[part] = spill(state[part], frequency[part], splat(32 - CZ_INTERVAL_PRECISION), &stream->next);
        }
        push_intervals(state, start, frequency, CZ_INTERVAL_PRECISION);
    }
    EACH_PART store(stream->state + part * WIDTH, state[part]);
}

static TARGET void decode_intervals(cz_stream *stream, const uint32_t *intervals) {
    uint8_t spare[CZ_BLOCK_BYTES];
    const uint8_t *start = readable(stream->next, stream->last, spare), *next = start;
    EACH_PART {
        vec interval = load(intervals + part * WIDTH), state = load(stream->state + part * WIDTH);
        vec offset = low_bits(state, splat(CZ_INTERVAL_PRECISION)) - (interval >> 16);
        state = (state >> CZ_INTERVAL_PRECISION) * ((interval & 0xffff) + 1) + offset;
        store(stream->state + part * WIDTH, refill(state, &next));
    }
    stream->next = (uint8_t *)advance(stream, stream->next, next - start);
}

const cz_variant VARIANT = {NAME, encode, decode, encode_intervals, decode_intervals};
