import subprocess
import sys

import h5py
import netCDF4
import numpy as np
import pytest
import zstandard

from cubezip.errors import DamageError, InputError, MissingExtraError, UsageError
from cubezip.formats import Comparer, Options, compressed, open_cube, scan
from cubezip.formats.hdf5.chunks import Hdf5Cube
from tests.formats.support import feed, metadata, noise, pixels, round_trip, same_bits

CUBE = noise((6, 23, 29), "f4")


def write_netcdf(path, cube=CUBE, title="scene", latitude=1.0, **storage):
    with netCDF4.Dataset(path, "w") as file:
        file.title, file.geotransform = title, [0, 1, 0, 0, 0, -1]
        file.setncattr_string("history", ["one", "two"])
        for name, size in zip(("bands", "downtrack", "crosstrack"), cube.shape, strict=True):
            file.createDimension(name, size)
        for name, values in (("reflectance", cube), ("uncertainty", cube[::-1])):
            variable = file.createVariable(
                name, "f4", ("downtrack", "crosstrack", "bands"), fill_value=-9999, **storage
            )
            variable[:] = values.transpose(1, 2, 0)
        group = file.createGroup("sensor_band_parameters")
        for name, values in {
            "wavelengths": range(400, 406),
            "fwhm": [8] * 6,
            "good_wavelengths": [1] * 5 + [0],
        }.items():
            group.createVariable(name, "f4", ("bands",))[:] = list(values)
        group["wavelengths"].units = "nm"
        file.createVariable("latitude", "f8", ("downtrack", "crosstrack"), zlib=True)[:] = latitude
        file.createVariable("names", str, ("bands",))[:] = np.array(list("abcdef"), object)
    return path


def as_netcdf_reads(group):
    group.set_auto_mask(False)
    variables = {
        name: (found.dimensions, found.filters(), found.chunking(), repr(vars(found)), found[:].view("u1").tobytes())
        for name, found in group.variables.items()
        if found.dtype is not str
    }
    return repr(vars(group)), variables, {name: as_netcdf_reads(child) for name, child in group.groups.items()}


@pytest.mark.parametrize(
    "storage",
    [
        {"contiguous": True},
        {"chunksizes": (5, 7, 4)},
        {"zlib": True},
        {"zlib": True, "shuffle": False, "chunksizes": (5, 7, 4), "complevel": 9},
        {"zlib": True, "fletcher32": True, "chunksizes": (23, 29, 1)},
    ],
    ids=str,
)
def test_netcdf_with_several_cubes(tmp_path, storage):
    path = write_netcdf(tmp_path / "a.nc", **storage)
    assert same_bits(pixels(path, "reflectance"), CUBE)
    source = round_trip(path, tmp_path / "out")
    assert ([cube.name for cube in source.cubes], source.exact) == (
        ["reflectance", "uncertainty"],
        "zlib" not in storage,
    )
    with netCDF4.Dataset(path) as original, netCDF4.Dataset(tmp_path / "out/a.nc") as restored:
        assert as_netcdf_reads(restored) == as_netcdf_reads(original)
    assert (tmp_path / "out/a.nc").stat().st_size < 1.1 * path.stat().st_size
    assert round_trip(path, tmp_path / "exact", exact=True).exact


def test_names_and_metadata(tmp_path):
    path = write_netcdf(tmp_path / "a.nc")
    for name in (None, "radiance"):
        with pytest.raises(UsageError, match="'reflectance', 'uncertainty'"):
            open_cube(path, name)
    found = metadata(path, "/uncertainty")
    assert (found.wavelengths, found.wavelength_units) == (tuple(range(400, 406)), "nm")
    assert (found.fwhm, found.bad_bands, found.fill) == ((8,) * 6, (5,), -9999)
    assert found.transform is None  # it describes another grid than the swath


