from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubezip.tile.transpose import copy
from tests.tile.cubes import noise, same

LAYOUTS = list(permutations(range(3)))


@given(
    st.tuples(st.integers(1, 27), st.integers(1, 3), st.integers(1, 27)),
    st.sampled_from(["u1", "<u2", ">i2", ">f4", "<c8"]),
    st.sampled_from([1, 2, -1]),
)
def test_a_window_of_interleaved_pixels_is_copied_each_way_and_nothing_around_it(shape, dtype, step):
    bands, lines, samples = shape
    scene = np.random.default_rng(0).integers(1, 256, (lines, 2 * samples + 2, bands + 3)).astype(dtype)
    window = np.s_[2:-1, :, 1 : 1 + abs(step) * samples]
    source = scene.transpose(2, 0, 1)[window][:, :, ::step]
    planar = np.zeros(shape, scene.dtype.newbyteorder("="))
    copy(source, planar)
    assert np.array_equal(planar, source)

    restored, expected = np.zeros_like(scene), np.zeros_like(scene)
    copy(planar, restored.transpose(2, 0, 1)[window][:, :, ::step])
    expected.transpose(2, 0, 1)[window][:, :, ::step] = source
    assert restored.tobytes() == expected.tobytes()


def laid_out(shape, dtype, layout, margin, seed, step=1, offset=0):
    """Random bytes, and a window on them whose axes lie in memory in the order of `layout`."""
    whole = [abs(step) * shape[axis] + 2 * margin for axis in layout]
    memory = noise(offset + int(np.prod(whole)) * dtype.itemsize, "u1", seed)
    inner = memory[offset:].view(dtype).reshape(whole)[tuple(slice(margin, length - margin) for length in whole)]
    return memory, inner[::step, ::step, ::step].transpose(np.argsort(layout))


def check_copy(source, *target):
    """Against numpy, with the bytes around the target."""
    (found, window), (expected, reference) = laid_out(source.shape, *target), laid_out(source.shape, *target)
    source.flags.writeable, reference[...] = False, source
    copy(source, window)
    assert same(found, expected)


@pytest.mark.parametrize("size", [1, 2, 4, 8])
@pytest.mark.parametrize("orders", ["<<", "<>", "><", ">>"])
def test_every_pair_of_layouts_on_both_sides_of_each_block_size(size, orders):
    given_type, taken_type = (np.dtype(f"{order}u{size}") for order in orders)
    for first, second, margin in product(LAYOUTS, LAYOUTS, (0, 1)):
        for shape in (7, 2, 31), (8, 1, 32), (9, 3, 33), (17, 2, 7), (8, 9, 8), (1, 2, 64), (16, 2, 65):
            check_copy(laid_out(shape, given_type, first, margin, 0)[1], taken_type, second, margin, 1)


@pytest.mark.parametrize("layout", [(0, 1, 2), (1, 0, 2), (1, 2, 0)], ids=["bsq", "bil", "bip"])
def test_every_width_each_way(layout):
    native, swapped = np.dtype("u2"), np.dtype("u2").newbyteorder()
    for shape in ((9, 2, width) for width in range(1, 100)):
        check_copy(laid_out(shape, swapped, layout, 1, 0)[1], native, LAYOUTS[0], 0, 1)
        check_copy(noise(shape, native), swapped, layout, 1, 1)


sides = st.tuples(
    st.sampled_from("<>"),
    st.sampled_from(LAYOUTS),
    st.integers(0, 2),
    st.integers(0, 999),
    st.sampled_from([1, 1, 1, 2, -1]),
    st.sampled_from([0, 0, 0, 1]),
)


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "f2", "f4", "f8", "c8", "c16"])
@given(st.tuples(st.integers(1, 20), st.integers(1, 4), st.integers(1, 70)), sides, sides)
def test_any_type_strides_and_alignment(dtype, shape, source, target):
    source, target = ((np.dtype(dtype).newbyteorder(order), *rest) for order, *rest in (source, target))
    check_copy(laid_out(shape, *source)[1], *target)


@pytest.mark.parametrize("axis", range(3))
def test_a_source_that_is_broadcast(axis):
    for layout in LAYOUTS:
        source = np.broadcast_to(noise((9, 9, 40), ">u2").take([0], axis), (9, 9, 40))
        check_copy(source, np.dtype("<u2"), layout, 1, 1)
