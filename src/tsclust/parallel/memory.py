"""Finds how much memory a rank may use, and divides it among data, bounds and buffers."""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tsclust.parallel.group import Group

PROGRAM_BYTES = 200_000_000  # Python, its libraries and the kernels take this much.
BUFFER_BYTES = 150_000_000  # Batches and pieces take at most this much, whatever the data's size.
LEAST_BUDGET = 32_000_000  # `auto` lets a small job try, however tight the machine seems.
ROW_BYTES = 96  # A row's label, cost, weight, hash and the like take this much at their peak.
LARGEST_WINDOW = 2**25
FEWEST_WINDOW_ROWS = 32
LIVE_WINDOWS = 2  # One is in use while the next is being read.


class Allowance(NamedTuple):
    """The memory that a block may take beside its values. Ranks that share rows have the same."""

    spare_row_bytes: float = math.inf  # for a metric's bounds
    copy_bytes: float = math.inf  # for a block made from it; a larger one goes to a file in `folder`
    folder: Path = Path()

    def window_rows(self, row_bytes: int) -> int:
        """Return how many streamed rows make one window."""
        return max(1, int(min(self.copy_bytes / LIVE_WINDOWS, LARGEST_WINDOW) // row_bytes))


UNLIMITED = Allowance()


class MemoryEstimate(NamedTuple):
    """The bytes that one rank needs for its `rows`.

    `data` is the samples, which can be streamed. `state` is the labels, centroids and the like, and
    `windows` the smallest windows through which the data can be streamed.
    """

    rows: int
    data: int
    state: int
    windows: int
    metrics: int = 1  # This many keep bounds side by side.

    @classmethod
    def of(
        cls, rows: int, row_bytes: int, id_bytes: int, centroid_values: int, threads: int
    ) -> "MemoryEstimate":
        """Estimate from the bytes of one row and of one id, and the number of values in all centroids."""
        centroids = 8 * centroid_values * (12 + 4 * threads)  # their copies, and each thread's exact sums
        windows = LIVE_WINDOWS * min(rows, FEWEST_WINDOW_ROWS) * row_bytes
        state = rows * (ROW_BYTES + id_bytes) + centroids
        return cls(rows=rows, data=rows * row_bytes, state=state, windows=windows)

    @property
    def least(self) -> int:
        """Return the bytes without which the rank cannot work, even with the data streamed."""
        return self.state + self.windows

    def fit_in(self, budget: float) -> bool:
        """Return whether the data can stay in memory."""
        return self.least + self.data <= budget

    def allowance(self, budget: float, folder: Path) -> Allowance:
        """Divide what is left of the budget: half goes to bounds, and half to windows and copies."""
        resident = self.data if self.fit_in(budget) else 0
        half = (budget - self.least - resident) / 2
        return Allowance(
            spare_row_bytes=half / max(self.rows * self.metrics, 1),
            copy_bytes=self.windows + half,
            folder=folder,
        )


def budget_of(setting: int | str, node: Group) -> float:
    """Return a rank's budget in bytes, given the value of `parallel.memory`."""
    return automatic_budget(node) if isinstance(setting, str) else setting


def automatic_budget(node: Group, root: Path = Path("/")) -> float:
    """Return this rank's part of what the machine, cgroups, Slurm and `ulimit` allow, less the program.

    The files of the cgroups are sought under `root`.
    """
    import psutil

    parts = [psutil.virtual_memory().available / node.size]
    parts += [limit / node.size - PROGRAM_BYTES for limit in (*_cgroup_limits(root), *_slurm_limits())]
    if hasattr(psutil.Process, "rlimit"):  # macOS and Windows enforce no such limits.
        process = psutil.Process()
        usage = process.memory_info()
        for kind, used in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
            limit, _ = process.rlimit(kind)
            if limit != psutil.RLIM_INFINITY:
                parts.append(limit - used - PROGRAM_BYTES)
    return max(0.9 * min(parts) - BUFFER_BYTES, LEAST_BUDGET)


def _cgroup_limits(root: Path) -> list[int]:
    """Return the limits of this process's cgroup and of each above it, in either version of cgroups."""
    limits = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers in ("", "memory"):
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                for level in (own := Path(group.lstrip("/")), *own.parents):
                    with suppress(OSError, ValueError):  # hidden from a container, or "max"
                        limits.append(int((root / "sys/fs/cgroup" / controllers / level / name).read_text()))
    return limits


def _slurm_limits() -> list[int]:
    """Return the limits that Slurm has set for this node, in bytes."""

    def number(name: str) -> int:
        text = os.environ.get(name, "")
        return int(text) if text.isdigit() else 0

    by_node = number("SLURM_MEM_PER_NODE")
    by_core = number("SLURM_MEM_PER_CPU") * number("SLURM_CPUS_ON_NODE")
    return [mebibytes * 2**20 for mebibytes in (by_node, by_core) if mebibytes]


def size_in_words(count: float) -> str:
    """Write a number of bytes, rounded up, in the form that `parallel.memory` takes."""
    unit, size = next((pair for pair in (("GB", 10**9), ("MB", 10**6)) if count >= pair[1]), ("kB", 1000))
    digits = 1 if count < 100 * size else 0
    return f"{math.ceil(count * 10**digits / size) / 10**digits:.{digits}f}{unit}"