def test_cf_coordinates_and_a_time_step(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        axes = {"time": [0], "wavelength": np.arange(6), "y": 995 - 10 * np.arange(23), "x": 5 + 10 * np.arange(29)}
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", (name,))[:] = values
        file.createVariable("crs", "i4").crs_wkt = "PROJCS[...]"
        file.createVariable("r", "f4", tuple(axes), zlib=True)[:] = CUBE
        file["r"].grid_mapping = "crs"
    assert same_bits(pixels(tmp_path / "a.nc"), CUBE)
    found = metadata(tmp_path / "a.nc")
    assert (found.transform, found.crs, found.wavelengths) == (
        (0, 10, 0, 1000, 0, -10),
        "PROJCS[...]",
        (0, 1, 2, 3, 4, 5),
    )
    round_trip(tmp_path / "a.nc", tmp_path / "out")


def test_labels_and_map_info_in_groups(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        cube = file.create_dataset("SITE/Reflectance/Reflectance_Data", data=CUBE.transpose(1, 2, 0))
        cube.attrs.update({"Dimension_Labels": "Line, Sample, Wavelength", "Data_Ignore_Value": -9999.0})
        file["SITE/Reflectance/Metadata/Wavelength"] = np.arange(6.0)
        file["SITE/Reflectance/Metadata/Map_Info"] = (
            "UTM, 1.000, 1.000, 7, 9, 1.0, 1.0, 18, North, WGS-84, units=Meters, 0"
        )
    assert same_bits(pixels(tmp_path / "a.h5", "Reflectance_Data"), CUBE)
    found = metadata(tmp_path / "a.h5")
    assert (found.transform, found.crs, found.fill, len(found.wavelengths)) == (
        (7, 1, 0, 9, 0, -1),
        "EPSG:32618",
        -9999,
        6,
    )


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("opening", [{}, {"libver": "latest", "userblock_size": 1024}], ids=["old", "new"])
@pytest.mark.parametrize(
    "storage",
    [{}, {"chunks": True}, {"compression": "gzip", "shuffle": True}, {"compression": "lzf"}, {"compression": "szip"}],
    ids=str,
)
def test_hdf5_with_the_band_axis_anywhere(tmp_path, sample_cube, axis, opening, storage):
    cube, path = sample_cube[:50, :30, :41].astype(">u2"), tmp_path / "a.h5"
    with h5py.File(path, "w", **opening) as file:
        file.create_dataset("g/cube", data=np.moveaxis(cube, 0, axis), **storage)
        file["soft"], file["outside"] = h5py.SoftLink("/g/cube"), h5py.ExternalLink("none.h5", "/x")
    assert same_bits(pixels(path), cube)
    assert same_bits(pixels(path, band_axis=0), np.moveaxis(cube, 0, axis))
    source = round_trip(path, tmp_path / "out")
    assert len(source.cubes) == 1 and f"band axis {axis}" in source.notes[0]
    with h5py.File(tmp_path / "out/a.h5") as file:
        assert same_bits(file["soft"][()], np.moveaxis(cube, 0, axis))


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}, {"compression": "lzf"}], ids=str)
def test_unwritten_chunks_and_padding_keep_the_fill_value(tmp_path, storage):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        cube = file.create_dataset(
            "c", CUBE.shape, "f4", chunks=(4, 8, 8), maxshape=(9, None, 29), fillvalue=7, **storage
        )
        cube[:, 8:] = CUBE[:, 8:]
        expected = cube[()]
    assert same_bits(pixels(tmp_path / "a.h5"), expected)
    round_trip(tmp_path / "a.h5", tmp_path / "out")
    with h5py.File(tmp_path / "out/a.h5", "r+") as file:
        file["c"].resize(24, axis=1)
        assert same_bits(file["c"][:, :23], expected) and (file["c"][:, 23] == 7).all()


