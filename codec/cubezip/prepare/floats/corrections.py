"""The encoder's sorting of a lattice band's errors into those that depend on the code alone, and the rest."""

from typing import Any, NamedTuple

import numpy as np

from cubezip.kernels.jit import inline
from cubezip.kernels.lanes import WIDTH, gather, load, store, where
from cubezip.prepare.bits import I64, ONE
from cubezip.prepare.machine import bit_count, clear, packed, trailing_zeros, width_of

FEW_MISSES = 64  # so few errors may well be stray samples, which are not worth remembering


class Room(NamedTuple):
    """The encoder's working arrays."""

    errors: np.ndarray  # by cell
    winners: np.ndarray  # by code
    leads: np.ndarray  # by code
    pairs: np.ndarray


@inline
def _take_last(codes: np.ndarray, mask: np.ndarray, size: int, room: Room) -> None:
    """Make each code's winner the error of its last cell, which is much quicker than a vote."""
    clear(room.winners[:size])
    for i in range(codes.size):
        room.winners[np.uint32(codes[i] if mask[i] else size)] = room.errors[i]


@inline
def _vote(codes: np.ndarray, mask: np.ndarray, size: int, least: int, room: Room) -> None:
    """Make each code's winner its majority error, if that leads by `least` cells."""
    winners, leads = room.winners, room.leads[:size]
    clear(leads)
    for i in range(codes.size):
        if mask[i]:
            code, error = np.uint32(codes[i]), room.errors[i]
            lead, last = leads[code], winners[code]
            winner = last if lead else error
            winners[code], leads[code] = winner, lead + 2 * (winner == error) - 1
    for i in range(size):
        winners[i] *= leads[i] >= least


@inline
def _correct(codes: np.ndarray, mask: np.ndarray, room: Room, sign: int) -> int:
    """Add the winners to the errors, or take them off, and count the errors that are left."""
    left = 0
    for i in range(0, codes.size, WIDTH):
        error = where(load(mask, i) != 0, load(room.errors, i) + gather(room.winners, 0, load(codes, i)) * sign, 0)
        store(room.errors, i, error)
        left += bit_count(packed(error != 0))
    return left


@inline
def explain(codes: np.ndarray, mask: Any, size: int, misses: int, remembers: bool, room: Room) -> tuple[int, int]:
    """Move what the `size` codes explain from the errors to the winners, if that pays. Counts both, where not zero."""
    many = remembers or 16 * misses > codes.size
    for voting in range(0 if many or misses > FEW_MISSES else 1, 2):
        if voting:
            _vote(codes, mask, size, 1 if many else 2, room)
        else:
            _take_last(codes, mask, size, room)
        left, winners = _correct(codes, mask, room, I64(-1)), 0
        for code in range(size):
            winners += room.winners[code] != 0
        if (voting or not left) and 2 * left + 0.7 * winners < misses:  # places among codes are cheaper, and last
            return winners, left
        _correct(codes, mask, room, I64(1))
    return 0, misses


@inline
def pair(values: np.ndarray, pairs: np.ndarray) -> None:
    """Fill `pairs` for `write_sparse` with the first values that are not zero."""
    unused, size, first = 64 - width_of(values), 0, 0
    while size < pairs.size:
        places = packed(load(values, first) != 0)
        while places and size < pairs.size:
            place, places = first + I64(trailing_zeros(places)), places & places - ONE
            pairs[size], pairs[size + 1], size = place, I64(values[place]) << unused >> unused, size + 2
        first += WIDTH
