"""The coder's fixed frequency tables: one for each shape of noise and quarter octave of expected residual size.

They are part of the format, so they come from `+ - * /` and square roots alone, element by element.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from cubezip.entropy._rans import lib

TOTAL = 1 << lib.CZ_PRECISION
ESCAPE = -lib.CZ_TOKENS // 2
FIELD_BITS = 12  # of an entry: see rans.h

LOWEST_OCTAVE = -6
RAW_OCTAVE = 1  # larger residuals shed raw bits until they are in this octave
LEVELS = 4 * (RAW_OCTAVE + 2 - LOWEST_OCTAVE)  # the last four serve residuals that have shed bits

# Student's t with these degrees of freedom, the mean size of its values, and that size's relative variance.
SHAPES = ((63, 0.8075, 0.585), (17, 0.8354, 0.627), (9, 0.8733, 0.686), (5, 0.9490, 0.80), (3, 1.1027, 1.0))
LEAST_SHARE = 9 / 64  # of a slot; a rarer token takes the escape
POINTS = 16  # positions of the prediction between two integers, over which a table is averaged


class Tables(NamedTuple):
    tokens: np.ndarray  # for the encoder
    slots: np.ndarray  # for the decoder


def frequencies(freedom: int, mean_size: float) -> np.ndarray:
    """The frequency of each token at each level; 0 where it takes the escape, which is the first token."""
    levels = np.arange(LEVELS)
    sizes = np.ldexp(1 + (levels % 4 + 0.5) / 4, np.minimum(levels // 4 + LOWEST_OCTAVE, RAW_OCTAVE))
    # A grid in units of the distribution's own width, summed into its cumulative distribution.
    grid = (np.arange(-4096, 4096) + 0.5) / 64
    base = freedom / (freedom + grid * grid)
    density = np.full(len(grid), 2.0**40)
    for _ in range((freedom + 1) // 2):
        density = np.floor(density * base)
    below = np.concatenate([[0], np.cumsum(density.astype(np.int64))])
    # The sign is chosen so that the prediction lies 0 to 1/2 above its rounded value.
    edges = np.arange(ESCAPE + 1, -ESCAPE)[:, None] - 0.5 - (np.arange(POINTS) + 0.5) / (2 * POINTS)
    edges = edges + np.where(levels < LEVELS - 4, 0, 0.5)[:, None, None]  # shedding bits rounds down
    position = np.clip(edges * (64 * mean_size / sizes)[:, None, None] + 4096, 0, 8191.5)
    whole = position.astype(np.int64)
    cumulative = (below[whole] + ((below[whole + 1] - below[whole]) * (position - whole)).astype(np.int64)).sum(2)
    shares = np.diff(cumulative) / (POINTS * below[-1]) * TOTAL
    counts = np.zeros((LEVELS, lib.CZ_TOKENS), np.int64)
    counts[:, 1:-1] = np.where(shares < LEAST_SHARE, 0, np.maximum(np.rint(shares), 1))
    left_out = (POINTS * below[-1] - (np.diff(cumulative) * (counts[:, 1:-1] > 0)).sum(1)) / (POINTS * below[-1])
    counts[:, 0] = np.maximum(np.rint(left_out * TOTAL), 1)
    for row in counts:  # settle the sum on the likeliest tokens
        missing = TOTAL - row.sum()
        likeliest = np.argsort(-row, kind="stable")[: np.count_nonzero(2 * row > row.max())]
        row[likeliest] += (missing + np.arange(len(likeliest))) // len(likeliest)
    return counts


@cache
def tables() -> Tables:
    """Both are indexed by shape and level. In place of level 0's stands one that skips a symbol."""
    counts = np.array([frequencies(freedom, size) for freedom, size, _ in SHAPES])
    counts[:, 0] = TOTAL * (np.arange(ESCAPE, -ESCAPE) == 0)
    starts, marked = np.cumsum(counts, 2) - counts, counts.copy()
    marked[:, 1:, 0] |= lib.CZ_ESCAPED
    tokens = np.where(counts > 0, starts << FIELD_BITS | marked, marked[:, :, :1])
    tokens[:, 0] = TOTAL
    entries = (np.arange(ESCAPE, -ESCAPE) << 2 * FIELD_BITS) - (starts << FIELD_BITS) + marked
    slots = np.repeat(entries.astype(np.uint32).ravel(), counts.ravel()).reshape(len(SHAPES), -1, TOTAL)
    slots += np.arange(TOTAL, dtype=np.uint32) << np.uint32(FIELD_BITS)
    return Tables(tokens.astype(np.uint32), slots)
