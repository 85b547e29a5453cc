"""The golden archives of files and pipes. Each function writes its files into a folder, and returns the data file."""

import gzip
import io
import os
import tempfile
from functools import partial
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import rasterio
import rasterio.shutil
import tifffile

import cubezip
from tests.formats.support import write_envi
from tests.golden import contents
from tests.golden.rewrite import rewritten
from tests.plain.container import CHUNK, Segment
from tests.plain.fields import full_hash
from tests.tile.cubes import smooth

MTIME_NS = 1_600_000_000_000_000_000
CUBE = smooth((3, 18, 20), "u1").astype("u2")
PIXELS = CUBE.transpose(1, 2, 0)
FLOATS = CUBE.astype("f4") / 8
RAW = {"bands": 3, "samples": 20, "dtype": ">u2", "interleave": "bil"}
RAW_BYTES = b"preamble" + CUBE.swapaxes(0, 1).astype(">u2").tobytes() + b"cut"


def envi(folder, interleave, dtype):
    (folder / "a.prj").write_text('LOCAL_CS["bench"]')
    (folder / "a.img.aux.xml").write_text("<PAMDataset>\n" + "  <Metadata/>\n" * 20 + "</PAMDataset>\n")
    (folder / "a.sta").touch()
    return write_envi(folder, CUBE.astype(dtype), interleave, "wavelength = {450, 550, 650}\r\n; Zürich\n")


def envi_with_offsets(folder):
    path = write_envi(folder, CUBE, "bil", "header offset = 5\nmajor frame offsets = {4, 2}\n", "é.img", "é.hdr")
    frames = (b"<%03d" % i + line.tobytes() + b"/>" for i, line in enumerate(CUBE.swapaxes(0, 1)))
    path.write_bytes(b"start" + b"".join(frames) + b"end")
    return path


def envi_gzipped(folder):
    path = write_envi(folder, CUBE, "bsq", "file compression = 1\n")
    path.write_bytes(gzip.compress(CUBE.tobytes(), mtime=1_500_000_000))
    return path


def envi_with_long_sidecar(folder):
    (folder / "a.met").write_bytes(bytes(2**22) + b"the second chunk")
    return write_envi(folder, CUBE)


def npy(folder, array):
    np.save(folder / "a.npy", array)
    return folder / "a.npy"


def headerless(folder):
    (folder / "a.bin").write_bytes(RAW_BYTES)
    return folder / "a.bin"


def other_file(folder):
    (folder / "log.txt").write_text("A file that holds no cube.\n")
    return folder / "log.txt"


def tiff(folder, array, **options):
    tifffile.imwrite(folder / "a.tif", array, photometric="minisblack", **options)
    return folder / "a.tif"


def cut_off_tiff(folder):
    (folder / "a.tif").write_bytes(b"II*\0\xff\xff\0\0" + CUBE[0].tobytes())
    return folder / "a.tif"


def cloud_optimised(folder):
    """With an overview, and tiles that were never written."""
    cube = np.zeros((3, 130, 140), "u2")
    cube[:, :18, :20] = CUBE
    place = {"crs": "EPSG:32616", "transform": rasterio.Affine(30, 0, 500000, 0, -30, 4100000)}
    with rasterio.MemoryFile() as memory, memory.open("GTiff", 140, 130, 3, dtype="uint16", **place) as image:
        image.write(cube)
        rasterio.shutil.copy(image, folder / "a.tif", "COG", blocksize=128, compress="deflate", sparse_ok=True)
    return folder / "a.tif"


def hdf5(folder, filters):
    """A dataset for each set of filters. Its chunks overhang every axis, and some are never written."""
    with h5py.File(folder / "a.h5", "w") as file:
        file.attrs["title"] = "golden"
        file["wavelengths"] = [450.0, 550.0, 650.0]
        file["whole"] = FLOATS[:, :8].astype(">f4")
        for i, options in enumerate(filters):
            dataset = file.create_dataset(
                f"group/{i}", (1, 3, 30, 20), "u2", chunks=(1, 2, 10, 12), fillvalue=9, **options
            )
            dataset[0, :, :18] = CUBE
        file.create_dataset("overhanging", data=CUBE[:, :9], chunks=(2, 6, 12))
    return folder / "a.h5"


def netcdf(folder, **options):
    with netCDF4.Dataset(folder / "a.nc", "w") as file:
        for name, size in zip(["y", "x", "band"], PIXELS.shape, strict=True):
            file.createDimension(name, size)
        variable = file.createVariable("radiance", "f4", ["y", "x", "band"], fill_value=-9999, **options)
        variable[:] = FLOATS.transpose(1, 2, 0)
    return folder / "a.nc"


def compress_its_folder(path):
    cubezip.compress_folder(path.parent, path.parent.with_name("archives"))
    return (path.parent.with_name("archives") / f"{path.name}.cubez").read_bytes()


