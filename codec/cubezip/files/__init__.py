"""Files to archives and back: what the command line calls."""

from cubezip.files.compress import archive_of_data, archive_path, compress_file, source_files
from cubezip.files.decompress import decompress_file, restored_paths
from cubezip.files.extraction import extract
from cubezip.files.salvage import salvage_file
from cubezip.files.summary import ArchiveInfo, info
from cubezip.files.verification import verify

__all__ = [
    "ArchiveInfo",
    "archive_of_data",
    "archive_path",
    "compress_file",
    "decompress_file",
    "extract",
    "info",
    "restored_paths",
    "salvage_file",
    "source_files",
    "verify",
]
