"""How wide each code of a band is.

Calibration multiplies a detector's counts by a gain and rounds again, which leaves some codes crowded and their
neighbours rare. The band's histogram so far, over a smoothed copy of itself, gives each code a width; the mixture is
then read at the running sum of the widths. Where the crowding has a period, codes of one phase learn from each other.
"""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.grid import fill
from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import Vector, cast, gather, splat
from cubezip.network.batch import CODE, CODED, Band
from cubezip.network.numerics import F, clamp

LEAST_CODES, MOST_CODES = 16, 1 << 16
MOST_REACH = 64  # of the smoothing
PAD = 2 * MOST_REACH
PHASE_BITS, TURN_BITS = 5, 16
PHASE_PRIOR = 4.0  # samples
LEAST_VARIANCE, MOST_VARIANCE = 1 / 256, 4.0  # of the widths
UNIT, WIDEST = 256, 16.0
FIRST_DUE = 64
# Fields of `Widths.state`. LIMIT is the number of codes while the widths are in use, and 0 while all count as 1.
LIMIT, CODES, REACH, FREQUENCY, SEEN, DUE = range(6)
COUNTED, SMOOTHED, PRIOR = range(3)  # rows of `Widths.phases`
SEARCH_REACH = 12
SIGNIFICANT = 32  # times the power that chance gives a frequency


class Widths(NamedTuple):
    drifts: np.ndarray  # how far each code's lower edge has moved
    anchors: np.ndarray  # the same, smoothed
    counts: np.ndarray  # from index PAD on, as are the next two
    smooth: np.ndarray
    excess: np.ndarray  # each width less 1, in UNITs
    phases: np.ndarray
    state: np.ndarray


def new_widths() -> Widths:
    drifts, anchors = np.zeros((2, MOST_CODES + 1), F)
    counts, smooth, excess = np.zeros((3, MOST_CODES + 2 * PAD), np.int32)
    return Widths(drifts, anchors, counts, smooth, excess, np.zeros((3, 1 << PHASE_BITS)), np.zeros(DUE + 1, np.int64))


@inline
def position(widths: Widths, code: Vector, origin: Vector) -> Vector:
    """Where a code's lower edge lies, from `origin`."""
    plain, limit = cast(code, F) - origin, widths.state[LIMIT]
    return plain + gather(widths.drifts, 0, clamp(code, 0, limit)) if limit else plain


@inline
def anchor(widths: Widths, code: Vector) -> Vector:
    """How far the codes around this one have moved."""
    return gather(widths.anchors, 0, code) if widths.state[LIMIT] else splat(F(0))


@kernel
def begin(widths: Widths, band: Band, frequency: int) -> None:
    state = widths.state
    fill(widths.counts, state[CODES] + 2 * PAD, 0)
    fill(widths.excess, state[CODES] + 2 * PAD, 0)
    state[CODES] = band.top + 1 if LEAST_CODES <= band.top < MOST_CODES else 0
    state[REACH] = min(int(4 + 1.5 * band.size), MOST_REACH)
    state[LIMIT], state[FREQUENCY], state[SEEN], state[DUE] = 0, frequency & (1 << TURN_BITS) - 1, 0, FIRST_DUE


@inline
def _blur(source: np.ndarray, target: np.ndarray, codes: int, reach: int) -> None:
    """Convolve with a triangle whose weights sum to `reach ** 2`."""
    slope = level = 0
    for at in range(PAD - reach, PAD + codes):
        target[np.uint64(at)] = level
        slope += source[np.uint64(at + reach)] - 2 * source[np.uint64(at)] + source[np.uint64(at - reach)]
        level += slope


@inline
def _phase(code: int, frequency: int) -> np.uint64:
    return np.uint64(code * frequency >> TURN_BITS - PHASE_BITS & (1 << PHASE_BITS) - 1)


@inline
def _learn_phases(widths: Widths, codes: int, frequency: int, per_weight: float) -> None:
    phases = widths.phases
    for phase in range(1 << PHASE_BITS):
        phases[COUNTED, phase] = phases[SMOOTHED, phase] = 0
    for code in range(codes if frequency else 0):
        phases[COUNTED, _phase(code, frequency)] += widths.counts[np.uint64(PAD + code)]
        phases[SMOOTHED, _phase(code, frequency)] += widths.smooth[np.uint64(PAD + code)]
    for phase in range(1 << PHASE_BITS):
        expected = phases[SMOOTHED, phase] * per_weight + PHASE_PRIOR
        phases[PRIOR, phase] = (phases[COUNTED, phase] + PHASE_PRIOR) / expected


