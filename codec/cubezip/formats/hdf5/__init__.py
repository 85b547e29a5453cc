"""HDF5 and netCDF-4, through h5py."""

from cubezip.formats.hdf5.contents import contents
from cubezip.formats.hdf5.datasets import compressed_cubes, scan_hdf5, write_chunks
from cubezip.formats.hdf5.opening import is_hdf5

__all__ = ["compressed_cubes", "contents", "is_hdf5", "scan_hdf5", "write_chunks"]
