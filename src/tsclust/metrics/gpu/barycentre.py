"""DTW barycentre averaging on the GPU, into the CPU's sums."""

import numpy as np
import torch
from torch import Tensor

from tsclust.arrays import Array, DeviceArray
from tsclust.errors import Key, Remedy, UserError
from tsclust.metrics.base import ValueRange
from tsclust.metrics.centroid_rule import Moves
from tsclust.metrics.elastic.barycentre import Barycentre
from tsclust.metrics.gpu.band import LANES, Series, fill
from tsclust.metrics.gpu.card import INTERPRETED
from tsclust.metrics.gpu.cascade import DtwSamples
from tsclust.metrics.gpu.paths import aligned_values
from tsclust.metrics.gpu.samples import PAIR_BYTES
from tsclust.metrics.gpu.sums import Entries, Reader, add_read_rows


class GpuBarycentre(Barycentre):
    def __init__(self, samples: DtwSamples, k: int, value_range: ValueRange) -> None:
        super().__init__(samples.pairs, k, value_range, samples.card.upload_for_indexing)
        self._samples = samples

    def statistics(self, centroids: Array, labels: DeviceArray, moves: Moves) -> Array:
        on_card = self._upload(labels) if isinstance(labels, np.ndarray) else labels.long()
        return super().statistics(centroids, on_card, moves)

    def _align(self, centroids: Array, labels: Tensor, is_due: Tensor, has_moved: Tensor) -> None:
        samples = self._samples
        uploaded = samples.upload_centroids(centroids)
        for run, series in samples.pieces():
            (due,) = torch.where(is_due[run])
            last_labels = self._labels[run]
            leaving = due[~has_moved[last_labels[due]]]
            rows, clusters = torch.cat([due, leaving]), torch.cat([labels[run][due], last_labels[leaving]])
            costs = self._costs.new_empty(len(rows))
            factors = torch.ones_like(costs) if samples.weights is None else samples.weights[run][rows]
            factors[len(due) :] *= -1
            for batch in samples.card.batches(len(rows), self._pair_bytes(series)):
                costs[batch] = self._add(series, uploaded, rows[batch], clusters[batch], factors[batch])
            self._costs[run][due] = costs[: len(due)]

    def _add(
        self, series: Series, centroids: Tensor, rows: Tensor, clusters: Tensor, factors: Tensor
    ) -> Tensor:
        """Add the pairs' alignments, times their factors, to the sums, and return the pairs' costs."""
        card, steps = self._samples.card, self._pairs.parameters.length
        stretches = rows.new_empty((len(rows), steps + 1), dtype=torch.int32)
        costs = fill(series, centroids, rows, clusters, stretches)
        source = stretches, rows, series.values, series.origin, series.values.shape[1], steps, series.channels
        reader = Reader(function=aligned_values, source=source, columns=2 * self._sums.padded_width)
        entries = Entries(rows=card.numbers(slice(0, len(rows))), groups=clusters.int(), factors=factors)
        add_read_rows(card, self._sums.of_worker(0), reader, entries)
        return costs

    def _pair_bytes(self, series: Series) -> int:
        """Return the memory that one alignment takes, or refuse if a warp's do not fit a batch."""
        steps = self._pairs.parameters.length
        size = (
            4 * (series.pointer_count(steps) + steps) + series.shifted.itemsize * series.band + 2 * PAIR_BYTES
        )
        if LANES * size > self._samples.card.batch_bytes and not INTERPRETED:
            raise UserError(
                f"The warping paths of series of {series.longest:,} steps, in a band of {series.band:,}, "
                "do not fit the GPU. Lower ",
                Key("cluster.window"),
                ", or set ",
                Remedy({"parallel.device": "cpu"}),
                ".",
            )
        return size
