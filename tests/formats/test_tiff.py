import sys

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from rasterio.transform import Affine

from cubezip.errors import DamageError, InputError, MissingExtraError
from cubezip.formats import Comparer, Restorer, claimed_files, scan
from cubezip.formats.tiff.chunks import TiffCube
from cubezip.metadata import Metadata
from tests.formats.support import feed, header_text, metadata, noise, pixels, round_trip, same_bits

CUBE = noise((5, 37, 45), "i2") % 50
TRANSFORM = (500000.0, 30.0, 0.0, 4000000.0, 0.0, -30.0)
TILES = {"tiled": True, "blockxsize": 16, "blockysize": 32}


def write(path, cube=CUBE, note="kept", window=None, **profile):
    size = dict(zip(("count", "height", "width"), cube.shape, strict=True))
    profile = {"crs": "EPSG:32633", "transform": Affine.from_gdal(*TRANSFORM), "nodata": 77} | size | profile
    with rasterio.open(path, "w", driver="GTiff", dtype=cube.dtype.name, **profile) as file:
        file.write(cube if window is None else cube[:, :32, :16], window=window)
        file.update_tags(note=note)
        for band in range(len(cube)):
            file.update_tags(band + 1, wavelength=400 + band, wavelength_units="nm", bbl=int(band != 2))
    return path


def as_gdal_reads(path, **keywords):
    with rasterio.open(path, **keywords) as file:
        return file.read().tobytes(), file.profile, file.tags(), file.tags(1), file.tags(ns="IMAGE_STRUCTURE")


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize("blocks", [{"blockysize": 1}, {"blockysize": 5}, TILES], ids=["rows", "strips", "tiles"])
@pytest.mark.parametrize(
    "profile",
    [
        {},
        {"bigtiff": "yes", "endianness": "big"},
        {"compress": "lzw"},
        {"compress": "packbits"},
        {"compress": "deflate", "predictor": 2, "endianness": "big"},
        {"compress": "zstd", "bigtiff": "yes"},
    ],
    ids=str,
)
def test_geotiff(tmp_path, interleave, blocks, profile):
    path = write(tmp_path / "a.tif", interleave=interleave, **blocks, **profile)
    assert same_bits(pixels(path), CUBE)
    source = round_trip(path, tmp_path / "out")
    assert (len(source.cubes), source.exact) == (1, "compress" not in profile)
    assert as_gdal_reads(tmp_path / "out/a.tif") == as_gdal_reads(path)
    assert (tmp_path / "out/a.tif").stat().st_size < 1.1 * path.stat().st_size


@pytest.mark.parametrize("predictor", [1, 2, 3])
@pytest.mark.parametrize("endianness", ["little", "big"])
def test_floats_keep_their_bits(tmp_path, predictor, endianness):
    cube = noise((3, 40, 20), "f4")
    path = write(tmp_path / "a.tif", cube, compress="lzw", predictor=predictor, endianness=endianness, **TILES)
    assert pixels(path).astype("f4").tobytes() == as_gdal_reads(path)[0]
    assert len(round_trip(path, tmp_path / "out").cubes) == 1
    assert as_gdal_reads(tmp_path / "out/a.tif") == as_gdal_reads(path)


@pytest.mark.parametrize("transform", [TRANSFORM, (1.0, 3.0, 4.0, 2.0, 4.0, -3.0)])
@pytest.mark.parametrize("anchor", ["Area", "Point"])
def test_metadata(tmp_path, transform, anchor):
    path = write(tmp_path / "a.tif", transform=Affine.from_gdal(*transform), nodata=15000)
    with rasterio.open(path, "r+") as file:
        file.update_tags(AREA_OR_POINT=anchor)
    found = metadata(path)
    assert (found.wavelengths, found.wavelength_units, found.bad_bands) == ((400, 401, 402, 403, 404), "nm", (2,))
    with rasterio.open(path) as file:
        assert (found.fill, found.crs, found.transform) == (15000, "EPSG:32633", file.transform.to_gdal())


