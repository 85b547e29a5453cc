import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubezip.kernels.grid import Grid
from cubezip.kernels.lanes import WIDTH
from cubezip.tile.shear import new_shear, turn
from tests.tile.cubes import noise


@pytest.mark.parametrize("word", ["u1", "u2", "u4", "u8"])
@given(st.integers(1, 3), st.integers(1, 5) | st.integers(1, 140), st.integers(1, 5), st.integers(0, WIDTH - 1))
def test_row_t_of_column_x_holds_line_t_minus_x(word, bands, rows, blocks, padding):
    grid, width = Grid(rows, blocks * WIDTH), blocks * WIDTH - padding
    words, (t, x) = noise((bands + 1, *grid), word), np.indices(grid)
    unsheared, shear = np.ndarray((bands, rows, width), word, words), new_shear(grid, words.dtype)
    pixels, beyond = unsheared.copy(), words[bands].copy()
    turn(grid, shear, words.reshape(-1), bands, width, 1)
    np.testing.assert_array_equal(words[:bands, :, :width], pixels[:, (t - x)[:, :width] % rows, x[:, :width]])
    assert all(np.isin(words[band, :, width:], pixels[band, :, -1]).all() for band in range(bands))
    turn(grid, shear, words.reshape(-1), bands, width, -1)
    np.testing.assert_array_equal(unsheared, pixels)
    np.testing.assert_array_equal(words[bands], beyond)
