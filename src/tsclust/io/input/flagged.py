"""Finds the rows that a true/false dataset chooses, without a list of them all on every rank."""

from typing import Any

import numpy as np

from tsclust.arrays import Array

STRETCH = 2**16  # flags that share one count


class FlaggedRows:
    """A sequence of the chosen positions. It keeps a count for each stretch of flags, and rereads flags."""

    def __init__(self, flags: Any) -> None:
        self._flags = flags
        self.is_boolean = flags.dtype.kind in "biuf"
        counts = [0]
        for start in range(0, len(flags) if self.is_boolean else 0, STRETCH):
            stretch = flags[start : start + STRETCH]
            self.is_boolean &= bool(np.isin(stretch, (0, 1)).all())
            counts.append(int(np.count_nonzero(stretch)))
        self._before = np.cumsum(counts)

    def __len__(self) -> int:
        return int(self._before[-1])

    def __getitem__(self, chosen: slice) -> Array:
        start, stop, _ = chosen.indices(len(self))
        first = np.searchsorted(self._before, start, "right") - 1
        end = np.searchsorted(self._before, stop)
        positions = first * STRETCH + np.flatnonzero(self._flags[first * STRETCH : max(first, end) * STRETCH])
        return positions[start - self._before[first] : stop - self._before[first]]
