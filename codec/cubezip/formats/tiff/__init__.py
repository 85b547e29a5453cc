"""TIFF, BigTIFF and GeoTIFF, through tifffile."""

from cubezip.formats.tiff.images import compressed_cubes, contents, is_tiff, scan_tiff, write_chunks

__all__ = ["compressed_cubes", "contents", "is_tiff", "scan_tiff", "write_chunks"]
