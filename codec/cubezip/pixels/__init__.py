"""The valid bands and pixels of a cube, read window by window in bounded memory."""

from cubezip.pixels.fill import missing
from cubezip.pixels.reading import Source, Window, as_cube
from cubezip.pixels.surveys import SAMPLE_SAMPLES, NothingValidError, Survey, survey

__all__ = ["SAMPLE_SAMPLES", "NothingValidError", "Source", "Survey", "Window", "as_cube", "missing", "survey"]
