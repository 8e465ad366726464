"""Wall time by phase."""

import time

import numpy as np

from tsclust.parallel.group import Group

PHASES = ("read", "preprocess", "seed", "iterate", "write")


class Stopwatch:
    """Every moment belongs to the phase that was started last; the first is `read`."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(PHASES, 0.0)
        self._phase, self._since = PHASES[0], time.perf_counter()

    def start(self, phase: str) -> None:
        now = time.perf_counter()
        self.seconds[self._phase] += now - self._since
        self._phase, self._since = phase, now

    def slowest(self, world: Group) -> dict[str, float]:
        """Each phase's time on its slowest rank. `communicate` is a part of the others. Collective."""
        self.start(self._phase)
        own = self.seconds | {"communicate": world.seconds, "total": sum(self.seconds.values())}
        return dict(zip(own, world.allreduce(np.array(list(own.values())), "max").tolist(), strict=True))
