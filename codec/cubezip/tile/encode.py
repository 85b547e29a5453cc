"""Encode one tile: what each level tries, and which result it keeps."""

from dataclasses import replace
from functools import partial

import numpy as np

from cubezip.entropy.coder import SLACK
from cubezip.fit.survey import Effort
from cubezip.kernels.scratch import aligned
from cubezip.predict.history import Depth
from cubezip.predict.state import FARTHEST, WITH_COLUMN
from cubezip.prepare import repeats
from cubezip.segment import EncodedTile, Level, Segment, Settings
from cubezip.tile.cells import Cells, as_stored, checksum, cut_segments
from cubezip.tile.chain_encoder import ChainEncoder, NetworkEncoder
from cubezip.tile.payload import Mode, lead_of
from cubezip.tile.transpose import by_band

EFFORTS: dict[Level, Effort] = {
    "fast": Effort(Depth(2, 1), most_taps=5, reach=WITH_COLUMN, grnn=False, toll=0.006, pixels=512, probe=8),
    "default": Effort(Depth(8, 3), most_taps=48, reach=FARTHEST, grnn=True, toll=0.002, pixels=2048, probe=4),
    "max": Effort(Depth(13, 3), most_taps=48, reach=FARTHEST, grnn=True, toll=0.0, pixels=1 << 14, probe=1),
}
SHALLOW_COMB = 1.06  # the size with a histogram's gaps over the size without them


def effort_for(settings: Settings, level: Level) -> Effort:
    effort = EFFORTS[level]
    return effort._replace(
        pixels=effort.pixels * (3 if settings.thorough else 1), grnn=effort.grnn and "grnn" not in settings.without
    )


def _encode_parts(
    parts: list[np.ndarray], cells: Cells, found: repeats.Repeats, effort: Effort, settings: Settings
) -> EncodedTile:
    segments, predictors, encoder = [], set[str](), None
    kind = NetworkEncoder if settings.level == "max" else ChainEncoder
    # The payloads lie in one recycled buffer, from its end down, as the coder writes them.
    room = aligned(sum(part.nbytes for part in parts) + SLACK, np.uint8, zeroed=False)
    for part in parts:
        encoder = encoder or kind(cells, found, sum(map(len, parts)), effort, settings)
        digest = checksum(cells.take(part))
        payload, used = encoder.encode(cells.to_planes(len(part)), room[-part.nbytes - SLACK :])
        if payload is None or len(payload) > part.nbytes:
            payload, used, encoder = memoryview(lead_of(Mode.STORED, []) + as_stored(cells.take(part))), set(), None
        else:
            room = room[: -len(payload)]
        segments.append(Segment(len(part), payload, digest))
        predictors |= used
    return EncodedTile(segments, frozenset(predictors))


def _size(tile: EncodedTile) -> int:
    """With the names of its predictors, which the archive may have to hold for this tile alone."""
    return sum(len(segment.payload) for segment in tile.segments) + sum(len(name) + 1 for name in tile.predictors)


def _encode_max(parts: list[np.ndarray], cells: Cells, found: repeats.Repeats, settings: Settings) -> EncodedTile:
    """Try every level's fit under the tables, which costs little, and then the network on the best of them."""
    encode, by_tables = partial(_encode_parts, parts, cells, found), replace(settings, level="default")
    trials = {level: encode(effort_for(settings, level), by_tables) for level in EFFORTS}
    best = min(trials, key=lambda level: _size(trials[level]))
    if "network" in settings.without:
        return trials[best]
    if "widths" not in settings.without and cells.dtype.kind in "iu" and cells.dtype.itemsize <= 2:
        # Closing a histogram's gaps hides their period from the network's widths, which model shallow combs better.
        with_gaps = settings.without | {"lattice"}
        trial = encode(effort_for(settings, "fast"), replace(by_tables, without=with_gaps))
        if _size(trial) < SHALLOW_COMB * _size(trials["fast"]):
            settings = replace(settings, without=with_gaps)
    return min(trials[best], encode(effort_for(settings, best), settings), key=_size)


def encode_tile(samples: np.ndarray, settings: Settings) -> EncodedTile:
    """Encode a non-empty (bands, lines, samples) array of any strides and byte order.

    A payload is at most one byte longer than its samples, and all segments but the last hold at least 4 KiB of them.
    """
    samples = by_band(samples)
    (bands, lines, width), parts = samples.shape, cut_segments(samples)
    step = max(map(len, parts))
    cells = Cells(step, lines, width, samples.dtype)
    searched = 0 if "repeats" in settings.without else bands
    distances = repeats.find(lambda chosen: cells.gather(samples[chosen]), searched, step, cells.inside)
    found = repeats.Repeats(distances, cells.inside)
    if settings.level != "max":
        return _encode_parts(parts, cells, found, effort_for(settings, settings.level), settings)
    return _encode_max(parts, cells, found, settings)
