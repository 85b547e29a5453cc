"""Archive sizes are under version control, so that a change to them shows in review."""

import pytest

from tests.corpus import sizes

# On another machine the last bit of a scene's sample can differ, and with it a few bytes of the archive.
TOLERANCE = 0.001


@pytest.mark.parametrize("level", sizes.LEVELS)
@pytest.mark.parametrize("name", sizes.CUBES)
def test_the_size_is_the_committed_one(name, level):
    growth = sizes.measure(name, level) / sizes.committed(name, level) - 1
    assert growth <= TOLERANCE, f"the archive has grown by {growth:.2%}"
    assert growth >= -TOLERANCE, f"the archive has shrunk by {-growth:.2%}: run python -m tests.corpus.sizes"
