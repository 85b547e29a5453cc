/* What must hold of the coder for any input bytes. Both libFuzzer and seeded.c drive it.
 *
 * Every buffer is allocated at its exact size, so that AddressSanitizer sees a step outside it.
 */
#include "check.h"

#include <stdio.h>
#include <stdlib.h>

enum { TABLES = 16, TOTAL = 1 << CZ_PRECISION, RANGE = 1 << CZ_INTERVAL_PRECISION, MOST_BLOCKS = 16 };
enum { FIELD_BITS = 12, MOST_FOLDED = 16 - CZ_PRECISION };
enum { ROOMY = (MOST_BLOCKS + 2) * CZ_BLOCK_BYTES };

#define TEXT(line) #line
#define REQUIRE_AT(condition, line) ((condition) ? (void)0 : (puts("failed, line " TEXT(line) ": " #condition), abort()))
#define REQUIRE(condition) REQUIRE_AT(condition, __LINE__)
#define EACH_VARIANT(each) for (const cz_variant *const *each = variants; *each; each++)

const cz_variant *variants[5];
uint32_t digest;
static uint32_t tokens[TABLES * CZ_TOKENS], slots[TABLES * TOTAL];

typedef struct {
    size_t count, cut; /* a stream is coded in two calls, which meet at `cut` */
    int sets;
    uint16_t *contexts;
    int32_t *residuals;
    uint32_t *intervals; /* coded in place of the residuals, if not NULL */
} symbols;

typedef struct {
    const uint8_t *data;
    size_t size, at;
} input;

/* A number of so many bytes; the input repeats without end. */
static uint32_t take(input *from, int bytes) {
    uint32_t value = 0;
    while (bytes--) value = value << 8 | from->data[from->at++ % from->size];
    return value;
}

static void absorb(uint32_t value) { digest = (digest ^ value) * 16777619u + (digest >> 19); }

/* Table 0 skips. The others run from one certain token to a full alphabet, with frequencies down to 1. */
static void make_table(int table, uint32_t *seed) {
    uint32_t counts[CZ_TOKENS] = {0}, left = TOTAL, start = 0;
    int reach = table == TABLES - 1 ? CZ_TOKENS / 2 - 2 : table * table / 4;
    if (table) left -= counts[0] = table == 2 ? TOTAL / 2 : 1;
    for (int token = -reach; token <= reach; token++)
        left -= counts[CZ_TOKENS / 2 + token] = 1 + next_random(seed) % (TOTAL / 2 / (2 * reach + 1)) * (token & 1);
    counts[CZ_TOKENS / 2] += left;
    for (uint32_t index = 0; index < CZ_TOKENS; start += counts[index++]) {
        uint32_t escape = CZ_ESCAPED | counts[0], marked = index && counts[index] ? counts[index] : escape;
        tokens[table * CZ_TOKENS + index] = !table ? TOTAL : counts[index] ? start << FIELD_BITS | marked : escape;
        for (uint32_t k = 0; k < counts[index]; k++)
            slots[table * TOTAL + start + k] = (index - CZ_TOKENS / 2) << 24 | k << FIELD_BITS | marked;
    }
}

static void set_up(void) {
    uint32_t seed = 1;
    int count = 0;
    for (int table = 0; table < TABLES; table++) make_table(table, &seed);
    while ((variants[count] = cz_variant_at(count))) count++;
#ifdef EMULATED_AVX512
    if (variants[0] != &cz_avx512) variants[count] = &cz_avx512;
#endif
}

/* The first bytes bound the raw bits and the residuals' size, so that whole blocks take each path of the coder. */
static symbols take_symbols(input *from) {
    size_t blocks = take(from, 1) % (MOST_BLOCKS + 1), count = blocks * CZ_LANES;
    uint32_t style = take(from, 1), sizes = style & 2 ? 33 : 1;
    size_t cut = take(from, 1) % (blocks + 1) * CZ_LANES;
    symbols s = {count, cut, style & 16 ? 2 : 1, malloc(2 * count), malloc(4 * count), NULL};
    if (style % 16 >= 12) s.intervals = malloc(4 * count);
    for (size_t i = 0; i < count; i++) {
        int wide = take(from, 1) < (style & 32 ? 4u : 256u) && style & 1; /* in all lanes, or in one here and there */
        uint32_t table = take(from, 1) % TABLES, shift = take(from, 1) % (1 + (wide ? CZ_MAX_SHIFT : MOST_FOLDED));
        uint32_t size = take(from, 1), value = take(from, 4), bits = sizes > 1 ? size % sizes : shift + table / 3;
        s.contexts[i] = table ? (uint16_t)(table << CZ_PRECISION | shift) : 0;
        s.residuals[i] = table && bits ? (int32_t)value >> (32 - bits) : 0;
        uint32_t frequency = table ? 1 + ((value & (RANGE - 1)) >> size % 16) : RANGE;
        if (s.intervals) s.intervals[i] = (value >> 16) % (RANGE - frequency + 1) << 16 | (frequency - 1);
    }
    return s;
}

