"""The compiled extension, with the real tables. tests/portability puts the same C under sanitizers."""

from itertools import pairwise

import numpy as np
import pytest
from cubezip.entropy._rans import ffi, lib
from hypothesis import given
from hypothesis import strategies as st

from cubezip.entropy import coder
from cubezip.entropy.tables import ESCAPE, LEVELS, SHAPES, TOTAL, tables

LANES, RANGE = lib.CZ_LANES, 1 << lib.CZ_INTERVAL_PRECISION
STATE_BYTES = 4 * LANES  # of one set
MOST_FOLDED = 16 - lib.CZ_PRECISION  # larger shifts take further steps
seeds, shapes, set_counts = st.integers(0, 9999), st.integers(0, len(SHAPES) - 1), st.integers(1, 2)
both_set_counts = pytest.mark.parametrize("sets", [1, 2])
every_variant = pytest.mark.parametrize("variant", coder.VARIANTS.values(), ids=list(coder.VARIANTS))


def pointer(array):
    return ffi.from_buffer(f"{array.dtype.name}_t[]", array)


def encoded(size, sets, call):
    """What `call` writes into a stream over `size` bytes; empty if that is too few. Bytes around them must survive."""
    stream, fenced = ffi.new("cz_stream *"), np.full(size + 1024, 0xA5, np.uint8)
    buffer = fenced[512:-512]
    lib.cz_begin_encoding(stream, sets, pointer(buffer), size)
    call(stream)
    length = lib.cz_end_encoding(stream)
    assert {*fenced[:512], *fenced[-512:]} == {0xA5}
    return buffer[size - length :].tobytes()


def calls(cuts, *arrays):
    """The arguments of each call, when calls meet at these blocks."""
    for first, end in pairwise([0, *sorted(min(LANES * cut, arrays[0].size) for cut in cuts), arrays[0].size]):
        yield *(pointer(array) + first for array in arrays), end - first


def encode(variant, contexts, residuals, sets, size=None, shape=2, cuts=()):
    def write(stream):
        for arguments in reversed(list(calls(cuts, contexts, residuals))):
            variant.encode(stream, pointer(tables().tokens[shape]), *arguments)

    return encoded(10 * contexts.size + 1024 if size is None else size, sets, write)


def reading(data, sets):
    stream = ffi.new("cz_stream *")
    lib.cz_begin_decoding(stream, sets, ffi.from_buffer("uint8_t[]", data), len(data))
    return stream


def decode(variant, contexts, data, sets, shape=2, cuts=()):
    """The residuals, or None unless the stream was used up exactly."""
    stream, residuals = reading(data, sets), np.empty(contexts.shape, np.int32)
    for arguments in calls(cuts, contexts, residuals):
        variant.decode(stream, pointer(tables().slots[shape]), *arguments)
    return residuals if lib.cz_end_decoding(stream) else None


def symbols(blocks, seed, most_bits=32, most_shift=coder.MAX_SHIFT):
    """Any valid contexts, a tenth of them skips, and residuals of every length up to `most_bits`."""
    rng, count = np.random.default_rng(seed), blocks * LANES
    contexts = rng.integers(1, LEVELS, count) << coder.TABLE_SHIFT | rng.integers(0, most_shift + 1, count)
    full = np.where(
        rng.random(count) < 0.2, rng.choice([-(2**31), 2**31 - 1], count), rng.integers(-(2**31), 2**31, count)
    )
    residuals = full >> 32 - rng.integers(1, most_bits + 1, count)
    return (contexts * (rng.random(count) > 0.1)).astype(np.uint16), residuals.astype(np.int32)


def check_round_trip(contexts, residuals, sets, shape=2):
    (data,) = {encode(variant, contexts, residuals, sets, shape=shape) for variant in coder.VARIANTS.values()}
    for variant in coder.VARIANTS.values():
        np.testing.assert_array_equal(decode(variant, contexts, data, sets, shape), residuals * (contexts != 0))
    return data


