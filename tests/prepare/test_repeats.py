"""Repeated spectra are found, and copied back, whether they are scattered or cover an area."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cubezip.prepare.repeats import MIN_REPEATS, Repeats, find


def found_in(cells, step):
    return find(lambda chosen: cells[chosen].copy(), len(cells), step, np.ones(cells.shape[1], np.uint8))


@given(
    seed=st.integers(0, 2**32),
    bands=st.integers(6, 23),
    step=st.integers(8, 12),
    fill=st.sampled_from([0, 0.02, 0.3, 0.95]),
    copies=st.sampled_from([0.1, 0.6]),
)
def test_each_repeat_points_to_the_latest_equal_cell(seed, bands, step, fill, copies):
    rng, size = np.random.default_rng(seed), 640
    cells = rng.integers(0, 2**16, (bands, size), np.uint16)
    cells = cells[:, np.where(rng.random(size) < copies, rng.integers(size, size=size), np.arange(size))]
    cells[:, np.arange(size) % 100 < 100 * fill] = 7
    latest, expected = {}, []
    for cell, spectrum in enumerate(map(bytes, cells.T)):
        expected.append(cell - latest.get(spectrum, cell))
        latest[spectrum] = cell
    assert np.count_nonzero(expected) >= MIN_REPEATS
    distances = found_in(cells, step)
    assert distances.tolist() == expected

    inside = np.ones(size, np.uint8)
    repeats = Repeats.from_bytes(Repeats(distances, inside).to_bytes(), inside)
    restored = np.ascontiguousarray(cells * repeats.live)
    repeats.restore(restored)
    assert (restored == cells).all()


def test_a_sample_in_an_area_of_fill_is_no_repeat():
    cells = np.zeros((40, 640), np.uint16)
    cells[39, 300] = 1  # in a band that is not probed
    assert np.flatnonzero(found_in(cells, 16) == 0).tolist() == [0, 300, 301]


def test_repeats_are_found_though_the_probed_bands_are_constant():
    cells = np.zeros((40, 640), np.uint16)
    cells[0] = np.arange(640) % 600
    assert found_in(cells, 16).tolist() == [0] * 600 + [600] * 40
