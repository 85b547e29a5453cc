"""Choose the few bands that best stand for a cube.

`api` checks a request and gathers the cube's `statistics`. One of the `methods` scores or searches those, a ranking may
go through `decorrelation`, and the result is a `selection`.
"""

from cubezip.bands.api import select
from cubezip.bands.decorrelation import MEASURES
from cubezip.bands.methods import DEFAULT_METHOD, METHODS
from cubezip.bands.preview import quicklook, rgb
from cubezip.bands.selection import Selection, read_selection

__all__ = ["DEFAULT_METHOD", "MEASURES", "METHODS", "Selection", "quicklook", "read_selection", "rgb", "select"]
