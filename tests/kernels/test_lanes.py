"""The vector operations against numpy, bit for bit."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubezip.kernels import lanes
from cubezip.kernels.lanes import NARROW, WIDTH, load, load_narrow, store, view
from tests.tile.cubes import extremes, noise

operands = st.tuples(st.sampled_from([noise, extremes]), st.integers(0, 9999))


def pair(drawn, dtype):
    kind, seed = drawn
    return kind((2, WIDTH), dtype, seed)


def check(kernel, a, b, expect):
    """The kernel stores its results one after another. Which NaN comes out is left open."""
    with np.errstate(all="ignore"):
        expected = np.array(expect(a, b)).astype(a.dtype)
    found = np.zeros_like(expected)
    kernel(a, b, found)
    np.testing.assert_array_equal(found, expected)
    assert found[found == found].tobytes() == expected[found == found].tobytes()


@numba.njit
def common(left, right, out):
    a, b = load(left, 0), load(right, 0)
    results = (
        a + b,
        a - b,
        a * b + a,
        3 - a,
        lanes.minimum(a, b),
        lanes.maximum(a, b),
        lanes.where(a < b, a, 1),
        lanes.where(a > b, 2, b),
        lanes.where(a == b, a, 1),
        lanes.splat(left[5]),
    )
    for row in range(len(results)):
        store(out, row * WIDTH, results[row])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "i4", "u1"])
@given(operands)
def test_arithmetic_and_comparisons(dtype, drawn):
    def expect(a, b):
        selections = np.where(a < b, a, b), np.where(a > b, a, b), np.where(a < b, a, 1), np.where(a > b, 2, b)
        return a + b, a - b, a * b + a, 3 - a, *selections, np.where(a == b, a, 1), np.full_like(a, a[5])

    check(common, *pair(drawn, dtype), expect)


@numba.njit
def bitwise(left, right, out):
    a, b = load(left, 0), load(right, 0)
    results = a & b, a | b, a ^ b, a << (b & 15), a >> (b & 15), lanes.where(a != b, a, 7), lanes.high_product(a, b)
    for row in range(len(results)):
        store(out, row * WIDTH, results[row])
    store(out, len(results) * WIDTH, lanes.midpoint(lanes.maximum(a, 0), lanes.maximum(b, 0)))


@pytest.mark.parametrize("dtype", ["i2", "i4"])
@given(operands)
def test_signed_integer_operations(dtype, drawn):
    def expect(a, b):
        wide = a.astype(np.int64)
        high, middle = wide * b >> 8 * a.itemsize, np.maximum(wide, 0) + np.maximum(b, 0) + 1 >> 1
        return a & b, a | b, a ^ b, a << (b & 15), a >> (b & 15), np.where(a != b, a, 7), high, middle

    check(bitwise, *pair(drawn, dtype), expect)


@numba.njit
def floating(left, right, out):
    a, b = load(left, 0), load(right, 0)
    store(out, 0, a / b)
    store(out, WIDTH, a * 0.1)
    store(out, 2 * WIDTH, view(view(a, np.int32) & 0x7FFFFFFF, np.float32))
    store(out, 3 * WIDTH, lanes.pick(load_narrow(left, 3), view(b, np.int32) & NARROW - 1))
    store(out, 4 * WIDTH, lanes.cast(lanes.lane_numbers(), np.float32))
    store(out, 5 * WIDTH, lanes.magnitude(b))


@given(operands)
def test_division_views_picks_and_magnitudes(drawn):
    def expect(a, b):
        picked = a[3 + b.view("i4") % NARROW]
        return a / b, a * np.float32(0.1), np.abs(a), picked, np.arange(WIDTH, dtype="f4"), np.abs(b)

    check(floating, *pair(drawn, "f4"), expect)


@pytest.mark.parametrize("types", ["i2 i4", "i4 i2", "u1 i8", "i8 u1", "f4 u2", "i2 u2"])
def test_a_view_keeps_the_bytes_in_lanes_of_another_width(types):
    source, target = (np.dtype(name).type for name in types.split())
    add_one = numba.njit(lambda values, out: store(out, 1, view(load(values, 0), target) + 1))
    for values in noise((20, WIDTH), source):
        expected = np.pad(values.view(target) + target(1), 1)
        found = np.zeros_like(expected)
        add_one(values, found)
        np.testing.assert_array_equal(found, expected)


@numba.njit
def item(array, index):
    return lanes.item(array, index)


@numba.njit
def address_of(array, index, count):
    return lanes.address_of(array, index, count)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f4"])
def test_items_and_addresses_index_an_array_as_if_it_were_flat(dtype):
    array = np.arange(-12, 12).astype(dtype).reshape(4, 6)[1:]
    assert [item(array, index) for index in range(array.size)] == array.ravel().tolist()
    for index in range(array.size):
        assert address_of(array, index, 1) == array.ravel()[index:].ctypes.data


def test_a_strided_array_has_no_flat_index():
    strided = np.zeros(2 * WIDTH, "i4")[::2]
    for function, *arguments in (item, 0), (address_of, 0, 1), (copy, 0, strided.copy(), 0):
        with pytest.raises(numba.TypingError):
            function(strided, *arguments)


@numba.njit
def moving(left, right, out):
    a, b = load(left, 0), load(right, 0)
    low, high = lanes.interleave(a, b)
    results = low, high, lanes.swap_bytes(a), lanes.gather(left, 5, b & 15)
    for row in range(len(results)):
        store(out, row * WIDTH, results[row])


@pytest.mark.parametrize("dtype", ["u2", "i4"])
@given(operands)
def test_shuffles_and_gathers(dtype, drawn):
    def expect(a, b):
        return *np.column_stack([a, b]).reshape(2, WIDTH), a.byteswap(), a[5 + (b & 15)]

    check(moving, *pair(drawn, dtype), expect)


@numba.njit
def copy(source, first, target, at):
    lanes.prefetch(source, 1 << 40)
    store(target, at, load(source, first))


@pytest.mark.parametrize("types", ["u1 f4", "i2 f4", "i4 f4", "f4 i4", "i4 i2", "i2 i4", "u1 i4", "f4 f8", "f8 f4"])
def test_a_store_converts_and_touches_only_its_lanes(types):
    source, target = map(np.dtype, types.split())
    values = np.random.default_rng(0).normal(0, 999, 99).astype(source) if source.kind == "f" else noise(99, source)
    out = np.zeros(WIDTH + 2, target)
    copy(values, 5, out, 1)
    np.testing.assert_array_equal(out, np.pad(values[5 : 5 + WIDTH].astype(target), 1))


def test_a_total_adds_halves_in_a_fixed_order():
    total = numba.njit(lambda values: lanes.total(load(values, 0)))
    for values in np.random.default_rng(0).normal(size=(50, WIDTH)).astype("f4"):
        sums = values
        while len(sums) > 1:
            sums = np.add(*np.split(sums, 2))
        assert total(values) == sums[0]


checked = numba.njit(boundscheck=True)(copy.py_func)


@pytest.mark.parametrize(("first", "at"), [(-1, 0), (9, 0), (0, -1), (0, 9)])
def test_bounds_checks_see_both_ends_of_a_vector(first, at):
    source, target = np.zeros((2, 3 * WIDTH), "i4")[:, WIDTH : 2 * WIDTH + 8]
    checked(source, 8, target, 8)
    with pytest.raises(IndexError):
        checked(source, first, target, at)


def test_bounds_checks_see_items_and_both_ends_of_what_c_is_given():
    checked_item, checked_address = (numba.njit(boundscheck=True)(each.py_func) for each in (item, address_of))
    array = np.arange(30).reshape(5, 6)[1:3]
    assert checked_item(array, 11) == 17
    assert checked_address(array, 0, 12) == array.ctypes.data
    for index in -1, 12:
        with pytest.raises(IndexError):
            checked_item(array, index)
    for index, count in (-1, 2), (0, 13), (12, 1):
        with pytest.raises(IndexError):
            checked_address(array, index, count)