static size_t encode(const cz_variant *variant, symbols s, uint8_t *buffer, size_t size) {
    cz_stream stream;
    cz_begin_encoding(&stream, s.sets, buffer, size);
    if (s.intervals) {
        variant->encode_intervals(&stream, s.intervals + s.cut, s.count - s.cut);
        variant->encode_intervals(&stream, s.intervals, s.cut);
    } else {
        variant->encode(&stream, tokens, s.contexts + s.cut, s.residuals + s.cut, s.count - s.cut);
        variant->encode(&stream, tokens, s.contexts, s.residuals, s.cut);
    }
    return cz_end_encoding(&stream);
}

/* `found` takes the residuals, or how far into its interval each lane pointed. Returns whether the stream was exact. */
static int decode(const cz_variant *variant, symbols s, const uint8_t *data, size_t size, int32_t *found) {
    cz_stream stream;
    uint8_t *copy = memcpy(malloc(size), data, size);
    cz_begin_decoding(&stream, s.sets, copy, size);
    if (s.intervals) {
        for (size_t at = 0; at < s.count; at += CZ_LANES) {
            for (int lane = 0; lane < CZ_LANES; lane++)
                found[at + lane] = (int32_t)(stream.state[lane] % RANGE - (s.intervals[at + lane] >> 16));
            variant->decode_intervals(&stream, s.intervals + at);
        }
    } else {
        variant->decode(&stream, slots, s.contexts, found, s.count - s.cut);
        variant->decode(&stream, slots, s.contexts + s.count - s.cut, found + s.count - s.cut, s.cut);
    }
    REQUIRE(stream.next >= copy && stream.next <= copy + size);
    int exact = cz_end_decoding(&stream);
    free(copy);
    return exact;
}

/* Whatever the stream holds, the variants make the same of it. */
static int decode_everywhere(symbols s, const uint8_t *data, size_t size, int32_t *found) {
    int32_t *other = malloc(4 * s.count);
    int exact = decode(variants[0], s, data, size, found);
    EACH_VARIANT(each) {
        REQUIRE(decode(*each, s, data, size, other) == exact);
        REQUIRE(!memcmp(found, other, 4 * s.count));
    }
    for (size_t i = 0; i < s.count; i++) absorb((uint32_t)found[i]);
    free(other);
    return exact;
}

/* In a buffer of any size, an encoder gives the same stream or none; none only if there is under a block to spare. */
static void encode_everywhere(symbols s, const uint8_t *expected, size_t length, size_t size) {
    EACH_VARIANT(each) {
        uint8_t *buffer = malloc(size);
        size_t made = encode(*each, s, buffer, size);
        REQUIRE(made ? made == length : size < length + CZ_BLOCK_BYTES);
        REQUIRE(!memcmp(buffer + size - made, expected, made));
        free(buffer);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!variants[0]) set_up();
    if (!size) return 0;
    input from = {data, size, 0};
    symbols s = take_symbols(&from);
    int32_t *found = malloc(4 * s.count);
    uint8_t *buffer = malloc(ROOMY);
    size_t length = encode(&cz_portable, s, buffer, ROOMY);
    uint8_t *stream = buffer + ROOMY - length;
    REQUIRE(length);
    s.cut = take(&from, 1) % (s.count / CZ_LANES + 1) * CZ_LANES; /* where the calls meet has no say */
    for (size_t i = 0; i < length; i++) absorb(stream[i]);
    encode_everywhere(s, stream, length, length + CZ_BLOCK_BYTES);
    encode_everywhere(s, stream, length, take(&from, 2) % (length + CZ_BLOCK_BYTES));

    REQUIRE(decode_everywhere(s, stream, length, found));
    for (size_t i = 0; i < s.count; i++)
        REQUIRE(s.intervals ? (uint32_t)found[i] <= (s.intervals[i] & 0xffff) : found[i] == s.residuals[i]);

    REQUIRE(!decode_everywhere(s, stream, take(&from, 2) % length, found));
    size_t place = take(&from, 2) % length;
    stream[place] ^= (uint8_t)take(&from, 1);
    decode_everywhere(s, stream, length, found);
    decode_everywhere(s, data, size, found);

    free(s.contexts), free(s.residuals), free(s.intervals), free(found), free(buffer);
    return 0;
}
