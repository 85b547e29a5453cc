"""Lattice floats become their integers; true floats waste no bits."""

import numpy as np
import pytest

from tests.prepare.support import bits_of, counts, oddities, radiance, round_trip, scatter

F = np.float32
GAINS, OFFSETS = np.random.default_rng(0).uniform([[[0.001]], [[-1]]], [[[0.002]], [[1]]], (2, 32, 1))
LATTICES = {  # a formula, and the most side bits a sample that it may take
    "integers as float32": (lambda k: k.astype(F), 0.005),
    "k / 10000": (lambda k: k.astype(F) / F(10000), 0.005),
    "k * 0.0001 in float32": (lambda k: k.astype(F) * F(0.0001), 0.005),
    "k / 592 in float64": (lambda k: k / 592, 0.005),
    "float32 held as float64": (lambda k: (k.astype(F) / F(10000)).astype(float), 0.005),
    "through zero": (lambda k: (k * 0.0001 - 0.15).astype(F), 0.02),
    "gain by band": (lambda k: k.astype(F) * GAINS.astype(F), 0.03),
    "gain and offset in float32": (lambda k: k.astype(F) * F(0.00123) + F(0.37), 0.03),
    "gain and offset in float64": (lambda k: k * 0.00123 + 0.37, 0.03),
    "gain and offset by band": (lambda k: (k * GAINS + OFFSETS).astype(F), 0.1),
    "gain and offset by band in float32": (lambda k: k.astype(F) * GAINS.astype(F) + OFFSETS.astype(F), 0.25),
}


def is_offset(codes, plain, where=True):
    return all(
        np.ptp((row - k)[keep]) == 0 for row, k, keep in zip(*np.broadcast_arrays(codes, plain, where), strict=True)
    )


@pytest.mark.parametrize("name", LATTICES)
def test_lattice_floats_become_their_integers(name):
    (formula, most), plain = LATTICES[name], counts(cells=16384)
    trip = round_trip(formula(plain))
    assert is_offset(trip.codes, plain)
    assert trip.side_bits < most


def test_a_lattice_is_found_in_a_tiny_tile():
    plain = counts(cells=96)
    assert is_offset(round_trip((plain / 10000).astype(F)).codes, plain)


def test_a_lattice_survives_fill_and_samples_off_it():
    plain = counts()
    samples, strays = scatter((plain / 10000).astype(F), 0.01, radiance(1)[0] / 10000)
    samples, filled = scatter(samples, 0.01, [np.nan, -9999], seed=2)
    trip = round_trip(samples)
    assert (trip.coded == ~filled).all()
    assert is_offset(trip.codes, plain, ~filled & ~strays)


def test_a_lattice_survives_random_last_places():
    plain = counts()
    samples = (plain / 10000).astype(F)
    samples.view(np.int32)[:] += np.random.default_rng(0).integers(-1, 2, plain.shape, np.int32)
    trip = round_trip(samples)
    assert is_offset(trip.codes, plain)
    assert trip.side_bits < 2.7


def groomed(samples, unused):
    bits_of(samples)[:, ::2] &= ~np.uint32((1 << unused) - 1)
    bits_of(samples)[:, 1::2] |= np.uint32((1 << unused) - 1)
    return samples


@pytest.mark.parametrize(
    ("make", "mantissa"),
    [
        (lambda x: x.astype(F), 23),
        (lambda x: x, 52),
        (lambda x: (x * 1e-30).astype(F), 23),
        (lambda x: (x - np.median(x, 1, keepdims=True)).astype(F), 23),
        (lambda x: x.astype(F).astype(float), 23),
        (lambda x: x.astype("f2"), 10),
        (lambda x: x.astype("f2").astype(F), 10),
        (lambda x: groomed(x.astype(F), 8), 16),
    ],
    ids=["float32", "float64", "tiny", "around zero", "widened", "float16", "widened float16", "groomed"],
)
def test_true_floats_waste_no_bits(make, mantissa):
    """Where the noise spans `n` cells, and `m` possible values, the raw bits should be log2(m / n)."""
    values = radiance()
    samples = make(values)
    trip = round_trip(samples)
    slopes = np.ptp(samples.astype(float), axis=1) / trip.tops
    last_places = np.floor(np.log2(np.abs(samples.astype(float)))) - mantissa
    assert trip.side_bits == pytest.approx(np.mean(np.log2(slopes)[:, None] - last_places), abs=0.15)
    noise = 5 * np.ptp(samples[-1].astype(float)) / np.ptp(values[-1])
    assert noise / 64 < np.median(slopes) < max(noise / 4, 1.01 * 2 ** last_places.max())


def test_a_wide_dynamic_range_keeps_its_small_values_apart():
    logs = radiance() / 50
    trip = round_trip(np.exp(logs - 30).astype(F))
    assert min(np.corrcoef(codes, row)[0, 1] for codes, row in zip(trip.codes, logs, strict=True)) > 0.999
    assert trip.side_bits < 12


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_what_is_not_finite_is_masked(dtype):
    samples = scatter(radiance().astype(dtype), 0.02, oddities(dtype))[0]
    assert not (round_trip(samples).coded & ~np.isfinite(samples)).any()


def test_zero_fill_among_signed_values_is_masked():
    samples, places = scatter((radiance() - 1500).astype(F), 0.01, 0.0)
    assert (round_trip(samples).coded == ~places).all()


def test_wild_values_leave_the_grid_alone():
    clean = radiance().astype(F)
    samples, places = scatter(clean, 0.005, np.random.default_rng(0).normal(0, 1e30, 50))
    samples[:, :600], places[:, :600] = -9999, True
    trip = round_trip(samples)
    assert (trip.coded == ~places).all()
    assert np.median(trip.tops) == pytest.approx(np.median(round_trip(clean).tops), rel=0.6)


def test_a_lattice_is_found_after_many_bands_of_true_floats():
    plain = counts(bands=300, cells=512)
    samples = (plain / 10000).astype(F)
    samples[:150] = radiance(150, 512)
    assert is_offset(round_trip(samples).codes[-60:], plain[-60:])


def test_lattice_and_grid_bands_may_alternate():
    plain = counts()
    samples = (plain / 10000).astype(F)
    samples[1::2] = radiance()[1::2]
    assert is_offset(round_trip(samples).codes[::2], plain[::2])
