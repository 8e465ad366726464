"""The two recurrences that the elastic kernels can fill, and what differs between them.

A kernel takes one as an argument. Numba compiles it apart for each type, so `is_msm` costs nothing there.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from tsclust.arrays import Array


class DtwRecurrence(NamedTuple):
    """A cell costs the squared difference of its two values."""

    penalty: float = 0.0  # repeating a step costs nothing more

    def distances(self, costs: Array) -> Array:
        return np.sqrt(costs)

    def drifts(self, moves: Array, longest: int, band: int) -> Array:
        """Return by how much each centroid's move, (k, steps, channels), can change a distance.

        Along one path, the distance changes by at most the norm of the moves at the path's cells. A path
        meets each step of the centroid once, plus at most `longest - 1` repeats, and none over `band` times.
        """
        weights = np.einsum("ijk,ijk->ij", moves, moves)
        repeats = (longest - 1 - (band - 1) * np.arange(moves.shape[1])).clip(0, band - 1)
        return np.sqrt((np.sort(weights)[:, ::-1] * (1 + repeats)).sum(axis=1))


class MsmRecurrence(NamedTuple):
    """A move costs the absolute difference, and a split or a merge at least the penalty."""

    penalty: float

    def distances(self, costs: Array) -> Array:
        return costs

    def drifts(self, moves: Array, longest: int, band: int) -> Array:
        """Return by how much each centroid's move, (k, steps, channels), can change a distance.

        Along one path, the cost changes by at most the sum of the moves. The cost of a repeat falls with a
        step's value where the sample crosses it upwards, and rises where it crosses back, so the repeats
        cancel. With the cells that enter and leave the step's row, the slope lies between -1 and 1.
        """
        return np.abs(moves).sum(axis=(1, 2))


Recurrence = DtwRecurrence | MsmRecurrence


def is_msm(recurrence: Recurrence) -> bool:
    return isinstance(recurrence, MsmRecurrence)


@overload(is_msm, jit_options={"forceinline": True}, strict=False)
def _is_msm_in_kernels(recurrence: Any) -> Callable[[Any], bool]:
    answer = recurrence.instance_class is MsmRecurrence
    return lambda recurrence: answer
