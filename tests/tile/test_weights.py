"""Fitting weights, against numpy, and packing them."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubezip.errors import DamageError
from cubezip.fit.choose import DOUBLE, MAX_VARIABLES, Terms, choose, new_scratch
from cubezip.fit.gram import CHUNK, accumulate, new_chunk
from cubezip.predict.history import MAX_GROUPS, MAX_SINGLES, Depth
from cubezip.weights.columns import CURVE, MAX_TAPS, TAPS, WHOLE
from cubezip.weights.pack import MAX_EXPONENT, MAX_LENGTH, MIN_EXPONENT, Packer

OBSERVED = 4000
seeds = st.integers(0, 9999)


def problem(variables, seed):
    """Variables that are nearly alike, as neighbouring bands are, and a target that needs them all."""
    rng = np.random.default_rng(seed)
    inputs = rng.normal(0, 300, (OBSERVED, 1)) + rng.normal(0, 10, (OBSERVED, variables))
    return inputs, inputs @ (rng.uniform(0.2, 1, variables) * rng.choice([-1, 1], variables)) + rng.normal(
        size=OBSERVED
    )


def fit(inputs, target, price=0.0, forced=0, most=MAX_VARIABLES, toll=0.0):
    """The weights, and the residual energy that `choose` reports."""
    both, count = np.column_stack([inputs, target]), inputs.shape[1]
    mantissas, exponents = np.ones((2, count), np.int32)
    terms = Terms(float(OBSERVED), float(OBSERVED), price, 0.0, DOUBLE, forced, most, toll)
    energy = choose(np.tril(both.T @ both), count, terms, mantissas, exponents, new_scratch())
    return np.ldexp(mantissas, -exponents), energy


@given(st.integers(1, 47), seeds)
def test_rounded_weights_lose_under_two_bits_each_against_least_squares(variables, seed):
    inputs, target = problem(variables, seed)
    least = np.linalg.lstsq(inputs, target, rcond=None)[1][0]
    weights, energy = fit(inputs, target)
    assert energy == pytest.approx(least, rel=1e-4)
    lost = OBSERVED / 2 * np.log2(np.sum((target - inputs @ weights) ** 2) / least)
    assert lost < 2 * variables + 3


def test_only_variables_that_pay_are_taken():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(OBSERVED, 20))
    target = 3 * inputs[:, 4] - 2 * inputs[:, 11] + 0.5 * inputs[:, 17] + rng.normal(size=OBSERVED)
    assert np.flatnonzero(fit(inputs, target, price=20.0)[0]).tolist() == [4, 11, 17]
    assert np.flatnonzero(fit(inputs, target, most=2)[0]).tolist() == [4, 11]
    assert np.flatnonzero(fit(inputs[:, ::-1][:, 2:], target, forced=1, most=1)[0]).tolist() == [0]


def test_each_pair_of_variables_must_save_the_toll():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(OBSERVED, 4))
    target = inputs @ [8, 4, 0.5, 0.25] + rng.normal(size=OBSERVED)  # they save 1.1, 1.9, 0.15 and 0.04 bits a sample
    assert [np.count_nonzero(fit(inputs, target, toll=toll)[0]) for toll in (0.1, 0.2, 2.0)] == [4, 2, 0]


def test_copied_and_empty_variables_do_no_harm():
    inputs, target = problem(3, 0)
    inputs = np.column_stack([inputs, inputs, np.zeros(OBSERVED), inputs.sum(1)])
    weights, _ = fit(inputs, target, price=8.0)
    assert np.count_nonzero(weights) == 3
    assert np.std(target - inputs @ weights) < 1.05


@given(st.integers(1, MAX_VARIABLES), st.integers(0, CHUNK // 32), st.sampled_from(["f4", "f8"]))
def test_the_gram_matrix_gains_the_products(variables, blocks, dtype):
    chunk, gram = new_chunk(MAX_VARIABLES, dtype), np.ones((MAX_VARIABLES, MAX_VARIABLES))
    chunk[:] = np.random.default_rng(0).integers(-99, 99, chunk.shape)  # so that every sum is exact
    accumulate(chunk, variables, 32 * blocks, gram)
    used = chunk[:variables, : 32 * blocks].astype(float)
    np.testing.assert_array_equal(np.tril(gram[:variables, :variables]), np.tril(used @ used.T + 1))


def as_a_stream_has_them(numbers, taps=MAX_TAPS):
    """Without the exponents of zeros and whole numbers, the rest of a curve that has no span, and further taps."""
    numbers.mantissas[numbers.mantissas[:, CURVE] == 0, CURVE:TAPS] = numbers.mantissas[:, TAPS + taps :] = 0
    numbers.exponents[numbers.mantissas == 0] = numbers.exponents[:, WHOLE] = 0
    return numbers


def any_numbers(bands, share, rng, taps=MAX_TAPS):
    """Numbers of every length and exponent that a stream can carry, in a share of the places."""
    numbers = Packer(MAX_TAPS).blank(bands)
    present = rng.random(numbers.mantissas.shape) < share
    sizes = rng.integers(1, 1 << rng.integers(1, MAX_LENGTH + 1, present.shape))
    numbers.mantissas[:] = present * sizes * rng.choice([-1, 1], present.shape)
    numbers.exponents[:] = rng.integers(MIN_EXPONENT, MAX_EXPONENT + 1, present.shape)
    return as_a_stream_has_them(numbers, taps)


@pytest.mark.parametrize("taps", [Depth(1, 1).taps, Depth(MAX_SINGLES, MAX_GROUPS).taps])
@given(st.lists(st.tuples(st.integers(1, 40), st.sampled_from([0, 0.02, 0.5, 1])), min_size=1, max_size=4), seeds)
def test_numbers_come_back_segment_after_segment(taps, segments, seed):
    writer, reader, rng = Packer(taps), Packer(taps), np.random.default_rng(seed)
    for bands, share in segments:
        numbers = any_numbers(bands, share, rng, taps)
        expected = np.array(numbers)
        np.testing.assert_array_equal(reader.read(writer.write(numbers), bands), expected)
        np.testing.assert_array_equal(numbers, expected)


def test_the_widest_swings_fit_the_writers_buffer():
    numbers = Packer(MAX_TAPS).blank(64)
    numbers.mantissas[:, 0::2], numbers.mantissas[:, 1::2] = 1 - 2**MAX_LENGTH, 1
    numbers.exponents[0::2], numbers.exponents[1::2] = MAX_EXPONENT, MIN_EXPONENT
    expected = np.array(as_a_stream_has_them(numbers))
    np.testing.assert_array_equal(Packer(MAX_TAPS).read(Packer(MAX_TAPS).write(numbers), 64), expected)


def test_absent_numbers_cost_almost_nothing():
    packer = Packer(MAX_TAPS)
    assert len(packer.write(packer.blank(1000))) < 250


@given(st.binary(max_size=200))
def test_any_bytes_give_numbers_in_range_or_damage(packed):
    with suppress(DamageError):
        mantissas, exponents = Packer(MAX_TAPS).read(packed, 2)
        assert np.abs(mantissas).max() < 2**MAX_LENGTH
        assert MIN_EXPONENT <= exponents.min() <= exponents.max() <= MAX_EXPONENT


def test_bytes_left_over_are_damage():
    packed = Packer(MAX_TAPS).write(any_numbers(4, 0.2, np.random.default_rng(0)))
    with pytest.raises(DamageError):
        Packer(MAX_TAPS).read(packed + b"\0", 4)
