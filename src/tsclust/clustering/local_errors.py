"""Raises on all ranks an error that only some meet, with no collective of its own until one does."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.parallel.group import Group


class LocalErrors:
    """Holds a rank's `UserError` until the next Allreduce, which carries one more number to count those."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._error: UserError | None = None

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Run a body that has no collective over the group. The caller goes on to `allreduce` if it fails."""
        try:
            yield
        except UserError as error:
            if self._group.size == 1:
                raise
            self._error = self._error or error

    def allreduce(self, *parts: Array) -> list[Array]:
        """Sum some flat int64 arrays over the ranks, or raise the first rank's error. Collective."""
        if self._group.size == 1:
            return list(parts)
        merged = self._group.allreduce(np.concatenate([*parts, [self._error is not None]]))
        if merged[-1]:
            with self._group.agreed():
                if self._error is not None:
                    raise self._error
        return np.split(merged, np.cumsum([len(part) for part in parts]))[:-1]
