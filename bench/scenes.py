"""Large scenes that are quick to make."""

import numpy as np

from cubezip.formats import CubeWriter, header_path


def repeated(scene, copies):
    """The scene below itself, again and again. No tile sees a repeat if the scene is as high as a strip."""
    return np.tile(scene.array(), (1, copies, 1))


def write_envi(path, array, interleave):
    with CubeWriter(path, array.shape, array.dtype, header=header_path(path), interleave=interleave) as writer:
        writer.write(0, 0, array)
    return path