def test_zstandard_needs_no_plugin(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        cube = file.create_dataset(
            "c", CUBE.shape, "f4", chunks=CUBE.shape, compression=32015, allow_unknown_filter=True
        )
        cube.id.write_direct_chunk((0, 0, 0), zstandard.compress(CUBE.tobytes()))
    assert same_bits(pixels(tmp_path / "a.h5"), CUBE)
    assert not round_trip(tmp_path / "a.h5", tmp_path / "out").exact


def test_a_lossy_or_unknown_filter_stays_bytes_beside_other_cubes(tmp_path):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("lossy", data=np.random.default_rng(0).random((6, 9, 9)), scaleoffset=2)
        odd = file.create_dataset("odd", (6, 9, 9), "u1", chunks=(6, 9, 9), compression=256, allow_unknown_filter=True)
        odd.id.write_direct_chunk((0, 0, 0), b"secret")
        file.create_dataset("deflated", data=CUBE, compression="gzip")
        file["plain"] = CUBE
    with h5py.File(path) as file:
        assert same_bits(pixels(path, "lossy"), file["lossy"][()])
    source = round_trip(path, tmp_path / "out")
    assert [cube.name for cube in source.cubes] == ["deflated", "plain"]
    assert sum("not known to be lossless" in note for note in source.notes) == 2


def test_comparing_looks_at_samples_and_metadata_but_not_at_bytes(tmp_path):
    changed, other = CUBE.copy(), tmp_path / "b.nc"
    changed[3, 20, 5] = 1
    with scan(write_netcdf(tmp_path / "a.nc", zlib=True)) as source:
        feed(source, Comparer, [write_netcdf(other, zlib=True, complevel=1)])
        for difference, message in [
            ({"cube": changed}, "line 20"),
            ({"title": "x"}, "meta"),
            ({"latitude": 2}, "meta"),
        ]:
            with pytest.raises(DamageError, match=message):
                feed(source, Comparer, [write_netcdf(other, zlib=True, **difference)])


@pytest.mark.parametrize("chunks", [(2, 7, 8), (1, 300, 20)])
def test_each_chunk_is_decompressed_once_in_a_pass(tmp_path, monkeypatch, chunks):
    array, decoded, decode = noise((4, 300, 20)), [], Hdf5Cube.decode
    with h5py.File(tmp_path / "a.h5", "w") as file:
        count = file.create_dataset("c", data=array, chunks=chunks, compression="gzip").id.get_num_chunks()
    monkeypatch.setattr(compressed, "SLAB_LINES", 16)
    monkeypatch.setattr(compressed, "KEPT_LINES", 64)
    with open_cube(tmp_path / "a.h5", options=Options(band_axis=0, threads=2)) as cube:
        monkeypatch.setattr(Hdf5Cube, "decode", lambda cube, data, at: decoded.append(at) or decode(cube, data, at))
        for line in range(0, 300, 30):
            for sample in range(0, 20, 5):
                window = cube.read(range(4), range(line, line + 30), range(sample, sample + 5))
                assert same_bits(window, array[:, line : line + 30, sample : sample + 5])
    assert sorted(decoded) == list(range(count))


def test_a_file_without_cubes_and_a_cut_off_one(tmp_path):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file["image"] = CUBE[0]
    assert round_trip(path, tmp_path / "out").cubes == []
    with pytest.raises(InputError, match="no cube"):
        open_cube(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="--allow-short"):
        scan(path)
    assert round_trip(path, tmp_path / "out", allow_short=True).exact


@pytest.mark.parametrize("layout", ["earliest", "latest"])
@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("most", [(None, 23, 29), (6, None, 29), (6, 23, None), (9, None, 40), (None, 30, None)])
@pytest.mark.parametrize("written", [np.s_[:], np.s_[:4, :5, :7], np.s_[:2]], ids=["all", "a corner", "two bands"])
def test_a_cube_that_can_grow_along_any_axis(tmp_path, layout, compression, most, written):
    path, expected = tmp_path / "a.h5", np.zeros_like(CUBE)
    storage = {"maxshape": most, "chunks": (2, 5, 7), "compression": compression}
    with h5py.File(path, "w", libver=layout) as file:
        file.create_dataset("c", CUBE.shape, CUBE.dtype, **storage)[written] = expected[written] = CUBE[written]
        file.create_dataset("other", data=CUBE[0], maxshape=(23, None), chunks=(5, 7))
    assert same_bits(pixels(path, band_axis=0), expected)
    assert len(round_trip(path, tmp_path / "out", band_axis=0).cubes) == 1
    with h5py.File(tmp_path / "out/a.h5") as file:
        assert same_bits(file["c"][:], expected)


def test_a_chunk_that_could_not_be_written_back_is_never_archived(tmp_path):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w", libver="earliest") as file:
        file.create_dataset("c", data=CUBE, chunks=(2, 23, 29), compression="gzip")
    content = bytearray(path.read_bytes())
    first_key = content.index(b"TREE\x01") + 24  # the chunk's size, its mask, and four coordinates
    content[first_key + 32] = 4
    path.write_bytes(content)
    with pytest.raises(InputError, match="--exact"), scan(path) as source:
        source.recipe()
    assert round_trip(path, tmp_path / "out", exact=True).exact


@pytest.mark.parametrize("part", ["attributes", "strings"])
def test_a_file_that_could_not_be_compared_later_is_never_archived(tmp_path, part):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w", libver="latest") as file:
        file.create_dataset("c", data=CUBE, compression="gzip")
        file.create_group("notes").attrs.update({f"key{number}": number for number in range(20)})
        strings = file.create_dataset("names", data=["one", "two"]).id.get_offset()
    content = bytearray(path.read_bytes())
    content[content.rindex(b"key19") if part == "attributes" else strings + 8] ^= 1  # a string's address in the heap
    path.write_bytes(content)
    with pytest.raises(InputError, match="--exact"), scan(path) as source:
        source.recipe()
    assert round_trip(path, tmp_path / "out", exact=True).exact


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}], ids=str)
def test_a_chunk_that_covers_other_data_is_never_archived(tmp_path, storage):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w", libver="earliest") as file:
        chunk = file.create_dataset("c", data=CUBE, compression="gzip").id.get_chunk_info(0).byte_offset
        other = file.create_dataset("other", data=np.arange(6.0), **storage).id
        address = other.get_offset() or other.get_chunk_info(0).byte_offset
    path.write_bytes(path.read_bytes().replace(address.to_bytes(8, "little"), (chunk + 8).to_bytes(8, "little")))
    with pytest.raises(InputError, match=r"overlap.*--exact"), scan(path) as source:
        source.recipe()
    assert round_trip(path, tmp_path / "out", exact=True).exact


@pytest.mark.parametrize("size", [131, 2**64 - 16])
def test_a_damaged_heap_does_not_hang_the_library(tmp_path, size):
    path = write_netcdf(tmp_path / "a.nc")
    content = bytearray(path.read_bytes())
    first_size = content.index(b"GCOL") + 24
    content[first_size : first_size + 8] = size.to_bytes(8, "little")
    path.write_bytes(content)
    done = subprocess.run([sys.executable, "-m", "cubezip", "compress", path], capture_output=True, timeout=300)
    assert (done.returncode, b"heap" in done.stderr) == (3, True)
    assert round_trip(path, tmp_path / "out", exact=True).exact


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    path = write_netcdf(tmp_path / "a.nc")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(MissingExtraError, match=r"\[hdf5\]"):
        scan(path)