def compress_file(path, **options):
    return Path(cubezip.compress_file(path, **options).path).read_bytes()


def of_files(write, packing="plain", compress=compress_file, **options):
    with tempfile.TemporaryDirectory() as top:
        folder = Path(top, "files")
        folder.mkdir()
        data_file, files = write(folder), {}
        for path in sorted(folder.iterdir()):
            os.utime(path, ns=(MTIME_NS, MTIME_NS))
            kind = packing if path == data_file else "plain"
            files[path.name] = {
                "packing": kind,
                "mtime_ns": MTIME_NS,
                "sha256": contents.of_file(path.read_bytes(), kind),
            }
        return compress(data_file, **options), {"files": files}


def strided():
    """The format allows bytes between samples, but no input has them yet. So an archive is given another layout."""
    after = (np.arange(CUBE.size) % 251).astype("u1").reshape(CUBE.shape)
    content = np.rec.fromarrays([CUBE, after]).tobytes()[:-1]
    stream = b"".join(part.tobytes() for part in (after[:-1, -1, -1], after[:, :-1, -1], after[..., :-1]))

    def spread_out(description, blocks):
        (member,) = description.notes["source"]["members"]
        member["size"] = len(content)
        member["cubes"][0].update(offset=0, strides=[3 * 20 * 18, 3 * 20, 3])
        (place,) = (i for i, block in enumerate(blocks) if block.kind == CHUNK)
        blocks[place] = blocks[place]._replace(height=len(stream), runs=[[Segment(1, stream, full_hash(stream))]])

    archive, expected = of_files(partial(npy, array=CUBE), band_axis=0)
    expected["files"]["a.npy"]["sha256"] = contents.sha256(content)
    return rewritten(archive, spread_out), expected


def of_pipe(data, **options):
    archive = io.BytesIO()
    cubezip.compress_file(io.BytesIO(data), archive, **options)
    return archive.getvalue(), {"piped": contents.sha256(data)}


def cases():
    """Each archive's name, and a function that gives it and its entry in the manifest."""
    for interleave, dtype, level in ("bsq", "<u2", "fast"), ("bil", ">i2", "default"), ("bip", ">c8", "max"):
        yield f"envi-{interleave}", partial(of_files, partial(envi, interleave=interleave, dtype=dtype), level=level)
    yield "envi-offsets", partial(of_files, envi_with_offsets)
    yield "envi-gzip", partial(of_files, envi_gzipped, "gzip")
    yield "envi-gzip-exact", partial(of_files, envi_gzipped, exact=True)
    yield "envi-long-sidecar", partial(of_files, envi_with_long_sidecar)

    yield "npy", partial(of_files, partial(npy, array=PIXELS.copy()), band_axis=2)
    yield "npy-fortran", partial(of_files, partial(npy, array=np.asfortranarray(FLOATS)), band_axis=0)
    yield "npy-without-cube", partial(of_files, partial(npy, array=np.arange(50)))
    yield "headerless", partial(of_files, headerless, offset=8, allow_short=True, **RAW)
    yield "opaque", partial(of_files, other_file, compress=compress_its_folder)
    yield "strided", strided
    yield "piped", partial(of_pipe, RAW_BYTES, offset=8, **RAW)

    together, planes = {"array": PIXELS, "planarconfig": "contig"}, {"array": CUBE, "planarconfig": "separate"}
    floats = together | {"array": FLOATS.transpose(1, 2, 0)}
    tiffs = {
        "strips": planes | {"rowsperstrip": 8},
        "tiles": together | {"tile": (16, 16)},
        "lzw": together | {"compression": "lzw", "predictor": 2, "rowsperstrip": 8, "byteorder": ">"},
        "deflate": floats | {"compression": "zlib", "predictor": 3, "tile": (16, 16)},
        "packbits": planes | {"compression": "packbits", "rowsperstrip": 8},
        "lzma": planes | {"compression": "lzma", "tile": (16, 16), "bigtiff": True},
        "zstd-pages": {"array": CUBE, "compression": "zstd", "predictor": 2},
    }
    for name, options in tiffs.items():
        packing = "tiff" if "compression" in options else "plain"
        yield f"tiff-{name}", partial(of_files, partial(tiff, **options), packing)
    yield "tiff-cut-off", partial(of_files, cut_off_tiff, exact=True)
    yield "tiff-cloud-optimised", partial(of_files, cloud_optimised, "tiff")

    filters = [{"compression": "gzip", "shuffle": True, "fletcher32": True}, {"compression": "lzf"}, {}]
    yield "hdf5", partial(of_files, partial(hdf5, filters=[{}]), band_axis=0)
    yield "hdf5-compressed", partial(of_files, partial(hdf5, filters=filters), "hdf5", band_axis=0)
    yield "netcdf", partial(of_files, netcdf)
    yield "netcdf-compressed", partial(of_files, partial(netcdf, zlib=True, chunksizes=(10, 12, 3)), "hdf5")
