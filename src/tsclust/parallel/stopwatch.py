"""Wall time by phase."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tsclust.parallel.group import Group

PHASES = ("read", "preprocess", "seed", "iterate", "write")


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.perf_counter()
        self.seconds = dict.fromkeys(PHASES, 0.0)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - started

    def slowest(self, world: Group) -> dict[str, float]:
        """Each phase's time on its slowest rank. `communicate` is a part of the others. Collective."""
        own = self.seconds | {"communicate": world.seconds, "total": time.perf_counter() - self._started}
        return dict(zip(own, world.allreduce(np.array(list(own.values())), "max").tolist(), strict=True))
