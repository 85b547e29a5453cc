"""format-samples.md, "Tables", "Keys", "Lattices" and "Grids": from the codes of coded cells to their bits."""

import struct
from itertools import accumulate

import numpy as np

from .fields import require
from .side_bits import twos_complement
from .stages import note

MANTISSA_BITS = {2: 10, 4: 23, 8: 52}


def bits_from_key(key, dtype):
    W = 8 * dtype.itemsize
    key, top_bit = key % 2**W, 2 ** (W - 1)
    if dtype.kind == "f":
        return key ^ top_bit if key & top_bit else key ^ (2**W - 1)
    return key ^ top_bit if dtype.kind == "i" else key


def read_table(bits, top):
    """What replaces each code."""
    note("value table")
    whole = bits.number()
    require(whole <= 65535, "a table's slope is under 65536")
    slope = whole * 2**16 + bits.field(16)
    start = bits.field(16)
    values = bits.sparse(top + 1)
    sums = accumulate(twos_complement(values.get(c, 0), 32) for c in range(top + 1))
    return [min(max((c * slope + start) // 2**16 + total, 0), 65535) for c, total in enumerate(sums)]


def keys(bits, band, codes, dtype):
    require(band.shift <= max(8 * dtype.itemsize - 21, 0), "keys have no more low bits than their type needs")
    note("keys with low bits", band.shift > 0)
    note("keys with a step", band.step > 0)
    note("keys of floats", dtype.kind == "f" and band.top > 0)
    if band.top == band.shift == 0:  # the same as below, and quick for a constant band
        return np.full(len(codes), bits_from_key(band.base, dtype), np.uint64)
    return [
        bits_from_key(band.base + (band.step + 1) * (code * 2**band.shift + bits.field(band.shift)), dtype)
        for code in codes
    ]


class Lattice:
    """The line and its memory."""

    def __init__(self):
        self.kind, self.memory = 0, {}

    def read_line(self, bits):
        kind = bits.number()
        require(kind <= 4 and (kind or self.kind), "a lattice has a line")
        note("lattice: the line stays", kind == 0)
        note("lattice: multiplies", kind in (1, 3))
        note("lattice: divides", kind in (2, 4))
        if kind:
            self.kind, self.memory = kind, {}
            self.gain, self.offset = struct.unpack("<2d", struct.pack("<2Q", bits.field(64), bits.field(64)))
            require(2**-90 <= self.gain <= 2**90, "the gain is within its limits")
            require(self.offset == 0 or 2**-90 <= abs(self.offset) <= 2**90, "the offset is within its limits")

    def restore(self, bits, band, cells, codes, dtype):
        base = twos_complement(band.base, 64)
        require(dtype.kind == "f" and dtype.itemsize > 2 and abs(base) < 2**30, "a lattice's type and base")
        note("lattice: negative base", base < 0)
        self.read_line(bits)
        for c, value in bits.sparse(65536).items():
            note("lattice: memory")
            self.memory[(base + c) % 65536] = self.memory.get((base + c) % 65536, 0) + value
        corrections = bits.sparse(bits.cells)
        note("lattice: corrections by cell", bool(corrections))

        k = base + np.array(codes, int)
        y = (k / self.gain if self.kind in (2, 4) else k * self.gain) + self.offset
        y[np.abs(y) < 2.0**-126] = 0
        if self.kind in (3, 4):
            note("lattice: multiplies, single in a float64", dtype.itemsize == 8 and self.kind == 3)
            note("lattice: divides, single in a float64", dtype.itemsize == 8 and self.kind == 4)
            y = y.astype(np.float32)
        y_bits = y.astype(dtype).view(f"<u{dtype.itemsize}").tolist()
        return [
            (value + self.memory.get(whole % 65536, 0) + corrections.get(cell, 0)) % 2 ** (8 * dtype.itemsize)
            for value, whole, cell in zip(y_bits, k.tolist(), cells, strict=True)
        ]


def grid(bits, band, codes, dtype):
    require(dtype.kind == "f", "only floats have grids")
    W, M = 8 * dtype.itemsize, MANTISSA_BITS[dtype.itemsize]
    base, unused = twos_complement(band.base, 64), band.step // 2
    require(M < band.shift < 4096 and unused <= M, "a grid's shift and step are within their limits")
    require(-(2**24) <= base <= base + band.top < 2**24, "a grid's cells are within their limits")
    note("grid")
    note("grid: unused bits", unused > 0)

    signs, exponents, mantissas = [], [], []
    for code in codes:
        c = base + code
        q = -1 - c if c < 0 else c
        if q > 0:
            L = q.bit_length() - 1
            exponent, mantissa, open_bits = band.shift - M + L, (q << M >> L) - 2**M, max(M - L, 0)
        else:
            exponent, mantissa, open_bits = None, 0, M
        signs.append(c < 0)
        exponents.append(exponent)
        mantissas.append(mantissa + (bits.field(max(open_bits - unused, 0)) << unused))
    note("grid: negative samples", signs)

    for i, exponent in enumerate(exponents):
        if exponent is None:
            d = bits.zeros(8)
            note("grid: exponent near the cell's", d < 8)
            note("grid: exponent in full", d == 8)
            exponents[i] = band.shift - M - 1 - d if d < 8 else bits.field(11)

    samples = [(s << W - 1) + (e << M) + m for s, e, m in zip(signs, exponents, mantissas, strict=True)]
    if band.step % 2:
        note("grid: bit-groomed")
        samples = [sample | 2**unused - 1 if sample >> unused & 1 else sample for sample in samples]
    return [sample % 2**W for sample in samples]
