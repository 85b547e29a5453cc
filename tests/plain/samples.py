"""format-samples.md: the head and the three parts of the side bytes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from . import forms
from .fields import require
from .patterns import CODED, LOOSE, Patterns
from .side_bits import Bits, signed
from .stages import note

KEYS, LATTICE, GRID = range(3)
HEAD_FIELDS = 10


@dataclass
class Band:
    form: int
    base: int
    top: int
    step: int
    shift: int
    tabled: int
    pattern: int
    flagged: list
    kinds: np.ndarray = None
    coded: np.ndarray = None
    table: list = None


class Preparation:
    """The state that carries from one segment to the next."""

    def __init__(self, dtype, live):
        self.dtype, self.live = dtype, live
        self.head = [0] * HEAD_FIELDS
        self.patterns, self.lattice = Patterns(live), forms.Lattice()

    def read_bands(self, side_bytes, count):
        """Parts 1 and 2."""
        self.bits = bits = Bits(side_bytes, len(self.live))
        bands = []
        for changes in zip(*[bits.list(count) for _ in range(HEAD_FIELDS)], strict=True):
            self.head = [(before + signed(v)) % 2**64 for before, v in zip(self.head, changes, strict=True)]
            bands.append(Band(*self.head[:7], flagged=self.head[7:]))
        bits.next_part()
        for band in bands:
            require(band.form in (KEYS, LATTICE, GRID), f"form {band.form} is known")
            require(band.top < 2**21 and (band.top or band.form == KEYS) and band.tabled < 2, "a band's head")
            band.kinds = self.patterns.read(bits, band.pattern)
            band.coded = self.live & (band.kinds == CODED)
        for band in bands:
            if band.tabled:
                require(band.shift == 0 and band.form != GRID, "a table's band has no shift and no grid")
                require(1 <= band.top <= min(65535, 8 * len(self.live)), "a table's top is within its limits")
                band.table = forms.read_table(bits, band.top)
        bits.next_part()
        return bands

    def restore(self, bands, codes):
        """Part 3. Gives the bits of each band's live cells."""
        bits, dtype = self.bits, self.dtype
        planes = np.zeros((len(bands), len(self.live)), f"<u{dtype.itemsize}")
        order = [i for form in (LATTICE, GRID, KEYS) for i, band in enumerate(bands) if band.form == form]
        note("a grid band before a lattice band", (GRID, LATTICE) in pairwise(band.form for band in bands))
        for i in order:
            planes[i, bands[i].coded] = np.array(self.restore_coded(bands[i], codes[i]), planes.dtype)
        for band, plane in zip(bands, planes, strict=True):
            for kind, key in enumerate(band.flagged, 1):
                plane[band.kinds == kind] = forms.bits_from_key(key, dtype)
            note("masked kind 1", band.kinds == 1)
            note("masked kind 2", band.kinds == 2)
            note("masked kind 3", band.kinds == 3)
            for cell in np.flatnonzero(band.kinds == LOOSE):
                note("loose samples")
                plane[cell] = bits.field(8 * dtype.itemsize)
        bits.next_part()
        require(bits.at == 8 * len(bits.data), "the side bytes end with part 3")
        return planes

    def restore_coded(self, band, plane):
        cells = np.flatnonzero(band.coded).tolist()
        codes = plane[cells].tolist()
        if band.tabled:
            note("lattice: with a value table", band.form == LATTICE)
            codes = [band.table[code] for code in codes]
        if band.form == LATTICE:
            return self.lattice.restore(self.bits, band, cells, codes, self.dtype)
        if band.form == GRID:
            return forms.grid(self.bits, band, codes, self.dtype)
        return forms.keys(self.bits, band, codes, self.dtype)
