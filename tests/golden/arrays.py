"""The golden archives of arrays and streamed passes. Each cube is the least that makes the encoder use its stages."""

import contextlib
import io
from functools import partial

import numpy as np

import cubezip
from tests.golden import contents
from tests.golden.rewrite import numbers, rewritten
from tests.network.scenes import calibrated, materials, preferring_network
from tests.plain.container import TYPES, Segment
from tests.plain.fields import Fields, full_hash
from tests.tile.cubes import curved, light, noise, rectified, smooth, spiked

F = np.float32
SHAPE = 4, 16, 30
METADATA = {
    "wavelengths": [450.5, 550, 650, 2200.25],
    "wavelength_units": "µm",
    "fwhm": [10, 10, 10.5, 12],
    "bad_bands": [3],
    "fill": -9999,
    "transform": [500000, 30, 0, 4100000, 0, -30],
    "crs": "EPSG:32616",
}


def random(seed=0):
    return np.random.default_rng(seed)


def counts(shape=SHAPE, scale=4):
    return np.rint(scale * light(shape))


def strewn(cube, share, values, seed=0):
    """`values` in place of that share of the samples."""
    places = random(seed).random(cube.shape) < share
    cube[places] = random(seed).choice(np.array(values, cube.dtype), places.sum())
    return cube


def border():
    """Fill that stays, moves and comes back, and bands that hold nothing else."""
    cube = counts((10, 16, 30)).astype("i2")
    slope = np.add.outer(np.arange(16), np.arange(30))
    cube[:, (slope < 9) | (random().random(slope.shape) < 0.1)] = -9999
    strewn(cube[3:8], 0.02, [-9999], seed=1)
    cube[8] = 7
    return cube


def rails():
    cube = random().normal(5000, 20000, SHAPE).clip(1, 14998).astype("i2")
    return strewn(cube, 0.1, [-32768])


def repeats():
    """Copies near and far, and copies of copies."""
    cube = rectified((8, 30, 40), "u2")
    cube[:, 20:28, 8:12] = cube[:, 19:20, 8:12]
    cube[:, 29, 20:30] = cube[:, 12, 20:30]
    return cube


def textured(shape):
    """Noise that neighbours, lines and columns share."""
    rng = random()
    ground = rng.normal(0, 2, shape).cumsum(1).cumsum(2) / 8 + rng.normal(0, 1, shape)
    stripes = rng.normal(0, 6, (shape[0], 1, shape[2])) + rng.normal(0, 6, (*shape[:2], 1))
    return np.rint(1000 + ground + stripes).astype("u2")


