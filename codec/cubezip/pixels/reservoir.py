"""An even, seeded sample of pixels that arrive in pieces."""

import numpy as np


class Reservoir:
    """Keeps the pixels whose positions hash lowest, so the order in which they arrive does not matter."""

    def __init__(self, size: int, seed: int) -> None:
        self.size = size
        self.salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
        self.ceiling = np.uint64(2**64 - 1)
        self.parts: list[tuple[np.ndarray, np.ndarray]] = []

    def offer(self, values: np.ndarray, positions: np.ndarray) -> None:
        taken = self._hash(positions) <= self.ceiling
        self.parts.append((values.compress(taken, 1), positions[taken]))
        if sum(len(held) for _, held in self.parts) > 2 * self.size:
            self.parts = [self.drawn()]
            self.ceiling = self._hash(self.parts[0][1]).max()

    def drawn(self) -> tuple[np.ndarray, np.ndarray]:
        values, positions = (np.concatenate(arrays, axis=-1) for arrays in zip(*self.parts, strict=True))
        lowest = np.argsort(self._hash(positions))[: self.size]
        lowest = lowest[np.argsort(positions[lowest])]
        return values.take(lowest, 1), positions[lowest]

    def _hash(self, positions: np.ndarray) -> np.ndarray:
        """Multiplications by odd numbers and xor-shifts: one to one, so no two positions tie."""
        key = positions.astype(np.uint64) + self.salt
        for _ in range(3):
            key *= np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(31)
        return key
