"""The encoder's search for the line that some samples lie on."""

import math

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, load
from cubezip.prepare.bits import I64, U64
from cubezip.prepare.floats.lattice import REACH
from cubezip.prepare.floats.line import PRODUCT, QUOTIENT, SINGLE, Line, is_valid, nearest, points, step_of
from cubezip.prepare.machine import bit_count, low_bits, packed

ON_LINE = 0.85  # the share of the samples that must lie on the line


@inline
def _largest(values: np.ndarray) -> float:
    largest = 0.0
    for value in values:
        largest = abs(value) if abs(value) > largest else largest
    return largest


@inline
def _precision(values: np.ndarray) -> float:
    single = 0
    for i in range(values.size):
        single += values[i] == np.float32(values[i])
    return 2.0**-23 if single > ON_LINE * values.size else 2.0**-52


@kernel
def on_line(values: np.ndarray, offset: float, step: float) -> bool:
    """Whether enough samples are within a few last places of a point."""
    tolerance = min(max(8 * _precision(values), 2.0**-40) * max(_largest(values), abs(offset)), step / 8)
    hits = 0
    for i in range(values.size):
        hits += abs(values[i] - offset - step * np.rint((values[i] - offset) / step)) <= tolerance
    return hits > ON_LINE * values.size


@kernel
def is_short_mantissa(values: np.ndarray, step: float) -> bool:
    """Whether the step is only the last place of some of the samples, as in half-precision or bit-groomed data."""
    finer, large, odd, set_tails, clear_tails = 0, 0, 0, 0, 0
    for i in range(values.size):
        tail = np.float32(values[i]).view(np.uint32) & 7
        set_tails, clear_tails = set_tails + (tail == 7), clear_tails + (tail == 0)
    if set_tails > 8 and set_tails + clear_tails == values.size:
        return True
    if np.float32(step).view(np.uint32) & 0x7FFFFF:
        return False
    octave = U64(np.float64(_largest(values)).view(U64) >> U64(52) << U64(52)).view(np.float64)
    for value in values:
        k, is_large = value / np.float32(step), abs(value) >= octave
        finer += (k != np.rint(k)) & (256 * k == np.rint(256 * k))
        large, odd = large + is_large, odd + (is_large & (k / 2 != np.rint(k / 2)))
    return 32 * finer > values.size or (large > 12 and odd == 0)


@kernel
def _find_gaps(values: np.ndarray, gaps: np.ndarray) -> tuple[int, float, bool]:
    """List the gaps between sorted samples that rounding cannot explain.

    Returns their number, that rounding's error, and whether the samples are float32.
    """
    largest, precision, count = max(-values[0], values[-1]), _precision(values), 0
    error = max(3 * precision, 2.0**-40) * largest
    for i in range(values.size - 1 if 1e-24 < largest < 1e24 else 0):
        gaps[U64(count)] = values[i + 1] - values[i]
        count += values[i + 1] - values[i] > error
    return count, error, precision > 1e-10


@inline
def _refine(gaps: np.ndarray, step: float) -> tuple[float, float]:
    """Sharpen a step on ever larger gaps; and the share of the gaps that are multiples of it."""
    length, steps, hits = step, 1.0, 0
    for i in range(gaps.size):
        ratio = gaps[i] * steps / length
        whole = np.rint(ratio)
        if whole > 0 and abs(ratio - whole) < 0.15:
            length, steps = (length + gaps[i], steps + whole) if hits else (gaps[i], whole)
            hits += 1
        elif i > 16 + 3 * hits:
            break
    return length / steps, hits / gaps.size


