import numpy as np
import pytest
from cubezip.entropy._rans import lib

from cubezip.entropy.tables import ESCAPE, FIELD_BITS, LEVELS, LOWEST_OCTAVE, SHAPES, TOTAL, frequencies, tables


def fields(entries):
    """What is above the two 12-bit fields, the upper field, the escape's mark, and the frequency."""
    upper, lower = np.divmod(entries % (1 << 2 * FIELD_BITS), 1 << FIELD_BITS)
    return entries.view(np.int32) >> 2 * FIELD_BITS, upper, *np.divmod(lower, lib.CZ_ESCAPED)


@pytest.mark.parametrize("shape", SHAPES)
def test_frequencies_fill_the_range_and_leave_an_escape(shape):
    counts = frequencies(*shape[:2])
    assert (counts >= 0).all()
    assert (counts.sum(1) == TOTAL).all()
    assert counts[:, 0].all()
    assert not counts[:, -1].any()  # the encoder sends every token outside the alphabet there


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("level", range(-4 * LOWEST_OCTAVE, LEVELS - 4))
def test_a_level_has_the_mean_size_that_it_stands_for(shape, level):
    counts, sizes = frequencies(*shape[:2]), np.abs(np.arange(ESCAPE, -ESCAPE))
    expected = 2.0 ** (level // 4 + LOWEST_OCTAVE) * (1 + (level % 4 + 0.5) / 4)
    assert counts[level, 1:] @ sizes[1:] / TOTAL == pytest.approx(expected, rel=0.06)


def test_each_slot_points_back_to_its_tokens_interval():
    tokens, slots = tables()
    token, offset, escaped, frequency = fields(slots)
    above, start, marked, wanted = fields(np.take_along_axis(tokens, token - ESCAPE, -1))
    assert not above.any()
    np.testing.assert_array_equal(frequency, wanted)
    np.testing.assert_array_equal(start + offset, np.broadcast_to(np.arange(TOTAL), slots.shape))
    np.testing.assert_array_equal(escaped, token == ESCAPE)
    np.testing.assert_array_equal(marked, token == ESCAPE)
    assert (offset < frequency).all()


def test_a_token_without_slots_takes_the_escapes_interval():
    for tokens, slots in zip(*(np.concatenate(table[:, 1:]) for table in tables()), strict=True):
        absent = np.setdiff1d(np.arange(ESCAPE, -ESCAPE), fields(slots)[0])
        assert (tokens[absent - ESCAPE] == tokens[0]).all()
