/* Interleaved rANS for prediction residuals.
 *
 * Symbols go in blocks of CZ_LANES, symbol i of a block to lane i. Each lane has its own 32-bit state and all lanes
 * share one stream of 16-bit words, so a whole block is coded with a few vector instructions and no branch.
 * A long stream has a second set of states, and blocks use the two in turn: the processor then overlaps their work.
 * The coder does no I/O, starts no threads and allocates nothing.
 *
 * A context is `table << CZ_PRECISION | shift`. The residual's low `shift` bits travel raw, and the rest is a token
 * coded with that table. Context 0 skips its symbol. The caller vouches for contexts and tables; the stream may hold
 * anything. Tables are small so that a band's stay in the first-level cache.
 */
#ifndef CZ_RANS_H
#define CZ_RANS_H

#include <stddef.h>
#include <stdint.h>

/* cffi reads from here to the closing mark. */
#define CZ_LANES 32
#define CZ_PRECISION 10  /* a table's frequencies sum to 1 << CZ_PRECISION */
#define CZ_TOKENS 128    /* tokens run from -CZ_TOKENS / 2 up; the lowest is the escape */
#define CZ_MAX_SHIFT 20
#define CZ_ESCAPED 2048  /* marks the table entries of the escape, above their frequency */
#define CZ_INTERVAL_PRECISION 15
#define CZ_BLOCK_BYTES 320 /* the most that coding one block can touch */

typedef struct {
    uint32_t state[2 * CZ_LANES]; /* the set that has its turn, then the other */
    int sets;
    uint8_t *first; /* of the buffer */
    uint8_t *next;  /* an encoder writes down towards `first`, a decoder reads up towards `last` */
    uint8_t *last;
    int failed; /* the buffer was too short; later calls stay within it, but their results mean nothing */
} cz_stream;

/* `count` is a multiple of CZ_LANES. An encoder takes the calls in the reverse of the decoder's order. */
typedef struct {
    const char *name;
    /* tokens[table][token + CZ_TOKENS / 2] is `start << 12 | escaped | frequency`. */
    void (*encode)(cz_stream *stream, const uint32_t *tokens, const uint16_t *contexts, const int32_t *residuals,
                   size_t count);
    /* slots[table][slot] is `token << 24 | (slot - start) << 12 | escaped | frequency`. */
    void (*decode)(cz_stream *stream, const uint32_t *slots, const uint16_t *contexts, int32_t *residuals,
                   size_t count);
    /* Symbols under the caller's own distributions. An interval is `start << 16 | frequency - 1`, out of
     * 1 << CZ_INTERVAL_PRECISION; the whole range skips a symbol. */
    void (*encode_intervals)(cz_stream *stream, const uint32_t *intervals, size_t count);
    /* One block. A lane's symbol is the one whose interval holds the low CZ_INTERVAL_PRECISION bits of its state. */
    void (*decode_intervals)(cz_stream *stream, const uint32_t *intervals);
} cz_variant;

/* The variants that this processor runs, fastest first; NULL past the last. All give the same bytes. */
const cz_variant *cz_variant_at(int rank);

/* `sets` is 1 or 2. Intervals do not pass the turn on. */
void cz_begin_encoding(cz_stream *stream, int sets, uint8_t *buffer, size_t size);
/* The stream's length, which ends where the buffer does; 0 if it did not fit. */
size_t cz_end_encoding(cz_stream *stream);

void cz_begin_decoding(cz_stream *stream, int sets, const uint8_t *data, size_t size);
/* 1 if the calls used up exactly the stream that an encoder made. */
int cz_end_decoding(const cz_stream *stream);
/* cffi stops here. */

#endif
