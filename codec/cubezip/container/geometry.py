"""How the encoder cuts a cube into strips of lines, strips into tiles, and tiles into runs of bands.

Every block states its own window, so these figures can change without a change of format.
"""

from itertools import pairwise

from cubezip.container.description import CubeSpec
from cubezip.segment import MAX_TILE_PIXELS

TILE_WIDTH = 256  # a decoder waits for each row's end before it starts the next, so long rows are quicker
TILE_HEIGHT = 128
FEW_BANDS = 64  # such cubes lean on spatial prediction, whose best weights vary across a scene: they get half the width
WIDTH_STEP = 32  # every tile but the last of a strip is a multiple of this wide
MIN_TILE_PIXELS = 16384  # thin cubes get wider tiles and narrow cubes taller ones, to pay for their models
MIN_TILE_SAMPLES = 1 << 17  # and so do cubes of very few bands, to pay for the time that a tile takes to set up
TILE_BYTES = 40 << 20  # about four tiles are in flight on two threads
STRIP_BYTES = 176 << 20  # up to three strips are in memory at once
# A block costs up to about 70 bytes and a run 16, which must stay under 1% of what they hold.
MIN_FRAME_BYTES = 16 << 10
MIN_RUN_BYTES = 8 << 10


def strip_height(cube: CubeSpec, frame_lines: int | None = None) -> int:
    """The lines in each strip but the last. `frame_lines` asks for fewer, to cut the latency of a live pass."""
    most = max(1, min(STRIP_BYTES // cube.line_bytes, _most_pixels(cube) // min(cube.samples, WIDTH_STEP)))
    if frame_lines is not None:
        return min(most, max(frame_lines, _ceiling(MIN_FRAME_BYTES, cube.line_bytes)))
    width = cube.samples if 2 * cube.samples <= 3 * _usual_width(cube) else _usual_width(cube)
    most = max(1, min(most, _most_pixels(cube) // width))
    wanted = min(most, max(TILE_HEIGHT, _ceiling(_least_pixels(cube), cube.samples)))
    if not cube.lines:
        return wanted
    return _ceiling(cube.lines, max(_nearest(cube.lines, wanted), _ceiling(cube.lines, most)))


def tile_columns(cube: CubeSpec, height: int) -> list[range]:
    """The samples of each tile in a strip of `height` lines: all equally wide, but the last takes up the slack."""
    most = max(1, _most_pixels(cube) // height)
    wanted = min(most, max(_usual_width(cube), _ceiling(_least_pixels(cube), height)))
    count = max(_nearest(cube.samples, wanted), _ceiling(cube.samples, most))
    if count == 1:
        return [range(cube.samples)]
    step = WIDTH_STEP if most >= WIDTH_STEP else 1
    width = min(_nearest(cube.samples // count, step), most // step) * step
    starts = list(range(0, cube.samples, width))
    sliver = cube.samples - starts[-1]
    if 2 * sliver < width and len(starts) > 1 and width + sliver <= MAX_TILE_PIXELS // height:
        starts.pop()
    return [range(*pair) for pair in pairwise([*starts, cube.samples])]


def band_runs(cube: CubeSpec, pixels: int, restart_every: int | None) -> list[range]:
    """The positions, in the stored order of bands, that each run of a tile holds."""
    first = len(cube.first_bands)
    starts = [0]
    if restart_every is None:
        starts.append(first)
    else:
        least = _ceiling(MIN_RUN_BYTES, pixels * cube.dtype.itemsize)
        starts += range(first, cube.bands, restart_every * _ceiling(least, restart_every))
    return [range(start, stop) for start, stop in pairwise([*starts, cube.bands]) if start < stop]


def _usual_width(cube: CubeSpec) -> int:
    return TILE_WIDTH if cube.bands > FEW_BANDS else TILE_WIDTH // 2


def _least_pixels(cube: CubeSpec) -> int:
    return max(MIN_TILE_PIXELS, MIN_TILE_SAMPLES // max(cube.bands, 1))


def _most_pixels(cube: CubeSpec) -> int:
    return max(1, min(MAX_TILE_PIXELS, TILE_BYTES // cube.pixel_bytes))


def _ceiling(total: int, part: int) -> int:
    return -(-total // part)


def _nearest(total: int, part: int) -> int:
    """`total / part` rounded, halves down, and at least 1."""
    return max(1, _ceiling(2 * total - part, 2 * part))
