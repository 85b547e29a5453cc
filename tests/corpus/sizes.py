"""The size of each cube of corpus/ at each level. `python -m tests.corpus.sizes` rewrites the table."""

import csv
from functools import cache
from pathlib import Path

import cubezip
from corpus import sample
from corpus.scenes import Scene

TABLE = Path(__file__).with_name("sizes.csv")
LEVELS = ["fast", "default", "max"]
SHAPE = {"bands": 48, "lines": 256, "samples": 128}  # one whole tile
CUBES = {
    "indian_pines": sample.load,
    "scene_uint16": Scene(**SHAPE).array,
    "scene_int16_fill": Scene(**SHAPE, dtype="int16", fill=True).array,
    "scene_float32": Scene(**SHAPE, dtype="float32").array,
}


@cache
def load(name):
    return CUBES[name]()


def measure(name, level):
    return len(cubezip.compress(load(name), level=level))


def committed(name, level):
    with TABLE.open(newline="") as file:
        return {row["cube"]: int(row[level]) for row in csv.DictReader(file)}[name]


if __name__ == "__main__":
    rows = [[name, load(name).nbytes, *(measure(name, level) for level in LEVELS)] for name in CUBES]
    TABLE.write_text("".join(",".join(map(str, row)) + "\n" for row in [["cube", "original", *LEVELS], *rows]))
    print(TABLE.read_text(), end="")
