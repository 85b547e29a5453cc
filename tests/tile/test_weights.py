"""Fitting weights, against numpy, and packing them."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubezip.errors import DamageError
from cubezip.fit.choose import DOUBLE, MAX_VARIABLES, Terms, choose, new_scratch
from cubezip.fit.gram import CHUNK, accumulate, new_chunk
from cubezip.weights.columns import GROUPS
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


def fit(inputs, target, price=0.0, forced=0, most=MAX_VARIABLES):
    """The weights, and the residual energy that `choose` reports."""
    both, count = np.column_stack([inputs, target]), inputs.shape[1]
    mantissas, exponents = np.ones((2, count), np.int32)
    terms = Terms(float(OBSERVED), float(OBSERVED), price, 0.0, DOUBLE, forced, most)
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


def any_numbers(bands, share, rng):
    """Numbers of every length and exponent that a stream can carry, in a share of the places."""
    numbers = Packer(GROUPS).blank(bands)
    present = rng.random(numbers.mantissas.shape) < share
    sizes = rng.integers(1, 1 << rng.integers(1, MAX_LENGTH + 1, present.shape))
    numbers.mantissas[:] = present * sizes * rng.choice([-1, 1], present.shape)
    numbers.exponents[:] = present * rng.integers(MIN_EXPONENT, MAX_EXPONENT + 1, present.shape)
    return numbers


@given(st.lists(st.tuples(st.integers(1, 40), st.sampled_from([0, 0.02, 0.5, 1])), min_size=1, max_size=4), seeds)
def test_numbers_come_back_segment_after_segment(segments, seed):
    writer, reader, rng = Packer(GROUPS), Packer(GROUPS), np.random.default_rng(seed)
    for bands, share in segments:
        numbers = any_numbers(bands, share, rng)
        expected = np.array(numbers)
        np.testing.assert_array_equal(reader.read(writer.write(numbers), bands), expected)
        np.testing.assert_array_equal(numbers, expected)


def test_the_widest_swings_fit_the_writers_buffer():
    numbers = Packer(GROUPS).blank(64)
    numbers.mantissas[:, 0::2], numbers.mantissas[:, 1::2] = 1 - 2**MAX_LENGTH, 1
    numbers.exponents[0::2], numbers.exponents[1::2] = MAX_EXPONENT, MIN_EXPONENT
    expected = np.array(numbers)
    np.testing.assert_array_equal(Packer(GROUPS).read(Packer(GROUPS).write(numbers), 64), expected)


def test_absent_numbers_cost_almost_nothing():
    packer = Packer(GROUPS)
    assert len(packer.write(packer.blank(1000))) < 250


@given(st.binary(max_size=200))
def test_any_bytes_give_numbers_in_range_or_damage(packed):
    with suppress(DamageError):
        mantissas, exponents = Packer(GROUPS).read(packed, 2)
        assert np.abs(mantissas).max() < 2**MAX_LENGTH
        assert MIN_EXPONENT <= exponents.min() <= exponents.max() <= MAX_EXPONENT


def test_bytes_left_over_are_damage():
    packed = Packer(GROUPS).write(any_numbers(4, 0.2, np.random.default_rng(0)))
    with pytest.raises(DamageError):
        Packer(GROUPS).read(packed + b"\0", 4)
