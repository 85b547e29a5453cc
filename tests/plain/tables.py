"""format-tile.md, "Tables": the frequencies of the tokens."""

from functools import cache

import numpy as np

SHAPES = [(63, 0.8075), (17, 0.8354), (9, 0.8733), (5, 0.9490), (3, 1.1027)]
SLOTS = 1024
ESCAPE = "escape"
ENTRIES = [ESCAPE, *range(-63, 63)]


@cache
def densities_before(nu):
    g = (np.arange(8192) - 4095.5) / 64
    density = np.full(8192, 2.0**40)
    for _ in range((nu + 1) // 2):
        density = np.floor(density * (nu / (nu + g * g)))
    return np.concatenate([[0], np.cumsum(density.astype(np.int64))])


def frequencies(shape, table):
    nu, mu = SHAPES[shape]
    B = densities_before(nu)
    z = (1 + (table % 4 + 0.5) / 4) * 2.0 ** min(table // 4 - 6, 1)

    t, j = np.ogrid[-63:64, :16]
    e = t - 0.5 - (j + 0.5) / 32 + (0.5 if table >= 32 else 0)
    q = np.clip(e * (64 * mu / z) + 4096, 0, 8191.5)
    whole = np.floor(q).astype(int)
    edges = (B[whole] + np.floor((B[whole + 1] - B[whole]) * (q - whole)).astype(np.int64)).sum(axis=1)

    mass, M = np.diff(edges), 16 * B[8192]
    share = mass / M * SLOTS
    tokens = np.where(share < 9 / 64, 0, np.maximum(np.rint(share), 1)).astype(int)
    escape = max(int(np.rint((M - mass[tokens > 0].sum()) / M * SLOTS)), 1)
    result = [escape, *tokens.tolist()]

    large = sorted((i for i, f in enumerate(result) if 2 * f > max(result)), key=lambda i: -result[i])
    missing = SLOTS - sum(result)
    for i, entry in enumerate(large):
        result[entry] += (missing + i) // len(large)
    return result


@cache
def slots(shape, table):
    """For each slot, the (token, start, frequency) that holds it."""
    held = []
    for token, frequency in zip(ENTRIES, frequencies(shape, table), strict=True):
        held += [(token, len(held), frequency)] * frequency
    return held
