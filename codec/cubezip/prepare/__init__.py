"""Samples of any type to small non-negative codes and side bytes, and back, bit for bit.

A tile's `repeats` go first. `split` then takes each segment through the steps below, and `join` takes it back.

A survey of each band (`ranges`, `fence`, `crowds`) decides what `masks` leaves out. A form (`integers`, `floats`) turns
the rest into codes, and a `table` closes their gaps. The `head` names these choices. All but the codes goes into the
`side` bytes, as `bits`, `lists` and `runs`. Only the encoder needs the survey and the modules that end in `_choice`.
"""

from cubezip.prepare.head import CODE_BITS, Bands
from cubezip.prepare.join import Joiner
from cubezip.prepare.split import Splitter

__all__ = ["CODE_BITS", "Bands", "Joiner", "Splitter"]