@kernel
def _find_step(gaps: np.ndarray, finest: float) -> float:
    """The step of which most of the sorted `gaps` are multiples, or zero."""
    best, most = 0.0, 0.7 if gaps.size > 30 else 0.99
    for parts in range(1, 5):  # a sparse band may have no two samples on neighbouring points
        for rank in (gaps.size // 4, gaps.size // 16, 0):  # stray samples make the smallest gaps
            step, share = _refine(gaps, gaps[rank] / parts)
            if share > most and step > finest:
                best, most = step, share + 0.03
            if most > 1:
                return best
    return best


@inline
def _anchor(values: np.ndarray, step: float) -> float:
    """The sample whose gap to the next is nearest to whole steps."""
    anchor, least = values[0], math.inf
    for i in range(values.size - 1):
        gap = values[i + 1] - values[i]
        miss = abs(gap - step * max(np.rint(gap / step), 1.0))
        anchor, least = (values[i], miss) if miss < least else (anchor, least)
    return anchor


@inline
def _regress(values: np.ndarray, anchor: float, step: float, tolerance: float) -> tuple[float, float]:
    """Least-squares anchor and step, from the sorted samples near the line, for corrections to be rare."""
    floor, scale = 0.05 * max(-values[0], values[-1]), 1 / step
    total = k_sum = kk_sum = e_sum = ke_sum = 0.0
    for value in values:
        k, share = np.rint((value - anchor) * scale), floor / max(abs(value), floor)
        error, weight = value - anchor - k * step, share * share
        if abs(error) <= tolerance:
            total, k_sum, kk_sum = total + weight, k_sum + weight * k, kk_sum + weight * k * k
            e_sum, ke_sum = e_sum + weight * error, ke_sum + weight * k * error
    slope = (total * ke_sum - k_sum * e_sum) / (total * kk_sum - k_sum * k_sum)
    return anchor + (e_sum - slope * k_sum) / total, step + slope


@kernel
def _fit(values: np.ndarray, step: float, error: float) -> tuple[float, float]:
    anchor = _anchor(values, step)
    for tolerance in (step / 4, error):
        anchor, step = _regress(values, anchor, step, tolerance) if step > 0 else (0.0, 0.0)
    return anchor, step


@kernel
def _misses(padded: np.ndarray, size: int, line: Line) -> int:
    """How many of the first `size` samples are not points of a line; more than all if the line is of no use."""
    count = 0
    for i in range(0, size, WIDTH):
        ks = nearest(load(padded, i), line, I64(-REACH), I64(2 * REACH - 1)) - REACH
        count += bit_count(low_bits(packed(points(ks, line) != load(padded, i)), min(size - i, WIDTH)))
    return count if is_valid(line) else size + 1


def _formulas(anchor: float, step: float, single: bool) -> list[Line]:
    """Lines that programs are likely to have used, with the points of the fitted one."""
    product, quotient = PRODUCT + SINGLE * single, QUOTIENT + SINGLE * single
    fitted = Line(product, step, anchor)
    if abs(math.remainder(anchor, step)) >= step / 16:  # the line does not pass through zero
        return [fitted]
    step = anchor / round(anchor / step) if not single and abs(anchor) > step else step
    neighbours = math.nextafter(step, 0), math.nextafter(step, math.inf)
    gains = [float(f"{step:.6g}"), float(np.float32(step)), step, *neighbours]
    divisors = [float(f"{1 / step:.6g}"), float(np.float32(1 / step))]
    quick, *others = (Line(product, gain, 0.0) for gain in gains)  # a product is quicker than a quotient
    return [quick, *(Line(quotient, divisor, 0.0) for divisor in divisors), *others, fitted]


def search(padded: np.ndarray, size: int) -> Line | None:
    """The line of the first `size` float64 samples, which get sorted. A vector's worth of room follows them."""
    values, gaps = padded[:size], np.empty(size)
    values.sort()
    count, error, single = _find_gaps(values, gaps) if size else (0, 0.0, False)
    gaps = gaps[:count]
    gaps.sort()
    step = _find_step(gaps, 1.5 * error) if count > 3 else 0.0
    if not step or is_short_mantissa(values, step):
        return None
    anchor, step = _fit(values, step, error)
    if not (step > error and on_line(values, anchor, step)):
        return None
    best, fewest = None, size + 1
    for line in _formulas(anchor, step, single):
        count = _misses(padded, size, line)
        if count < fewest and (count < (1 - ON_LINE) * size or on_line(values, line.offset, step_of(line))):
            best, fewest = line, count
        if not fewest:
            break
    return best
