/* The two ends of a stream, and the choice of variant. */
#include "variant.h"

const cz_variant *cz_variant_at(int rank) {
    const cz_variant *usable[3];
    int count = 0;
#ifdef CZ_X86
    if (__builtin_cpu_supports("avx512f")) usable[count++] = &cz_avx512;
    if (__builtin_cpu_supports("avx2")) usable[count++] = &cz_avx2;
#endif
    usable[count++] = &cz_portable;
    return rank >= 0 && rank < count ? usable[rank] : NULL;
}

static int state_bytes(const cz_stream *stream) { return 4 * CZ_LANES * stream->sets; }

static void begin(cz_stream *stream, int sets, uint8_t *buffer, size_t size) {
    for (int lane = 0; lane < 2 * CZ_LANES; lane++) stream->state[lane] = CZ_STATE_FLOOR;
    stream->sets = sets;
    stream->first = stream->next = buffer;
    stream->last = buffer + size;
    stream->failed = size < (size_t)state_bytes(stream);
}

void cz_begin_encoding(cz_stream *stream, int sets, uint8_t *buffer, size_t size) {
    begin(stream, sets, buffer, size);
    stream->next = stream->last;
}

size_t cz_end_encoding(cz_stream *stream) {
    if (stream->failed || stream->next - stream->first < state_bytes(stream)) return 0;
    stream->next -= state_bytes(stream);
    for (int i = 0; i < state_bytes(stream); i++) stream->next[i] = (uint8_t)(stream->state[i / 4] >> 8 * (i % 4));
    return (size_t)(stream->last - stream->next);
}

void cz_begin_decoding(cz_stream *stream, int sets, const uint8_t *data, size_t size) {
    begin(stream, sets, (uint8_t *)data, size);
    if (stream->failed) return;
    memset(stream->state, 0, (size_t)state_bytes(stream));
    for (int i = 0; i < state_bytes(stream); i++) stream->state[i / 4] |= (uint32_t)data[i] << 8 * (i % 4);
    stream->next += state_bytes(stream);
}

int cz_end_decoding(const cz_stream *stream) {
    int exact = !stream->failed && stream->next == stream->last;
    for (int lane = 0; lane < 2 * CZ_LANES; lane++) exact &= stream->state[lane] == CZ_STATE_FLOOR;
    return exact;
}
