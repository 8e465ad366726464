"""Wall time by phase, and how evenly the ranks shared the work."""

import time
from typing import Any

import numpy as np

from tsclust.parallel.group import Group

PHASES = ("read", "preprocess", "seed", "iterate", "score", "write")


class Stopwatch:
    """Every moment belongs to the phase that was started last; the first is `read`."""

    def __init__(self, world: Group | None = None) -> None:
        self._world = world or Group()
        self.seconds = dict.fromkeys(PHASES, 0.0)
        self._traffic = {phase: np.zeros(3) for phase in PHASES}
        self._phase, self._since, self._traffic_since = PHASES[0], time.perf_counter(), self._world.traffic

    def start(self, phase: str) -> None:
        now, traffic = time.perf_counter(), self._world.traffic
        self.seconds[self._phase] += now - self._since
        self._traffic[self._phase] += traffic - self._traffic_since
        self._phase, self._since, self._traffic_since = phase, now, traffic

    def slowest(self) -> dict[str, float]:
        """Each phase's time on its slowest rank. `communicate` is a part of the others. Collective."""
        self.start(self._phase)
        communicate = sum(traffic[0] for traffic in self._traffic.values())
        own = self.seconds | {"communicate": communicate, "total": sum(self.seconds.values())}
        return dict(
            zip(own, self._world.allreduce(np.array(list(own.values())), "max").tolist(), strict=True)
        )

    def balance(self, rows: int) -> dict[str, Any]:
        """Of the iterations: each rank's rows and seconds, and the most that a rank sent. Collective.

        `imbalance` is the share by which the busiest rank computed longer than the average.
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
