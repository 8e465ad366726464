"""Raises on all ranks an error that only some meet, with no collective of its own until one does."""

from itertools import accumulate

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.parallel.group import Group


class LocalErrors:
    """Holds a rank's `UserError` until the next Allreduce, which carries one more number to count those."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._error: UserError | None = None

    def defer(self, error: UserError) -> None:
        """Keep an error from work that had no collective. The caller must go on to `allreduce`."""
        if self._group.size == 1:
            raise error
        self._error = self._error or error

    def allreduce(self, *parts: Array, out: Array | None = None) -> list[Array]:
        """Sum some flat int64 arrays over the ranks, or raise the first rank's error. Collective.

        The sums are views of `out`, if that is given. It is one longer than all the parts together.
        """
        if self._group.size == 1:
            return list(parts)
        whole: list[Array] = [*parts, np.array([self._error is not None])]
        merged = self._group.allreduce(np.concatenate(whole, out=out))
        if merged[-1]:
            with self._group.agreed():
                if self._error is not None:
                    raise self._error
        ends = accumulate(len(part) for part in parts)
        return [merged[end - len(part) : end] for part, end in zip(parts, ends, strict=True)]
