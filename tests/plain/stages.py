"""A record of the parts of the format that decoding has met, so that a test can tell what its archives cover."""

import re
from pathlib import Path

import numpy as np

met = set()


def note(stage, where=True):
    if stage not in met and np.any(where):
        met.add(stage)


def known():
    """Every stage that this package can note."""
    sources = Path(__file__).parent.rglob("*.py")
    return {stage for source in sources for stage in re.findall(r'\bnote\(\s*"([^"]+)"', source.read_text())}
