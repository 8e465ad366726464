"""The memory that a job takes on one rank, from its shape and settings alone. The factors are measured."""

from typing import NamedTuple

from tsclust.clustering.methods import MEMBERS, SEEDS_A_MEMBER
from tsclust.errors import UserError
from tsclust.parallel.grid import Grid
from tsclust.parallel.memory import (
    BUFFER_BYTES,
    LEAST_BUDGET,
    PROGRAM_BYTES,
    MemoryEstimate,
    automatic_budget,
    size_in_words,
)
from tsclust.settings import ClusterSettings

LIMITS_ROW_BYTES, VOTES_ROW_BYTES = 80, 160  # that size limits and a consensus add to what a row takes
KEPT_COPIES, BALLOT_COPIES = 3, 7  # of every k's model; and beside those, of the ballots being fitted
# What a busy thread holds for each value of a series, and the rows that it takes to make one busy.
SERIES_BYTES, THREAD_ROWS = {"euclidean": 0, "shape": 250, "dtw": 2500, "msm": 2500, "consensus": 2500}, 64


class JobShape(NamedTuple):
    """A rank's share of a job."""

    cluster: ClusterSettings
    samples: int  # of all ranks
    rows: int
    length: int
    resampled: int | None  # the length after preprocessing, if it changes
    channels: int
    value_bytes: int
    id_bytes: int = 0
    split: int = 1
    threads: int = 1

    @property
    def needs(self) -> MemoryEstimate:
        cluster, is_vote = self.cluster, self.cluster.metric == "consensus"
        centroid_values = min(cluster.ks[-1], self.samples) * self._width
        needs = MemoryEstimate.of(
            self.rows, self._row_bytes(self.length), self.id_bytes, centroid_values, self.threads
        )
        is_limited = any((cluster.min_size, cluster.max_size, cluster.shares))
        extra = self.rows * (LIMITS_ROW_BYTES * is_limited + VOTES_ROW_BYTES * is_vote)
        extra += max(0, self._working_bytes - BUFFER_BYTES)
        return needs._replace(state=needs.state + extra, metrics=len(MEMBERS) if is_vote else 1)

    @property
    def copy_bytes(self) -> int:
        """Of the samples made longer, which cannot stay where they were read."""
        return self.rows * self._row_bytes(self.resampled) if (self.resampled or 0) > self.length else 0

    @property
    def peak_bytes(self) -> int:
        """Of the whole process, if nothing is streamed."""
        needs, fitted = self.needs, self.rows * self._row_bytes(self.resampled)
        slopes = fitted * (self.cluster.metric == "consensus")
        bounds = min(fitted // 2, 2 * self.rows * self.cluster.ks[-1])
        buffers = min(self._working_bytes + fitted // 4, BUFFER_BYTES)
        fitting = max(needs.data, fitted) + slopes + bounds + buffers
        return PROGRAM_BYTES + needs.least + max(needs.data + self.copy_bytes, fitting)

    def check_in_memory(self, grid: Grid) -> None:
        """For samples that are in memory already, and cannot be streamed. Collective."""
        with grid.world.agreed():
            least = self.needs.state + self.copy_bytes
            if least > LEAST_BUDGET and least > (budget := automatic_budget(grid.node)):
                raise UserError(
                    f"Beside the samples, this fit needs {size_in_words(least)} of memory, and there is room "
                    f"for {size_in_words(budget)}. Choose fewer clusters, or fewer or shorter samples."
                )

    @property
    def _width(self) -> int:
        return (self.resampled or self.length) * self.channels

    def _row_bytes(self, length: int | None) -> int:
        return -(-(length or self.length) // self.split) * self.channels * self.value_bytes

    @property
    def _working_bytes(self) -> int:
        """The models of a sweep or a consensus, and the threads' series. Mostly they fit in the buffers."""
        ks = [min(k, self.samples) for k in self.cluster.ks]
        voters = len(MEMBERS) * SEEDS_A_MEMBER * (self.cluster.metric == "consensus")
        kept = (sum(ks[:-1]) + voters * sum(ks)) * self._width + voters * sum(k * k for k in ks)
        busy = min(self.threads, -(-self.rows // THREAD_ROWS))
        series = busy * self._width * SERIES_BYTES[self.cluster.metric]
        return 8 * (KEPT_COPIES * kept + BALLOT_COPIES * voters * ks[-1] ** 2) + series