@both_set_counts
@pytest.mark.parametrize("most_shift", [0, MOST_FOLDED, MOST_FOLDED + 1, coder.MAX_SHIFT])
@given(st.integers(0, 200), seeds, st.sampled_from([1, 4, 12, 32]), shapes)
def test_any_residual_under_any_context(sets, most_shift, blocks, seed, most_bits, shape):
    check_round_trip(*symbols(blocks, seed, most_bits, most_shift), sets, shape)


@both_set_counts
@pytest.mark.parametrize("shift", range(coder.MAX_SHIFT + 1))
def test_both_ends_of_every_token_under_each_shift(shift, sets):
    lowest = np.arange(ESCAPE - LANES // 2, -ESCAPE + LANES // 2) << shift
    residuals = np.tile(np.concatenate([lowest, lowest - 1]), LEVELS - 1).astype(np.int32)
    contexts = np.arange(1, LEVELS).repeat(2 * len(lowest)) << coder.TABLE_SHIFT | shift
    check_round_trip(contexts.astype(np.uint16), residuals, sets)


@pytest.mark.parametrize("shift", range(1, coder.MAX_SHIFT + 1))
def test_a_shift_in_any_one_lane_of_a_block_costs_its_bits(shift):
    """Nothing escapes, so that only the context can send a block through the further steps."""
    alone, table = np.tile(np.eye(LANES, dtype=np.int32).ravel(), 16), LEVELS - 1 << coder.TABLE_SHIFT
    residuals = alone * np.random.default_rng(0).integers(0, 1 << shift, len(alone), np.int32)
    plain = check_round_trip((alone * table).astype(np.uint16), 0 * residuals, 1)
    shifted = check_round_trip((alone * (table | shift)).astype(np.uint16), residuals, 1)
    assert len(shifted) - len(plain) == pytest.approx(alone.sum() * shift / 8, abs=2 * LANES)  # a word a lane


@every_variant
@given(st.integers(0, 12), seeds, set_counts, *[st.lists(st.integers(0, 12), max_size=6)] * 2)
def test_calls_may_meet_at_any_block(variant, blocks, seed, sets, writing_cuts, reading_cuts):
    contexts, residuals = symbols(blocks, seed)
    data = encode(variant, contexts, residuals, sets)
    assert encode(variant, contexts, residuals, sets, cuts=writing_cuts) == data
    found = decode(variant, contexts, data, sets, cuts=reading_cuts)
    np.testing.assert_array_equal(found, residuals * (contexts != 0))


@every_variant
@given(st.integers(0, 9), seeds)
def test_two_sets_take_the_blocks_in_turn_from_the_first_on(variant, blocks, seed):
    contexts, residuals = (part.reshape(-1, LANES) for part in symbols(blocks, seed))
    contexts[2::3] = 0  # a block without a coded cell takes its turn too
    even, odd = (encode(variant, contexts[first::2].copy(), residuals[first::2].copy(), 1) for first in (0, 1))
    data = encode(variant, contexts, residuals, 2)
    assert data[: 2 * STATE_BYTES] == even[:STATE_BYTES] + odd[:STATE_BYTES]
    assert len(data) == len(even) + len(odd)


@every_variant
@both_set_counts
def test_skipped_symbols_cost_nothing(variant, sets):
    contexts, residuals = symbols(50, 0)
    assert len(encode(variant, np.zeros_like(contexts), residuals, sets)) == sets * STATE_BYTES


@every_variant
@both_set_counts
@pytest.mark.parametrize("shape", range(len(SHAPES)))
def test_the_stream_is_as_short_as_the_tables_allow(variant, sets, shape):
    rng = np.random.default_rng(0)
    table = rng.integers(1, LEVELS, 4096 * LANES)
    entries = tables().slots[shape, table, rng.integers(0, TOTAL, len(table))]
    tokens = entries.view(np.int32) >> 24
    contexts = np.where(tokens == ESCAPE, 0, table << coder.TABLE_SHIFT).astype(np.uint16)
    ideal = -np.log2(entries[tokens != ESCAPE] % lib.CZ_ESCAPED / TOTAL).sum() / 8
    assert ideal < len(encode(variant, contexts, tokens, sets, shape=shape)) < 1.003 * ideal + sets * STATE_BYTES


@every_variant
@both_set_counts
def test_a_short_buffer_gives_the_whole_stream_or_none(variant, sets):
    contexts, residuals = symbols(4, 0)
    data = encode(variant, contexts, residuals, sets)
    for size in range(len(data) + coder.SLACK):
        assert encode(variant, contexts, residuals, sets, size) in ((b"", data) if size >= len(data) else (b"",))
    assert encode(variant, contexts, residuals, sets, len(data) + coder.SLACK) == data


@every_variant
@both_set_counts
def test_a_cut_or_lengthened_stream_is_noticed(variant, sets):
    contexts, residuals = symbols(4, 0)
    data = encode(variant, contexts, residuals, sets)
    for wrong in (*(data[:length] for length in range(len(data))), data + b"\0", data + b"\0\0"):
        assert decode(variant, contexts, wrong, sets) is None
    assert decode(variant, contexts, data, 3 - sets) is None


@given(st.lists(st.just(-1) | shapes, min_size=6, max_size=6))
def test_each_row_is_coded_under_its_shape_or_left_out(chosen):
    chosen, (contexts, residuals) = np.array(chosen), (part.reshape(6, -1) for part in symbols(12, 0))
    data, found = coder.encode(contexts, residuals, chosen, np.empty(8192, np.uint8)), np.empty_like(residuals[0])
    stream = reading(data, 1)
    for row in np.flatnonzero(chosen >= 0):
        coder.variant().decode(stream, pointer(tables().slots[chosen[row]]), *next(calls((), contexts[row], found)))
        np.testing.assert_array_equal(found, residuals[row] * (contexts[row] != 0))
    assert lib.cz_end_decoding(stream)
    assert coder.encode(contexts, residuals, chosen, np.empty(STATE_BYTES - 1, np.uint8)) is None


@pytest.mark.parametrize(
    ("rows", "cells", "sets"), [(1, 2**18 - LANES, 1), (1, 2**18, 2), (2, 2**17, 2), (1, 2**17, 1)]
)
def test_only_coded_rows_count_towards_a_second_set(rows, cells, sets):
    contexts, chosen = np.zeros((3, cells), np.uint16), np.where(np.arange(3) < rows, 0, -1)
    assert (
        len(coder.encode(contexts, contexts.astype(np.int32), chosen, np.empty(1024, np.uint8))) == sets * STATE_BYTES
    )


@given(st.integers(1, 30), st.sampled_from([1, 2, 40, 4000, RANGE]), seeds)
def test_symbols_under_the_callers_own_distribution(blocks, alphabet, seed):
    rng = np.random.default_rng(seed)
    edges = np.concatenate([[0], np.sort(rng.permutation(RANGE - 1)[: alphabet - 1]) + 1, [RANGE]])
    intervals = (edges[:-1] << 16 | np.diff(edges) - 1).astype(np.uint32)
    message = rng.integers(0, alphabet, (blocks, LANES))
    sent = pointer(intervals[message]), message.size
    (data,) = {
        encoded(4096, 1, lambda to, variant=variant: variant.encode_intervals(to, *sent))
        for variant in coder.VARIANTS.values()
    }
    assert len(data) <= STATE_BYTES - np.log2(np.diff(edges)[message] / RANGE).sum() / 8 + message.size / 32
    for variant in coder.VARIANTS.values():
        stream = reading(data, 1)
        for block in message:
            found = np.searchsorted(edges, np.array(list(stream.state))[:LANES] % RANGE, "right") - 1
            np.testing.assert_array_equal(found, block)
            variant.decode_intervals(stream, pointer(intervals[found]))
        assert lib.cz_end_decoding(stream)
