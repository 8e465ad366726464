"""Measures wall time by phase, and how evenly the ranks shared the work."""

import time
from typing import Any

import numpy as np

from tsclust.parallel.group import Group

PHASES = ("read", "preprocess", "seed", "iterate", "score", "write")


class Stopwatch:
    """Gives every moment to the phase that was started last. The first phase is `read`."""

    def __init__(self, world: Group | None = None) -> None:
        self._world = world or Group()
        self.seconds = dict.fromkeys(PHASES, 0.0)
        self._traffic = {phase: np.zeros(3) for phase in PHASES}
        self._phase = PHASES[0]
        self._since = time.perf_counter()
        self._traffic_since = self._world.traffic

    def start(self, phase: str) -> None:
        """End the present phase and start another. A phase may be started many times."""
        now = time.perf_counter()
        traffic = self._world.traffic
        self.seconds[self._phase] += now - self._since
        self._traffic[self._phase] += traffic - self._traffic_since
        self._phase = phase
        self._since = now
        self._traffic_since = traffic

    def slowest(self) -> dict[str, float]:
        """Return each phase's seconds on its slowest rank. Collective.

        `communicate` is the time within the phases that was spent in MPI.
        """
        self.start(self._phase)
        communicate = sum(traffic[0] for traffic in self._traffic.values())
        own = self.seconds | {"communicate": communicate, "total": sum(self.seconds.values())}
        longest = self._world.allreduce(np.array(list(own.values())), "max")
        return dict(zip(own, longest.tolist(), strict=True))

    def balance(self, rows: int) -> dict[str, Any]:
        """Return each rank's rows and seconds in the iterations, and the most that one sent. Collective.

        `imbalance` is the fraction by which the busiest rank computed longer than the average.
        """
        self.start(self._phase)
        waiting, messages, size = self._traffic["iterate"].tolist()
        own = rows, self.seconds["iterate"] - waiting, waiting, int(messages), int(size)
        counts, computed, waited, sent, sizes = zip(*self._world.allgather(own), strict=True)
        return {
            "imbalance": max(computed) * len(computed) / sum(computed) - 1 if any(computed) else 0.0,
            "messages": max(sent),
            "message_bytes": max(sizes),
            "samples": counts,
            "compute": computed,
            "waiting": waited,
        }
