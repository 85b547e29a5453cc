"""Run-length coding of the cells that hold one kind in a pattern. A plane has a bit for each cell, 32 to a word.

Runs count only the vacant cells, which no earlier plane of the pattern took. Words are worked on as uint64, so that a
carry can pass from one to the next.
"""

from typing import Any

import numpy as np

from cubezip.kernels.jit import inline
from cubezip.kernels.lanes import WIDTH
from cubezip.prepare.bits import I64, ONE, U64, ZERO
from cubezip.prepare.lists import DAMAGED, read_lists, read_number, write_lists, write_number
from cubezip.prepare.machine import bit_count, low_bits, trailing_zeros

# A plane is sent as where it differs from a reference: nothing, the kind's last plane, or what its last two share.
# The third keeps a fixed border out of the way when single samples come and go.
REFERENCES = 3
LAST, SHARED = 1, 2
PROBES = 128  # words on which the references are compared


@inline
def _edges(flags: Any, vacant: Any, carry: Any) -> tuple[Any, Any]:
    """The vacant cells whose flag is not that of the vacant cell before, and the last flag. `carry` is the first's."""
    before = ((flags & vacant) << ONE | carry) + low_bits(~vacant, WIDTH)  # adding takes a flag across the holes
    return (flags ^ before) & vacant, before >> U64(WIDTH)


@inline
def _flags(edges: Any, carry: Any) -> Any:
    """The reverse: the running parity of `edges`. The bits above the word hold the last flag."""
    for doubling in range(6):
        edges ^= edges << U64(1 << doubling)
    return edges ^ (ZERO - carry)


@inline
def _spread(bits: Any, vacant: Any) -> Any:
    """Move bit `i` to the `i`th vacant cell."""
    holes = ~vacant
    while bits >> trailing_zeros(holes):
        first = holes & (ZERO - holes)
        further = holes & (holes + first)
        bits = bits & (first - ONE) | (bits & (ZERO - first)) << U64(bit_count(holes ^ further))
        holes = further
    return bits


@inline
def _claim(plane: Any, word: int, references: np.ndarray, vacant: np.ndarray) -> None:
    references[SHARED, word], references[LAST, word] = references[LAST, word] & plane, plane
    vacant[word] &= ~plane


@inline
def _best_reference(plane: np.ndarray, references: np.ndarray, vacant: np.ndarray) -> int:
    choice, fewest = 0, DAMAGED
    for candidate in range(REFERENCES):
        count, carry = 0, ZERO
        for word in range(0, plane.size, plane.size // PROBES | 1):
            edges, carry = _edges(U64(plane[word] ^ references[candidate, word]), U64(vacant[word]), carry)
            count += bit_count(edges)
        choice, fewest = (candidate, count) if count < fewest else (choice, fewest)
    return choice


@inline
def write_plane(data: np.ndarray, position: int, plane: Any, references: Any, vacant: Any, runs: np.ndarray) -> int:
    """Send a plane, take its cells out of `vacant`, and update its kind's `references`. `runs` is room for them."""
    choice = _best_reference(plane, references, vacant)
    count, carry, passed, start = ZERO, ZERO, 0, 0  # `passed` and `start` count vacant cells
    for word in range(plane.size):
        cells = U64(vacant[word])
        edges, carry = _edges(U64(plane[word] ^ references[choice, word]), cells, carry)
        while edges:
            end = passed + bit_count(cells & (edges - ONE) & ~edges)
            runs[count], start, count, edges = end - start, end + 1, count + ONE, edges & (edges - ONE)
        passed += bit_count(cells)
        _claim(U64(plane[word]), word, references, vacant)
    position = write_number(data, position, REFERENCES * I64(count) + choice)
    return write_lists(data, position, runs[: I64(count)], I64(2))


@inline
def read_plane(data: np.ndarray, position: int, plane: Any, references: Any, vacant: Any, runs: np.ndarray) -> int:
    """The reverse of `write_plane`. `runs` has room for one more than the cells."""
    size = U64(WIDTH * plane.size)
    number, position = read_number(data, position, REFERENCES * I64(size + ONE) - 1)
    count, choice = number // REFERENCES, number % REFERENCES
    position = read_lists(data, position, runs[:count], I64(2))
    runs[count] = size
    run, ahead, carry = ZERO, min(runs[0], size), ZERO  # the next edge is `ahead` vacant cells into the word
    for word in range(plane.size):
        cells, edges = U64(vacant[word]), ZERO
        while ahead < U64(bit_count(cells)):
            edges, run = edges | ONE << ahead, run + ONE
            ahead += min(runs[run], size) + ONE
        ahead -= U64(bit_count(cells))
        flags = _flags(_spread(edges, cells), carry) if edges else ZERO - carry
        plane[word], carry = (flags ^ references[choice, word]) & cells, flags >> U64(63)
        _claim(U64(plane[word]), word, references, vacant)
    return position
