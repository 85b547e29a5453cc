import json

import numcodecs
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import cubezip

OURS = {"serializer": {"name": "cubezip"}, "compressors": None}
FORMAT_2 = {"zarr_format": 2, "compressors": {"id": "cubezip"}}


def stored(array, **options):
    store = {}
    made = zarr.create_array(store, shape=array.shape, dtype=array.dtype, **options)
    made[...] = array
    back = np.asarray(zarr.open_array(store)[...])
    assert back.shape == array.shape and back.astype(array.dtype).tobytes() == array.tobytes()
    return made.nbytes_stored()


@pytest.mark.parametrize("codec", [OURS, FORMAT_2], ids=["format 3", "format 2"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", range(3))
def test_the_band_axis_is_found_in_any_order(sample_cube, codec, order, axis):
    array = np.asarray(np.moveaxis(sample_cube, 0, axis), order=order)
    layout = {"order": order} if codec is FORMAT_2 else {"config": {"order": order}}
    assert stored(array, chunks=array.shape, **layout, **codec) < 1.03 * len(cubezip.compress(sample_cube))


@pytest.mark.parametrize("codec", [OURS, FORMAT_2, OURS | {"shards": (200, 64, 96)}], ids=["3", "2", "sharded"])
def test_edge_chunks_are_smaller_than_with_zstd(sample_cube, codec):
    assert stored(sample_cube, chunks=(200, 32, 48), **codec) < 0.75 * stored(sample_cube, chunks=(200, 32, 48))


@pytest.mark.parametrize("codec", [OURS, FORMAT_2], ids=["format 3", "format 2"])
@pytest.mark.parametrize("axis", [1, 3])
def test_leading_dimensions(sample_cube, codec, axis):
    series = np.moveaxis(np.stack([sample_cube[:, :36], sample_cube[:, 36:]]), 1, axis).astype(">u2")
    assert stored(series, chunks=series.shape, **codec) < 1.08 * len(cubezip.compress(sample_cube))


@given(st.data(), st.sampled_from(["<u2", ">i2", "<f4"]), array_shapes(min_dims=0, max_dims=5, max_side=4))
def test_any_shape_and_band_axis(data, dtype, shape):
    array = data.draw(arrays(dtype, shape))
    axis = data.draw(st.sampled_from([None, *range(-len(shape), len(shape))]))
    serializer = {"name": "cubezip", "configuration": {"band_axis": axis, "level": "fast"}}
    options = {"serializer": serializer, "compressors": None, "config": {"write_empty_chunks": True}}
    stored(array, chunks=tuple(min(side, 3) for side in shape), **options)
    codec = numcodecs.get_codec({"id": "cubezip", "band_axis": axis})
    for order in "CF":
        chunk = np.array(array, order=order)
        assert codec.decode(codec.encode(chunk), np.empty_like(chunk)).tobytes() == array.tobytes()


def selections(shape):
    """Each of Zarr's ways to index, with the shape of the values that it takes."""
    numbers = [st.integers(0, side - 1) for side in shape]
    slices = [st.builds(slice, st.none() | at, st.none(), st.integers(1, 2)) for at in numbers]
    lists = [st.lists(at, min_size=1, unique=True).map(np.array) for at in numbers]
    points = st.lists(st.tuples(*numbers), min_size=1, unique=True).map(lambda found: tuple(np.array(found).T))
    return st.one_of(
        st.tuples(st.just("oindex"), st.tuples(*map(st.one_of, slices, numbers, lists))),
        st.tuples(st.just("vindex"), points | arrays(bool, shape)),
        st.tuples(st.just(None), st.just(...) | st.tuples(*map(st.one_of, slices, numbers))),
    )


@settings(max_examples=150)
@given(st.data(), st.sampled_from(["<u2", ">f4"]), st.sampled_from([0, 1]), st.booleans(), st.booleans())
def test_any_writes_leave_what_they_leave_without_cubezip(data, dtype, fill, write_empty, sharded):
    shape, chunks = (data.draw(st.tuples(*[st.integers(1, most)] * 3)) for most in (5, 3))
    options = {"shape": shape, "chunks": chunks, "dtype": dtype, "fill_value": fill}
    options |= {"config": {"write_empty_chunks": write_empty}, "shards": tuple(2 * side for side in chunks)}
    if not sharded:
        del options["shards"]
    stores = {}, {}
    pair = zarr.create_array(stores[0], **options, **OURS), zarr.create_array(stores[1], **options)
    for way, index in data.draw(st.lists(selections(shape), min_size=1, max_size=3)):
        if sharded and way:  # Zarr's shards fail on some of these, whatever the codec
            continue
        views = [getattr(array, way) if way else array for array in pair]
        numbers = st.integers(0, 2)
        values = data.draw(numbers | arrays("i8", np.shape(views[1][index]), elements=numbers))
        for view in views:
            view[index] = values
        assert np.array_equal(pair[0][...], pair[1][...])
        assert stores[0].keys() == stores[1].keys()


@pytest.mark.parametrize("fill, other", [(np.nan, 0x7FC00001), (0.0, 0x80000000)], ids=["nan", "zero"])
def test_only_the_bits_of_the_fill_count_as_fill(fill, other):
    array = np.full((2, 3, 4), fill, "f4")
    array.view("u4")[1, 2, 3] = other
    stored(array, chunks=(1, 3, 4), fill_value=fill, **OURS)


def test_the_configuration_is_kept(tmp_path):
    serializer = {"name": "cubezip", "configuration": {"level": "fast", "band_axis": 2}}
    zarr.create_array(tmp_path, data=np.ones((4, 5, 6), "u2"), serializer=serializer, compressors=None)
    assert json.loads((tmp_path / "zarr.json").read_text())["codecs"] == [serializer]
    assert cubezip.info(tmp_path / "c/0/0/0").level == "fast"
    assert cubezip.open(tmp_path / "c/0/0/0").shape == (6, 4, 5)


@pytest.mark.parametrize("dtype, options", [("u2", {"level": 9}), ("u2", {"band_axis": 3}), ("M8[s]", {})])
def test_a_misfit_is_refused_when_the_array_is_made(dtype, options):
    with pytest.raises(cubezip.CubezipError):
        zarr.create_array({}, shape=(2, 2, 2), dtype=dtype, serializer={"name": "cubezip", "configuration": options})


@pytest.mark.parametrize("other", [np.ones((4, 5, 7), "u2"), np.ones((4, 5, 6), "i2")])
def test_a_foreign_chunk_is_refused(tmp_path, other):
    array = zarr.create_array(tmp_path, data=np.ones((4, 5, 6), "u2"), **OURS)
    (tmp_path / "c/0/0/0").write_bytes(cubezip.compress(other))
    with pytest.raises(cubezip.DamageError):
        array[:]


def test_numcodecs_takes_plain_bytes():
    codec = numcodecs.get_codec({"id": "cubezip"})
    for data in b"", b"spectral" * 100:
        assert bytes(codec.decode(codec.encode(data))) == data
