import numpy as np

from cubezip.container.recycling import Recycler


def test_memory_is_reused_only_once_no_view_holds_it():
    empty, word = Recycler().empty, np.dtype("u2")
    view = empty((3, 4), word).T[1:]
    address = view.ctypes.data - word.itemsize
    other = empty((3, 4), word)
    assert not np.shares_memory(view, other)
    del view
    assert empty((2, 4), word).ctypes.data == address
    assert empty((9, 9), word).shape == (9, 9)