def test_metadata_in_sidecars(tmp_path):
    path = write(tmp_path / "a.tif", profile="baseline")
    assert (tmp_path / "a.tif.aux.xml").exists()
    found = metadata(path)
    assert (found.wavelengths[1], found.bad_bands, found.fill, found.transform) == (401, (2,), 77, TRANSFORM)
    assert "32633" in found.crs
    (tmp_path / "a.tif.aux.xml").write_text("<broken")
    (tmp_path / "a.tfw").write_text("30\n0\n0\n-30\n500015\n3999985\n")
    (tmp_path / "a.prj").write_text('PROJCS["x"]\n')
    assert metadata(path) == Metadata(fill=77, transform=TRANSFORM, crs='PROJCS["x"]')


def test_a_cloud_optimised_file_stays_one(tmp_path, sample_cube, caplog):
    cube, path = np.tile(sample_cube[:4], (1, 5, 5))[:, :300, :280], tmp_path / "a.tif"
    rasterio.shutil.copy(write(tmp_path / "b.tif", cube), path, driver="COG", blocksize=128, compress="deflate")
    assert same_bits(pixels(path), cube)
    source = round_trip(path, tmp_path / "out", window=(100, 128))
    assert [cube.name for cube in source.cubes] == ["", "overview 1", "overview 2"]
    caplog.clear()
    for keywords in ({}, {"overview_level": 0}, {"overview_level": 1}):
        assert as_gdal_reads(tmp_path / "out/a.tif", **keywords) == as_gdal_reads(path, **keywords)
    assert not caplog.records
    content = (tmp_path / "out/a.tif").read_bytes()
    with tifffile.TiffFile(tmp_path / "out/a.tif") as file:
        chunks = [
            chunk for page in file.pages[::-1] for chunk in zip(page.dataoffsets, page.databytecounts, strict=True)
        ]
    assert chunks == sorted(chunks)
    assert all(int.from_bytes(content[offset - 4 : offset], "little") == length for offset, length in chunks)


@pytest.mark.parametrize("profile", [{}, {"compress": "deflate"}])
def test_tiles_that_were_never_written_stay_so(tmp_path, profile):
    path = write(tmp_path / "a.tif", window=((0, 32), (0, 16)), sparse_ok=True, **TILES, **profile)
    assert pixels(path).tobytes() == as_gdal_reads(path)[0]
    assert (pixels(path)[:, 32:] == 77).all()
    round_trip(path, tmp_path / "out")
    assert as_gdal_reads(tmp_path / "out/a.tif") == as_gdal_reads(path)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("axis", [0, 2])
def test_a_stack_of_pages(tmp_path, sample_cube, compression, axis):
    cube = sample_cube[:40, :30, :35]
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(cube, 0, axis), compression=compression)
    assert same_bits(pixels(tmp_path / "a.tif"), cube)
    round_trip(tmp_path / "a.tif", tmp_path / "out")
    assert same_bits(tifffile.imread(tmp_path / "out/a.tif"), np.moveaxis(cube, 0, axis))


@pytest.mark.parametrize(
    ("profile", "options"), [({"compress": "jpeg"}, {}), ({"nbits": 7}, {}), ({"compress": "lzw"}, {"exact": True})]
)
def test_what_cannot_be_redone_is_kept_as_bytes_and_still_opens(tmp_path, profile, options):
    path = write(tmp_path / "a.tif", CUBE.astype("u1"), interleave="band", **profile)
    source = round_trip(path, tmp_path / "out", **options)
    assert source.exact and not source.cubes and "kept as bytes" in source.notes[0]
    with rasterio.open(path) as file:
        assert np.abs(pixels(path).astype(int) - file.read()).max() <= ("jpeg" in profile.values())


def test_an_envi_header_beside_it(tmp_path):
    path, header = write(tmp_path / "a.tif"), tmp_path / "a.hdr"
    header.write_text(header_text(CUBE, "tif") + "fwhm = {1, 2, 3, 4, 5}\n")
    (tmp_path / "a.tfw").write_text("30")
    assert claimed_files(path) == claimed_files(header) == [path, header, tmp_path / "a.tfw"]
    assert (metadata(header).fwhm, metadata(header).fill) == ((1, 2, 3, 4, 5), 77)
    header.write_text(header_text(CUBE, "bsq"))  # of some a.img
    assert header not in claimed_files(path)


