"""Samples of any type to small non-negative codes and side bytes, and back, bit for bit.

A survey of each band (`ranges`, `fence`, `crowds`) decides what `masks` leaves out. A form (`integers`, `floats`) turns
the rest into codes, and a `table` closes their gaps. The `head` names these choices. Only the encoder needs the survey
and the modules that end in `_choice`.
"""

from cubezip.prepare.head import CODE_BITS, Bands
from cubezip.prepare.join import Joiner
from cubezip.prepare.split import Splitter

__all__ = ["CODE_BITS", "Bands", "Joiner", "Splitter"]
