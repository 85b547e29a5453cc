"""The files that cubes arrive in: ENVI, .npy, TIFF, HDF5, netCDF-4 and headerless data.

A source is member files, and each member is opaque bytes plus cubes. A format module only locates the cubes.

To archive an input::

    with scan(path, Options(...)) as source:
        source.notes             # what to tell the user
        source.recipe()          # JSON-able: all that restoring needs besides the opaque bytes and the samples
        for member in source.members:   # the data file first; name, path, size, mtime_ns, exact, changed()
            member.opaque()      # an iterator of bounded chunks
        for cube in source.cubes:       # there may be none
            cube.read(...)       # a `Cube`, with `interleave`; cheapest in windows of whole lines

To get the files back, or to compare an archive with files::

    recipe = Recipe.parse(stored)    # checks everything, names included; raises DamageError
    with Restorer(recipe, paths) as target:      # or Comparer; one path for each of `recipe.members`
        target.write_opaque(member_index, chunks)    # once for every member, before the windows
        target.write(cube_index, line, sample, window)   # [band, line, sample]; any order, any thread
        target.finish()

`Restorer.finish` reads re-compressed members back and checks their samples. `Comparer` raises `DamageError` at the
first difference: of bytes for an exact member, of samples and metadata for the others. Renaming, syncing and
modification times are left to the caller.

`open_cube` serves `cubezip.open`, `claimed_files` says which files an input stands for without reading its samples,
and `CubeWriter` writes a new ENVI pair or .npy file.
"""

from cubezip.formats.band_axis import find_band_axis
from cubezip.formats.compare import Comparer
from cubezip.formats.detect import claimed_files, open_cube, recognised_files, scan, scan_opaque
from cubezip.formats.flat import headerless_recipe
from cubezip.formats.options import Options
from cubezip.formats.recipe import Recipe, is_safe_name
from cubezip.formats.restore import Assembler, Restorer
from cubezip.formats.source import Member, Source, SourceCube
from cubezip.formats.writer import CubeWriter, header_path

__all__ = [
    "Assembler",
    "Comparer",
    "CubeWriter",
    "Member",
    "Options",
    "Recipe",
    "Restorer",
    "Source",
    "SourceCube",
    "claimed_files",
    "find_band_axis",
    "header_path",
    "headerless_recipe",
    "is_safe_name",
    "open_cube",
    "recognised_files",
    "scan",
    "scan_opaque",
]
