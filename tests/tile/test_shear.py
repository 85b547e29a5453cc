import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cubezip.kernels.grid import Grid
from cubezip.kernels.lanes import WIDTH
from cubezip.tile.shear import new_strip, turn
from tests.tile.cubes import noise


@given(st.integers(1, 3), st.integers(1, 140), st.integers(1, 5), st.sampled_from(["u1", "u2", "u4", "u8"]))
def test_row_t_of_column_x_holds_line_t_minus_x(bands, rows, blocks, word):
    grid = Grid(rows, blocks * WIDTH)
    pixels, (t, x) = noise((bands, *grid), word), np.indices(grid)
    cells, strip = np.empty((bands, t.size), word), new_strip(grid, np.dtype(word))
    turn(grid, pixels.reshape(cells.shape), cells, 1, strip)
    np.testing.assert_array_equal(cells.reshape(pixels.shape), pixels[:, (t - x) % rows, x])
    turn(grid, cells, cells, -1, strip)
    np.testing.assert_array_equal(cells.reshape(pixels.shape), pixels)
