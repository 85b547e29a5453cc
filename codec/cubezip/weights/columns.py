"""What each number in a band's row of model parameters means."""

import numpy as np

SCALE_WEIGHTS = 4
LOCAL_WEIGHTS = 8
REACHES = (3, 4, LOCAL_WEIGHTS)  # how many of them a band may use: the nearest pixels, the column's mean, the rest
KNOTS = 9
MAX_TAPS = 48

STRETCH = 0  # not zero where the band starts a stretch
MEAN = 1  # change of the band's mean residual size, in eighths of an octave
SHAPE = 2  # change of the residuals' distribution
SCALE = 3  # changes of the weights of the expected residual size
REACH = SCALE + SCALE_WEIGHTS  # change of the index into REACHES
LOCAL = REACH + 1  # changes of the spatial filter's weights
CURVE = LOCAL + LOCAL_WEIGHTS  # the GRNN's curve: its span, where it starts, and its knots
TAPS = CURVE + 2 + KNOTS  # spectral weights: the constant, then the earlier planes from the newest back
COLUMNS = TAPS + MAX_TAPS
WHOLE = STRETCH, MEAN, SHAPE, REACH  # these have no exponent

_FIRSTS = np.array([STRETCH, MEAN, SHAPE, SCALE, REACH, LOCAL, CURVE, CURVE + 2, TAPS, TAPS + 1, TAPS + 2, TAPS + 4])
GROUPS = _FIRSTS[np.searchsorted(_FIRSTS, np.arange(COLUMNS), "right") - 1].astype(np.int64)
