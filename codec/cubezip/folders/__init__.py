"""Whole folders, local or remote: one job for each input, on local threads or on a Dask cluster."""

from cubezip.folders.api import compress_folder, decompress_folder, verify_folder
from cubezip.folders.jobs import FileResult
from cubezip.folders.plan import FolderError

__all__ = ["FileResult", "FolderError", "compress_folder", "decompress_folder", "verify_folder"]
