"""Estimates the memory that a job takes on one rank, from its shape and settings.

The factors are measured.
"""

from dataclasses import dataclass

from tsclust.clustering.embedded_limits import embedding_bytes, point_bytes
from tsclust.errors import UserError
from tsclust.metrics.registry import Traits, traits_of
from tsclust.parallel.block import Block
from tsclust.parallel.memory import (
    BUFFER_BYTES,
    LEAST_BUDGET,
    PROGRAM_BYTES,
    MemoryEstimate,
    automatic_budget,
    size_in_words,
)
from tsclust.settings import Settings

LIMITS_ROW_BYTES, VOTES_ROW_BYTES = 80, 160  # that size limits and a consensus add to what a row takes
LIMITS_CLUSTER_BYTES = 13_000  # of the graph that size limits search
KEPT_COPIES, BALLOT_COPIES = 3, 7  # of every k's model; and beside those, of the ballots being fitted
THREAD_ROWS = 64  # It takes this many rows to keep a thread busy.


@dataclass(frozen=True, kw_only=True)
class JobShape:
    """One rank's part of a job: `rows` of the `sample_count` samples, as they are read."""

    settings: Settings
    sample_count: int
    rows: int
    length: int
    channels: int
    value_bytes: int
    id_bytes: int = 0
    threads: int = 1

    @property
    def needs(self) -> MemoryEstimate:
        cluster, traits = self.settings.cluster, self._traits
        centroid_values = min(cluster.ks[-1], self.sample_count) * self._width
        needs = MemoryEstimate.of(
            self.rows, self._row_bytes(self.length), self.id_bytes, centroid_values, self.threads
        )
        extra = max(0, self._working_bytes - BUFFER_BYTES)
        if cluster.min_size or cluster.max_size or cluster.shares:
            extra += (
                self.rows * LIMITS_ROW_BYTES + min(cluster.ks[-1], self.sample_count) * LIMITS_CLUSTER_BYTES
            )
        if traits.voters:
            extra += self.rows * VOTES_ROW_BYTES
        extra += embedding_bytes(cluster, self.sample_count, self._width, self.channels)
        return needs._replace(state=needs.state + extra, metrics=len(traits.voter_kinds) or 1)

    @property
    def copy_bytes(self) -> int:
        """The size of the samples if resampling makes them longer: they cannot stay where they were read."""
        return self.rows * self._row_bytes(self._fitted_length) if self._fitted_length > self.length else 0

    @property
    def peak_bytes(self) -> int:
        """The peak memory of the whole process, if nothing is streamed."""
        needs = self.needs
        fitted = self.rows * self._row_bytes(self._fitted_length)
        copies = fitted * self._traits.data_copies + self.rows * point_bytes(self.settings.cluster)
        bounds = min(fitted // 2, 2 * self.rows * self.settings.cluster.ks[-1])
        buffers = min(self._working_bytes + fitted // 4, BUFFER_BYTES)
        fitting = max(needs.data, fitted) + copies + bounds + buffers
        return PROGRAM_BYTES + needs.least + max(needs.data + self.copy_bytes, fitting)

    @property
    def _traits(self) -> Traits:
        return traits_of(self.settings.cluster.metric)

    @property
    def _fitted_length(self) -> int:
        return self.settings.preprocess.length or self.length

    @property
    def _width(self) -> int:
        return self._fitted_length * self.channels

    def _row_bytes(self, length: int) -> int:
        return -(-length // self.settings.parallel.attribute_split) * self.channels * self.value_bytes

    @property
    def _working_bytes(self) -> int:
        """The size of the models of a sweep or a consensus, and of the threads' series."""
        ks = [min(k, self.sample_count) for k in self.settings.cluster.ks]
        voters = self._traits.voters
        kept = (sum(ks[:-1]) + voters * sum(ks)) * self._width + voters * sum(k * k for k in ks)
        busy_threads = min(self.threads, -(-self.rows // THREAD_ROWS))
        series = busy_threads * self._width * self._traits.series_bytes
        return 8 * (KEPT_COPIES * kept + BALLOT_COPIES * voters * ks[-1] ** 2) + series


def check_in_memory(block: Block, settings: Settings) -> None:
    """Refuse a fit of samples in memory, which cannot be streamed, if the rest has no room. Collective."""
    shape = JobShape(
        settings=settings,
        sample_count=block.sample_count,
        rows=block.count,
        length=block.length,
        channels=block.channels,
        value_bytes=block.dtype.itemsize,
    )
    least = shape.needs.state + shape.copy_bytes
    with block.grid.world.agreed():
        if least > LEAST_BUDGET and least > (budget := automatic_budget(block.grid.node)):
            raise UserError(
                f"Beside the samples, this fit needs {size_in_words(least)} of memory, and there is room "
                f"for {size_in_words(budget)}. Choose fewer clusters, or fewer or shorter samples."
            )
