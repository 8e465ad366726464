"""DTW k-means on the GPU. It prunes with the CPU's logic, and averages into the CPU's sums."""

from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.metrics.assigner import Assigner
from tsclust.metrics.base import ValueRange
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.centroid_rule import CentroidRule, Moves
from tsclust.metrics.elastic.barycentre import Barycentre
from tsclust.metrics.elastic.recurrence import DtwRecurrence, Recurrence
from tsclust.metrics.elastic.warping import WarpedMean, Warping
from tsclust.metrics.gpu.band import LANES
from tsclust.metrics.gpu.card import INTERPRETED
from tsclust.metrics.gpu.cascade import DtwKernels, DtwSamples
from tsclust.metrics.gpu.lists import list_gains
from tsclust.metrics.gpu.paths import align, traceback_bytes
from tsclust.metrics.gpu.samples import PAIR_BYTES
from tsclust.metrics.gpu.sums import add_rows
from tsclust.metrics.pruning import BoundedAssigner


class GpuDtw(Warping):
    @property
    def recurrence(self) -> Recurrence:
        return DtwRecurrence()

    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        return _ListingAssigner(self, centroid_rule) if self.prune else Assigner(self)

    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        if self.parameters.centroid == "mean":
            return WarpedMean(self.block, k, value_range, self.samples.move_rows)
        return _GpuBarycentre(self.samples, k, value_range)

    def costs(self, centroids: Array, labels: Array) -> Array:
        return self.samples.costs(centroids, labels)

    def table(self, centroids: Array, rows: slice, limits: Array | None = None) -> Array:
        return self.samples.table(centroids, rows, limits)

    @cached_property
    def samples(self) -> DtwSamples:
        return DtwSamples(self.pairs)


class _ListingAssigner(BoundedAssigner):
    def __init__(self, metric: GpuDtw, centroid_rule: CentroidRule | None) -> None:
        super().__init__(metric, DtwKernels(metric.samples), centroid_rule)
        self._samples = metric.samples

    def candidate_gains(self, centroids: Array, limits: Array) -> CandidateGains:
        return list_gains(self._samples, centroids, limits)


class _GpuBarycentre(Barycentre):
    """Aligns every row on every pass."""

    def __init__(self, samples: DtwSamples, k: int, value_range: ValueRange) -> None:
        super().__init__(samples.pairs, k, value_range)
        self._samples = samples

    def statistics(self, centroids: Array, labels: Array, moves: Moves) -> Array:
        samples, card, width = self._samples, self._samples.card, self._sums.padded_width
        uploaded = samples.upload_centroids(centroids)
        self._sums.clear(slice(None))
        for run, series in samples.pieces():
            pair_bytes = traceback_bytes(series, self._pairs.parameters.length, width) + PAIR_BYTES
            if LANES * pair_bytes > card.batch_bytes and not INTERPRETED:
                raise UserError(
                    f"The warping paths of series of {series.longest:,} steps, in a band of {series.band:,}, "
                    "do not fit the GPU. Lower ",
                    Key("cluster.window"),
                    ", or set ",
                    Remedy({"parallel.device": "cpu"}),
                    ".",
                )
            for batch in card.batches(run.stop - run.start, pair_bytes):
                rows, clusters = card.numbers(batch), card.upload(labels[run][batch]).long()
                found = align(series, uploaded, rows, clusters, width)
                weights = samples.weights_of(np.arange(run.start + batch.start, run.start + batch.stop))
                add_rows(card, self._sums.of_worker(0), found, rows - batch.start, clusters, weights)
        return self._sums.digits()