def twins():
    cube = textured((8, 24, 30))[:, np.arange(30) * 4 // 5][:, :, np.arange(32) * 5 // 6]
    cube[:, 14, 4:20] = cube[:, 11, 4:20]
    return cube


def spikes():
    """Quiet samples among others that are spread over nearly all the codes."""
    cube = counts().astype("i4") + 2**19
    return strewn(cube, 0.06, random().integers(0, 2**20, 200))


def curves():
    """Bands that need the curve, before and after one that does not."""
    cube = curved((8, 24, 32))
    return np.concatenate([cube[:5], cube[4:5] + 5, cube[5:]])


def outliers(shape=(64, 32)):
    """A quiet band with two far samples. One alone would be masked."""
    band = np.rint(random().normal(100, 0.7, shape)).astype("u2")
    band[9, 5], band[13, 20] = 65535, 30000
    return band


def quiet():
    """Columns without noise beside faint noise with several tails. They take the smallest tables of each shape."""
    rng, shape = random(39), (20, 16, 32)
    tails = rng.standard_t(np.tile([99, 20, 10, 6, 3], 4)[:, None, None], shape)
    sizes = (np.arange(32) >= 12) * np.repeat([0.4, 0.7, 1.2, 2], 5)[:, None, None]
    return np.rint(1000 + tails * sizes + np.arange(512).reshape(16, 32)).astype("u2")


def swelling_noise():
    """The contrast of loud and quiet pixels jumps from band to band, by more than the size weights can say."""
    rng, shape = random(44), (10, 8, 32)
    logs = rng.normal(0, 1, shape[1:]) * rng.uniform(-1, 2, (shape[0], 1, 1))
    return np.rint(rng.choice([-20, 20], shape) * np.exp(logs)).astype("i4")


def window(shape):
    """Many cells, of which few are coded."""
    cube = np.full(shape, -9999, "i2")
    cube[:, 5:8, 20:40] = counts((shape[0], 3, 20))
    return cube


def two_sets_of_wide_bits():
    """Rows of three blocks and bands of an odd number, with long shifts and escapes."""
    cube = window((23, 121, 96)).astype("i4")
    cube[:5] = -(2**30)
    cube[:2, :32] = np.indices((32, 96))  # or the pixels of the next band would be repeats
    cube[2, :32] = outliers((32, 96))
    cube[3:5, 5:8, 20:40] = random().integers(0, 2**20, (2, 3, 20))
    return cube


def far_repeats():
    """Only a cube of over 64 bands gets a tile of over 65535 cells."""
    cube = np.zeros((65, 191, 384), "i2")
    cube[:6] = -9999
    cube[:6, 4:8, :32] = cube[:6, 184:188, :32] = counts((6, 4, 32))
    return cube


def thousands_of_bands():
    cube = np.zeros((4100, 2, 32), "i2")
    cube[[0, 1, 4094, 4095, 4096, 4099]] = counts((6, 2, 32))
    return cube


def many_bands():
    """A few dozen pixels, whose bands keep returning to earlier ones."""
    ground = random().integers(0, 200, (24, 2, 32))
    return (ground[np.arange(112) // 2 % 24] + (random().random((112, 2, 32)) < 0.1)).astype("u1")


def faint_ground(bands):
    """Each band shows one ground under much noise, so the means of many old bands predict it best."""
    rng = random()
    return np.rint(rng.normal(100, 8, (8, 32)) + rng.normal(0, 1.2, (bands, 8, 32))).astype("u1")


def uneven_noise():
    """Noise whose size belongs to pixels, patches and columns, and drifts from band to band."""
    rng, shape = random(), (44, 16, 32)
    patches = rng.normal(0, 0.25, (shape[0], 8, 16)).cumsum(0).repeat(2, 1).repeat(2, 2)
    logs = rng.normal(0, 0.7, shape[1:]) + patches / 2 + rng.normal(0, 0.7, (shape[0], 1, shape[2]))
    return np.rint(rng.normal(5000, 2 * np.exp(logs))).astype("u2")


def many_segments():
    """The encoder cuts these bands after the first 32. Few of them vary, and only in a window."""
    cube = np.zeros((100, 64, 128), "i2")
    varying = [0, 1, 30, 31, 32, 33, 99]
    cube[varying] = -9999
    cube[varying, 20:32, 40:60] = counts((7, 12, 20))
    return cube


def many_tiles():
    line, sample = np.ogrid[:200, :260]
    cube = np.zeros((8, 200, 260), "u1")  # with fewer bands, tiles are wider
    cube[:2] = line // 64 + sample // 64, (line + sample) % 97 == 0
    return cube


def large_band():
    """Over 4096 coded cells in a band, and rows of two spans, some of them empty."""
    cube = np.rint(light((4, 48, 128)) / 12).astype("i2")
    cube[[0, 1, 2], 4:] = -9999
    return cube


def sparse_histogram():
    return np.rint(counts((3, 32, 64), 1) * 7.7)


def off_lattice():
    return strewn(counts().astype(F) / F(1000), 0.01, [0.20031, 0.25077])


def around_zero():
    values = light(SHAPE) - 60
    values[:, ::5, ::7] *= 10.0 ** random().uniform(-12, -1, (4, 4, 5))
    return values.astype(F)


def mixed_forms():
    """Bands of keys, on a grid and on a lattice, in another order than that of their side bytes."""
    values = light(SHAPE)
    values[0::2] = np.rint(4 * values[0::2]) / 1000
    return np.array([np.exp(values[3] - 60), *values[:3]], F)


def groomed():
    cube = light(SHAPE).astype(F)
    bits = cube.reshape(-1).view("u4")
    bits[::2] &= ~np.uint32(255)
    bits[1::2] |= np.uint32(255)
    return cube


def uneven_codes():
    """Some codes are crowded, with no period to them."""
    edges = random().choice([0.3, 2.0], 400).cumsum()
    return np.searchsorted(edges, 4 * light((2, 40, 64))).astype("u2")


STAGES = {
    "stored": lambda: noise((2, 6, 7), "u2"),
    "constant": lambda: np.full(SHAPE, -5, "i2"),
    "empty": lambda: np.zeros((3, 0, 5), "u2"),
    "border": border,
    "rails": rails,
    "loose": lambda: strewn(counts().astype("i8"), 0.02, random().integers(-(2**62), 2**62, 50)),
    "repeats": repeats,
    "twins": twins,
    "textured": lambda: textured((2, 160, 32)),
    "turned": lambda: textured((3, 60, 5)),
    "curve": curves,
    "spikes": spikes,
    "outliers": lambda: outliers()[None],
    "quiet": quiet,
    "swelling-noise": swelling_noise,
    "far-repeats": far_repeats,
    "nearly-two-sets": lambda: window((15, 128, 128)),
    "two-sets": lambda: window((16, 128, 128)),
    "two-sets-odd": two_sets_of_wide_bits,
    "thousands-of-bands": thousands_of_bands,
    "step": lambda: (counts() * 10 + 3).astype("u2"),
    "low-bits": lambda: random().integers(-(2**39), 2**39, (2, 8, 30)),
    "value-table": lambda: sparse_histogram().astype("u2"),
    "uneven-noise": uneven_noise,
    "merged-planes": lambda: faint_ground(70),
    "many-segments": many_segments,
    "many-complex-segments": lambda: (many_segments() * (1 + 2j)).astype("c8"),
    "many-tiles": many_tiles,
    "lattice-single": lambda: counts().astype(F) / F(10000),
    "lattice-divided": lambda: counts() / 592,
    "lattice-multiplied": lambda: counts() * 0.00123 + 0.37,
    "lattice-widened": lambda: (counts().astype(F) / F(10000)).astype(float),
    "lattice-divided-widened": lambda: ((counts() - 240).astype(F) / F(592)).astype(float),
    "lattice-memory": lambda: counts((4, 32, 32), 1).astype(F) * F(0.00123) + F(0.37),
    "lattice-corrections": off_lattice,
    "lattice-table": lambda: np.rint(counts((3, 32, 64), 2) * 1.47).astype(F),
    "grid-around-zero": around_zero,
    "grid-groomed": groomed,
    "mixed-forms": mixed_forms,
    "float-keys": lambda: np.exp(light((2, 16, 30)) - 60).astype(F),
}
MAX_STAGES = {
    **{name: STAGES[name] for name in ("border", "repeats", "turned", "spikes", "many-segments", "two-sets")},
    "kin": lambda: materials((5, 36, 32), kinds=12),
    "renewals": many_bands,
    "large-band": large_band,
    "comb": lambda: calibrated((2, 48, 64)),
    "uneven-codes": uneven_codes,
}


def compress(cube, level="default", **options):
    """On cubes this small the network would lose to the tables, so level max is told to keep it."""
    with preferring_network if level == "max" else contextlib.nullcontext():
        return cubezip.compress(cube, level=level, **options)


def of_array(make, **options):
    cube = make()
    return compress(cube, **options), {"array": contents.of_array(cube)}


def with_metadata():
    metadata = cubezip.Metadata(**{key: tuple(v) if isinstance(v, list) else v for key, v in METADATA.items()})
    archive, expected = of_array(lambda: border()[:4], metadata=metadata)
    return archive, expected | {"metadata": METADATA}


def stored_inside_a_run():
    """The encoder does this only to segments of half a million samples, so three small runs are joined into one."""

    def join_runs(_, blocks):
        blocks[0].runs[:] = [[segment for run in blocks[0].runs for segment in run]]

    cube = np.zeros((6, 64, 64), "u1")
    cube[:, :8] = smooth((6, 8, 64), "u1")
    cube[2:4] = noise((2, 64, 64), "u1")
    return rewritten(compress(cube, restart_every=2), join_runs), {"array": contents.of_array(cube)}


def longest_segment():
    """The encoder makes none so long. Without a map, constant bands fit any tile, so a small one is enlarged."""
    cube = np.broadcast_to((np.arange(512) // 100 * (1 + 1j)).astype("c8")[:, None, None], (512, 64, 128))

    def enlarge(description, blocks):
        ((segment,),) = blocks[0].runs
        fields = Fields(segment.payload)
        mode, opening, *lengths = (fields.number() for _ in range(4))
        payload = numbers(mode, 2, *lengths) + fields.take(opening)[:2] + fields.rest()
        description.cubes[0] = description.cubes[0]._replace(lines=64, samples=128)
        blocks[0] = blocks[0]._replace(height=64, width=128, runs=[[Segment(512, payload, full_hash(cube.tobytes()))]])

    return rewritten(compress(cube[:, :2, :32]), enlarge), {"array": contents.of_array(cube)}


def streamed(interleave):
    lines, target = np.zeros((300, 4, 16), ">u2"), io.BytesIO()
    lines[::10] = counts((4, 30, 16)).swapaxes(0, 1)
    lines = lines if interleave == "bil" else lines.swapaxes(1, 2)
    with cubezip.Writer(target, bands=4, samples=16, dtype=">u2", interleave=interleave, frame_lines=128) as writer:
        writer.write(lines)
    return target.getvalue(), {"array": contents.of_array(lines)}


def cases():
    """Each archive's name, and a function that gives it and its entry in the manifest."""
    for dtype in TYPES:
        name, make = dtype.name + ("-big" if dtype.str[0] == ">" else ""), partial(spiked, (3, 10, 30), dtype)
        yield f"type-{name}", partial(of_array, make, level="fast" if dtype.str[0] == ">" else "default")
        if dtype.str[0] != ">":
            yield f"max-type-{name}", partial(of_array, make, level="max")
    for name, make in STAGES.items():
        yield f"stage-{name}", partial(of_array, make)
    for name, make in MAX_STAGES.items():
        yield f"max-{name}", partial(of_array, make, level="max")
    yield "fast-many-bands", partial(of_array, partial(faint_ground, 240), level="fast")
    yield "stage-stored-inside-a-run", stored_inside_a_run
    yield "stage-longest-segment", longest_segment
    yield "layout-runs", partial(of_array, many_segments, restart_every=32)
    yield "layout-first-bands", partial(of_array, border, first_bands=[7, 2])
    yield "layout-metadata", with_metadata
    for interleave, axes in ("bil", (1, 0, 2)), ("bip", (1, 2, 0)):
        yield f"layout-{interleave}", partial(of_array, partial(np.transpose, border(), axes), interleave=interleave)
        yield f"streamed-{interleave}", partial(streamed, interleave)
