"""The stages of level `max`, each against plain numpy."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubezip.entropy import coder, intervals
from cubezip.kernels.grid import Grid
from cubezip.kernels.lanes import WIDTH, load, store
from cubezip.network import batch, components, kin, layers, mixture, numerics, search, widths

F = np.float32


def applied(function, values):
    @numba.njit
    def run(array):
        for at in range(0, len(array), WIDTH):
            store(array, at, function(load(array, at)))
        return array

    return run(values.astype(F))


def test_exp2_has_five_digits():
    x = np.linspace(-60, 60, 1 << 16).astype(F)
    np.testing.assert_allclose(applied(numerics.exp2, x), 2 ** x.astype(float), rtol=1e-5)


def test_the_inverse_root_is_within_four_percent():
    x = np.geomspace(2**-30, 2**40, 1 << 12)
    np.testing.assert_allclose(applied(numerics.rough_inverse_root, x), x**-0.5, rtol=0.04)


def test_squash_bounds_any_input():
    x = np.resize([0, 1, -2, 6, -1e30, np.inf, np.nan, 1e-44], WIDTH)
    assert applied(numerics.squash, x)[:8].tolist() == [0, 0.5, -1, 2, -6, 6, 6, 0]


def test_the_first_weights_follow_the_specification():
    def number(i):
        for _ in range(3):
            i = i * 0x9E3779B1 % 2**32
            i ^= i >> 15
        return (i >> 16) / 2**15 - 1

    assert layers.new_net().weights[: layers.INPUTS].ravel().tolist() == [number(i + 1) / 4 for i in range(1280)]


def test_the_layers_compute_their_formulas():
    net, rng = layers.new_net(), np.random.default_rng(0)
    net.inputs[:], net.slopes[:] = rng.normal(0, 1, net.inputs.shape), rng.normal(0, 1, net.slopes.shape)
    net.weights[layers.INPUTS :] = rng.normal(0, 0.2, (layers.OUTPUTS, layers.HIDDEN))
    first, last = np.split(net.weights.copy(), [layers.INPUTS])
    net.turned[:] = last.T
    hidden = np.clip(net.inputs.T @ first, *net.bounds)
    layers.forward(net, layers.BATCH)
    np.testing.assert_allclose(net.outputs, hidden @ last.T, atol=1e-4)
    layers.learn(net, layers.BATCH, layers.BATCH)
    gradient = np.concatenate([net.inputs @ (net.slopes.T @ last * (hidden > net.bounds[0])), net.slopes @ hidden])
    np.testing.assert_allclose(net.moments[0], gradient * layers.MEAN_RATE, atol=1e-3)
    assert (net.turned == net.weights[layers.INPUTS :].T).all()


def coded(outputs, rows, top, channel):
    """The batch and the network after one batch under these outputs."""
    net, rows = layers.new_net(), rows.copy()
    net.outputs[:] = outputs
    search.code_batch(net, rows, layers.BATCH, top, mixture.new_mixture(), widths.new_widths(), channel, True)
    return rows, net


def collecting():
    return intervals.collecting(search.MOST_INTERVALS * layers.BATCH)


@pytest.mark.parametrize("variant", coder.VARIANTS)
@given(seed=st.integers(0, 9999), bits=st.integers(1, 21), wildness=st.sampled_from([0, 1, 30, np.inf, np.nan]))
def test_any_code_comes_back_under_any_outputs(variant, seed, bits, wildness):
    rng, rows, top = np.random.default_rng(seed), batch.new_batch(), (1 << bits) - 1
    outputs = rng.normal(0, 1, (layers.BATCH, layers.OUTPUTS)) * wildness
    rows[[batch.GUESS, batch.CODE]] = rng.integers(-top // 4, top + top // 4 + 1, (2, layers.BATCH)).clip(0, top)
    rows[batch.SCALE], rows[batch.CODED] = 2 ** rng.uniform(-4, 25, layers.BATCH), rng.random(layers.BATCH) < 0.9
    wanted = rows[batch.CODE] * rows[batch.CODED]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUBEZIP_VARIANT", variant)
        _, sender = coded(outputs, rows, top, channel := collecting())
        decoder = coder.Decoder(intervals.encode(channel, np.empty(4096, np.uint8)), 1)
        rows[batch.CODE] = 0
        found, receiver = coded(outputs, rows, top, intervals.reading(decoder))
    decoder.finish()
    assert (found[batch.CODE] * rows[batch.CODED] == wanted).all()
    assert (sender.slopes == receiver.slopes).all()


def test_the_slopes_are_the_gradient_of_the_bits_spent():
    rng, rows = np.random.default_rng(0), batch.new_batch()
    rows[batch.GUESS], rows[batch.CODED], rows[batch.SCALE] = 100.3, 1, 2
    rows[batch.CODE] = rng.integers(97, 104, layers.BATCH)
    outputs = rng.normal(0, 0.1, (layers.BATCH, layers.OUTPUTS))

    def spent(outputs):
        coded(outputs, rows, 255, channel := collecting())
        assert channel.filled[0] == layers.BATCH
        return -np.log2((channel.intervals[: layers.BATCH] & 0xFFFF) + 1)

    differences = [(spent(outputs + step) - spent(outputs - step)) / 0.2 for step in 0.1 * np.eye(layers.OUTPUTS)]
    np.testing.assert_allclose(coded(outputs, rows, 255, collecting())[1].slopes, differences, atol=0.02)


def test_the_components_span_the_principal_ones():
    rng, live = np.random.default_rng(0), np.ones(2048, np.uint8)
    truth = rng.normal(0, 1, (3, len(live)))
    bands = np.rint(5000 + (rng.normal(0, 1, (12, 3)) * [300, 100, 30]) @ truth).astype(np.int32)
    found = components.new_components(len(live))
    for number, band in enumerate(bands):
        components.absorb(found.planes, components.AXES + number, band, live, 1.0)
    components.renew(found, len(bands), live)
    points = found.points.reshape(-1, components.AXES + 1, WIDTH).transpose(1, 0, 2).reshape(-1, len(live))
    principal = np.linalg.svd(bands - bands.mean(1, keepdims=True), full_matrices=False)[2]
    assert all(abs(np.corrcoef(points[axis], principal[axis])[0, 1]) > 0.999 for axis in range(3))
    np.testing.assert_allclose((points[:3] * found.factors[:3, None]).std(1), 1, rtol=0.01)


def test_the_grnn_is_a_kernel_mean_over_the_nearest_cell_of_each_class():
    grid, rng = Grid(12, 64), np.random.default_rng(0)
    places, found = rng.integers(-9, 10, (components.AXES, 12 * 64)).astype(F), kin.new_kin(12 * 64)
    points = np.vstack([places, (places**2).sum(0)]).reshape(components.AXES + 1, -1, WIDTH).transpose(1, 0, 2)
    kin.find_kin(grid, found, points.ravel())
    found.notes[:] = rng.normal(0, 1, found.notes.shape)
    start = 11 * 64
    kin.regress(found, start, 0, 64)
    for x in range(64):
        distances, cells = ((places[:, :start].T - places[:, start + x]) ** 2).sum(1), start - found.links[start + x]
        assert (distances[cells] == distances.reshape(-1, kin.LINKS).min(0)).all()
        near = distances[cells] + 1 / 16
        weights = 2 ** (-3 * near * (1 / near).mean())
        wanted = weights @ found.notes[cells, kin.ERROR] / (weights.sum() + 1 / 128)
        assert found.means[x, kin.ERROR] == pytest.approx(wanted, abs=1e-3)


def learnt_widths(codes, frequency):
    found, rows = widths.new_widths(), batch.new_batch()
    widths.begin(found, batch.Band(0, F(4), 999), frequency)
    rows[batch.CODED] = 1
    for rows[batch.CODE] in codes.reshape(-1, layers.BATCH):
        widths.count(found, rows, layers.BATCH)
    return 1 + np.diff(found.drifts[:1001]) * bool(found.state[widths.LIMIT])


def test_widths_follow_a_comb_and_its_period_teaches_them_sooner():
    counts = np.arange(1400)
    codes, truth = np.rint(0.7 * counts).astype(int), np.bincount(np.rint(0.7 * counts).astype(int)) * 0.7
    drawn = np.random.default_rng(0).choice(codes, 100 * layers.BATCH)
    frequency = widths.find_frequency(drawn, 999)
    assert frequency / 2**16 == pytest.approx(1 / 0.7 - 1, abs=2e-4)
    alone, helped = (np.std((learnt_widths(drawn, given)[:980] - truth)[30:-30]) for given in (0, frequency))
    assert helped < alone < 0.8 * truth.std()


def test_a_smooth_histogram_has_no_comb():
    codes = np.random.default_rng(0).normal(500, 80, 100 * layers.BATCH).astype(int)
    assert widths.find_frequency(codes, 999) == 0
    assert learnt_widths(codes, 0).std() < 0.05