@inline
def _variance(widths: Widths, codes: int, frequency: int, per_weight: float) -> float:
    """What the counts vary by beyond chance, over their squared means."""
    scatter = energy = 0.0
    chance = 1 - 4 / (3 * widths.state[REACH])  # a sample counts in its own smoothed mean too
    for code in range(1, codes - 1):
        count = widths.counts[np.uint64(PAD + code)]
        mean = widths.smooth[np.uint64(PAD + code)] * per_weight * widths.phases[PRIOR, _phase(code, frequency)]
        weight = 1 / (mean + 8)
        scatter += ((count - mean) * (count - mean) - chance * count) * weight
        energy += mean * mean * weight
    return min(max(scatter / (energy + 10), 0.0), MOST_VARIANCE)


@kernel
def _refresh(widths: Widths) -> None:
    drifts, anchors, counts, smooth, excess, phases, state = widths
    codes, reach, frequency = state[CODES], state[REACH], state[FREQUENCY]
    per_weight = 1 / (reach * reach)
    _blur(counts, smooth, codes, reach)
    _learn_phases(widths, codes, frequency, per_weight)
    variance = _variance(widths, codes, frequency, per_weight)
    state[LIMIT] = codes if variance >= LEAST_VARIANCE or frequency else 0
    # A refresh costs time for each code, so samples must pay for it.
    state[DUE] = state[SEEN] + max(state[SEEN] >> (2 if state[LIMIT] else 0), codes >> 3, FIRST_DUE)
    if not state[LIMIT]:
        return
    for code in range(codes):
        at, prior = np.uint64(PAD + code), phases[PRIOR, _phase(code, frequency)]
        width = prior * (1 + variance * counts[at]) / (1 + variance * smooth[at] * per_weight * prior)
        excess[at] = int(min(width, WIDEST) * UNIT + 0.5) + 1 - UNIT  # no width is zero
    _blur(excess, smooth, codes, reach)
    drift = smoothed = 0
    for before in range(PAD - reach, PAD):
        smoothed += smooth[before]
    for code in range(codes):
        drifts[np.uint64(code)], anchors[np.uint64(code)] = drift / UNIT, smoothed * per_weight / UNIT
        drift += excess[np.uint64(PAD + code)]
        smoothed += smooth[np.uint64(PAD + code)]
    drifts[codes] = drift / UNIT


@kernel
def count(widths: Widths, batch: np.ndarray, cells: int) -> None:
    """Add a batch to the histogram. The first and the last code stay out, because saturation crowds them."""
    state = widths.state
    for cell in range(cells if state[CODES] else 0):
        if batch[CODED, cell]:
            code = int(batch[CODE, cell])
            widths.counts[np.uint64(PAD + code)] += 0 < code < state[CODES] - 1
            state[SEEN] += 1
    if state[CODES] and state[SEEN] >= state[DUE]:
        _refresh(widths)


def find_frequency(codes: np.ndarray, top: int) -> int:
    """The encoder's search for the histogram's strongest comb: its turns a code, times 2 ** TURN_BITS; or 0."""
    if not LEAST_CODES <= top < MOST_CODES // 2:
        return 0
    counts = np.bincount(codes, minlength=top + 1)[1:-1]
    triangle = SEARCH_REACH - np.abs(np.arange(-SEARCH_REACH, SEARCH_REACH + 1.0))
    rough = counts - np.convolve(counts, triangle)[SEARCH_REACH:-SEARCH_REACH] / SEARCH_REACH**2
    length = min(8 << len(counts).bit_length(), 1 << TURN_BITS)
    sizes = np.abs(np.fft.rfft(rough, length))
    sizes[: length // (2 * SEARCH_REACH)] = 0
    peak = int(sizes.argmax())
    return peak * ((1 << TURN_BITS) // length) if sizes[peak] ** 2 > SIGNIFICANT * len(codes) else 0