def test_comparing_looks_at_samples_and_metadata_but_not_at_bytes(tmp_path):
    changed = CUBE.copy()
    changed[3, 20, 30] += 1
    with scan(write(tmp_path / "a.tif", compress="deflate")) as source:
        feed(source, Comparer, [write(tmp_path / "b.tif", compress="deflate", zlevel=1)])
        with pytest.raises(DamageError, match="band 3, line 20, sample 30"):
            feed(source, Comparer, [write(tmp_path / "b.tif", changed, compress="deflate")])
        with pytest.raises(DamageError, match="metadata"):
            feed(source, Comparer, [write(tmp_path / "b.tif", note="lost", compress="deflate")])


def test_restored_samples_are_checked(tmp_path, monkeypatch):
    with scan(write(tmp_path / "a.tif", compress="lzw")) as source:
        monkeypatch.setattr(TiffCube, "repacked", lambda cube, *at: cube.encode(cube.spooled_chunk(*at) + 1, None))
        with pytest.raises(DamageError, match="samples"):
            feed(source, Restorer, [tmp_path / "b.tif"])


@pytest.mark.parametrize("kept", [6, 2000])
def test_a_cut_off_file(tmp_path, kept):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, CUBE, planarconfig="separate", photometric="minisblack")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="--allow-short"):
        scan(path)
    assert round_trip(path, tmp_path / "out", allow_short=True).exact


def test_a_damaged_strip_points_to_exact(tmp_path):
    path = write(tmp_path / "a.tif", compress="deflate")
    with tifffile.TiffFile(path) as file, path.open("r+b") as handle:
        handle.seek(file.pages[0].dataoffsets[0] + 9)
        handle.write(bytes(20))
    with pytest.raises(InputError, match="--exact"):
        pixels(path)
    assert round_trip(path, tmp_path / "out", exact=True).exact


@pytest.mark.parametrize("part", ["directory", "tag"])
def test_a_strip_that_covers_other_data_is_never_archived(tmp_path, part):
    path = tmp_path / "a.tif"
    with tifffile.TiffWriter(path) as file:
        file.write(CUBE[0], compression="zlib", description="a long enough note")
        file.write(CUBE[1, ::2, ::2], subfiletype=1)
    with tifffile.TiffFile(path) as file:
        page, content = file.pages[0], bytearray(path.read_bytes())
        at, value = {
            "directory": (page.tags["StripByteCounts"].valueoffset, file.pages[1].offset + 9 - page.dataoffsets[0]),
            "tag": (page.tags["ImageDescription"].offset + 8, page.dataoffsets[0] + 3),
        }[part]
    content[at : at + 4] = value.to_bytes(4, "little")
    path.write_bytes(content)
    assert same_bits(pixels(path), CUBE[:1])
    with pytest.raises(InputError, match=r"damaged.*--exact"), scan(path) as source:
        source.recipe()
    assert round_trip(path, tmp_path / "out", exact=True).exact


def test_offsets_that_could_not_be_written_back_keep_the_file_as_bytes(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, CUBE[0], compression="zlib", rowsperstrip=8)
    with tifffile.TiffFile(path) as file, path.open("r+b") as handle:
        handle.seek(file.pages[0].tags["StripOffsets"].offset + 2)
        handle.write(bytes([tifffile.DATATYPE.SRATIONAL]))
    assert round_trip(path, tmp_path / "out").exact


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    path = write(tmp_path / "a.tif")
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(MissingExtraError, match=r"\[tiff\]"):
        scan(path)


def test_a_lone_strip_that_was_never_written(tmp_path):
    profile = {"width": 9, "height": 4, "count": 1, "dtype": "uint16", "sparse_ok": True}
    rasterio.open(tmp_path / "a.tif", "w", transform=rasterio.Affine.scale(2), **profile).close()
    assert round_trip(tmp_path / "a.tif", tmp_path / "out").exact
