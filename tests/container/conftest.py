import pytest

from cubezip.container import geometry


@pytest.fixture
def tiny_tiles(monkeypatch):
    """Tiles of 4 x 4 pixels, so that an archive of a few hundred bytes has several."""
    sizes = {"TILE_WIDTH": 4, "TILE_HEIGHT": 4, "FEW_BANDS": 0, "WIDTH_STEP": 1, "MIN_TILE_PIXELS": 1}
    for name, value in (sizes | {"MIN_TILE_SAMPLES": 1, "MIN_FRAME_BYTES": 1, "MIN_RUN_BYTES": 1}).items():
        monkeypatch.setattr(geometry, name, value)
