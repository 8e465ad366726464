"""How much memory a rank may use, and how it is spent."""

import math
import os
import resource
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tsclust.parallel.group import Group

PROGRAM_BYTES = 200_000_000  # Python, its libraries and the kernels
BUFFER_BYTES = 150_000_000  # batches and pieces, whose size is capped whatever the data's
LEAST_BUDGET = 32_000_000  # `auto` lets a small job try, however tight the machine seems
ROW_BYTES = 96  # a label, a cost, a weight, a hash, and the like, at their peak
LARGEST_WINDOW = 2**25
FEWEST_WINDOW_ROWS = 32
LIVE_WINDOWS = 2  # the one in use and the one being read


class Allowance(NamedTuple):
    """What a block may take beside its values. Ranks that share rows have the same."""

    spare_row_bytes: float = math.inf  # for a metric's bounds
    copy_bytes: float = math.inf  # for a block made from it; a larger one goes to a file in `folder`
    folder: Path = Path()

    def window_rows(self, row_bytes: int) -> int:
        return max(1, int(min(self.copy_bytes / LIVE_WINDOWS, LARGEST_WINDOW) // row_bytes))


UNLIMITED = Allowance()


class MemoryEstimate(NamedTuple):
    """Of one rank, in bytes. It cannot do with less than `least`; `data` can be streamed."""

    rows: int
    data: int
    state: int
    windows: int
    metrics: int = 1  # that keep bounds side by side

    @classmethod
    def of(
        cls, rows: int, row_bytes: int, id_bytes: int, centroid_values: int, threads: int
    ) -> "MemoryEstimate":
        centroids = 8 * centroid_values * (12 + 4 * threads)  # their copies, and each thread's exact sums
        windows = LIVE_WINDOWS * min(rows, FEWEST_WINDOW_ROWS) * row_bytes
        return cls(rows, rows * row_bytes, rows * (ROW_BYTES + id_bytes) + centroids, windows)

    @property
    def least(self) -> int:
        return self.state + self.windows

    def fit_in(self, budget: float) -> bool:
        return self.least + self.data <= budget

    def allowance(self, budget: float, folder: Path) -> Allowance:
        """What is left goes half to bounds, and half to windows and copies."""
        left = budget - self.least - self.data * self.fit_in(budget)
        return Allowance(left / 2 / max(self.rows * self.metrics, 1), self.windows + left / 2, folder)


def budget_of(setting: int | str, node: Group) -> float:
    """In bytes, by `parallel.memory`."""
    return automatic_budget(node) if isinstance(setting, str) else setting


def automatic_budget(node: Group, root: Path = Path("/")) -> float:
    """This rank's part of what the machine, its cgroups, Slurm and `ulimit` allow, less the program."""
    parts = [limit / node.size - PROGRAM_BYTES for limit in (*_cgroup_limits(root), *_slurm_limits())]
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    parts.append(_kernel_figures(root / "proc/meminfo").get("MemAvailable", installed) / node.size)
    for kind, figure in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            parts.append(limit - _kernel_figures(root / "proc/self/status").get(figure, 0) - PROGRAM_BYTES)
    return max(0.9 * min(parts) - BUFFER_BYTES, LEAST_BUDGET)


def _kernel_figures(path: Path) -> dict[str, int]:
    with suppress(OSError):
        lines = (line.split() for line in path.read_text().splitlines() if line.endswith(" kB"))
        return {words[0].rstrip(":"): int(words[1]) * 1024 for words in lines}
    return {}


def _cgroup_limits(root: Path) -> list[int]:
    """Of this process's group and of each above it, in either version of cgroups."""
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
    node, core, cores = (
        int(text) if (text := os.environ.get(f"SLURM_{name}", "")).isdigit() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return [mebibytes * 2**20 for mebibytes in (node, core * cores) if mebibytes]


def size_in_words(count: float) -> str:
    """Rounded up, and as `parallel.memory` takes it."""
    unit, size = next((pair for pair in (("GB", 10**9), ("MB", 10**6)) if count >= pair[1]), ("kB", 1000))
    digits = int(count < 100 * size)
    return f"{math.ceil(count * 10**digits / size) / 10**digits:.{digits}f}{unit}"
