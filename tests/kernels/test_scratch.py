import gc

import numpy as np
import pytest

from cubezip.kernels import scratch


@pytest.fixture(autouse=True)
def empty_pool():
    """The pool is the whole process's: earlier tests leave buffers in it, and more when their garbage is collected."""
    gc.collect()
    scratch._idle.clear()


def test_a_buffer_is_reused_zeroed_but_only_once_no_view_of_it_is_left():
    size = 3_333_333
    first = scratch.aligned(size, np.uint8)
    first[:] = 7
    address, view = first.ctypes.data, first[5:].view(np.int8)[::2]
    del first
    second = scratch.aligned(size, np.uint8)
    assert second.ctypes.data != address
    assert (view == 7).all()
    del view
    third = scratch.aligned(size, np.uint8)
    assert third.ctypes.data == address
    assert address % scratch.CACHE_LINE == 0
    assert not third.any()


def test_idle_memory_is_bounded():
    arrays = [scratch.aligned(10 << 20, np.uint8) for _ in range(12)]
    del arrays
    assert 0 < sum(map(len, scratch._idle.values())) <= scratch.MOST_KEPT


def test_an_unzeroed_array_is_a_recycled_buffer_as_it_was_left():
    scratch.aligned((300, 1000), np.float32)[:] = 7
    again = scratch.aligned((1000, 300), np.float32, zeroed=False)
    assert again.shape == (1000, 300)
    assert again.ctypes.data % scratch.CACHE_LINE == 0
    assert (again == 7).all()
