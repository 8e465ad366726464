"""Keeps a fit's labels on the GPU, and moves rows between the clusters' sums there."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
import triton.language as tl
from torch import Tensor

from tsclust.arrays import Array
from tsclust.metrics.gpu.card import download, kernel, launch, list_places, to_host
from tsclust.metrics.gpu.samples import PAIR_BYTES, GpuSamples
from tsclust.metrics.gpu.sums import Entries, add_rows
from tsclust.metrics.mean import Mean
from tsclust.metrics.resident_labels import Relabelling, ResidentLabels

# Runs of rows, each with its values, if a mean needs them, and its labels.
Labelled = Iterable[tuple[slice, Tensor | None, Tensor]]
ROWS = 1024
COPIES = tl.constexpr(32)  # of the tallies, so that few programs wait for the same address


@kernel
def _relabel(before, after, weights, rows, groups, factors, tallies, k, count, TILE: tl.constexpr):
    """Copy `after` to `before`, and list two entries for each moved row, with the factors -1 and 1.

    The sum of the `tallies`, (COPIES, 2 k + 1), holds the rows of some weight that each cluster has gained,
    then whether any row has entered or left it, and then the number of moved rows.
    """
    row = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    source, target = tl.load(before + row, row < count, 0), tl.load(after + row, row < count, 0).to(tl.int32)
    has_moved = source != target
    tl.store(before + row, target, has_moved)
    is_counted = has_moved if weights is None else tl.load(weights + row, has_moved, 0) > 0
    entry = 2 * list_places(tallies + 2 * k, has_moved).to(tl.int64)
    tally = tallies + (tl.program_id(0) % COPIES).to(tl.int64) * (2 * k + 1)
    for side in tl.static_range(2):
        cluster = target if side else source
        tl.store(rows + entry + side, row, has_moved)
        tl.store(groups + entry + side, cluster, has_moved)
        tl.store(factors + entry + side, 2 * side - 1, has_moved)
        tl.atomic_add(tally + cluster, 2 * side - 1, is_counted & (cluster >= 0), "relaxed")
        tl.store(tally + k + cluster, 1, has_moved & (cluster >= 0))


class GpuLabels(ResidentLabels):
    """`nearest` labels the rows by the given centroids. The sums of any `mean` are kept up to date."""

    def __init__(
        self, samples: GpuSamples, k: int, nearest: Callable[[Array], Labelled], mean: Mean | None
    ) -> None:
        self._samples, self._nearest, self._mean = samples, nearest, mean
        self.on_device = torch.full((samples.block.count,), -1, dtype=torch.int32, device=samples.card.device)
        self._counts = np.zeros(k, np.int64)

    def assign(self, centroids: Array) -> Relabelling:
        return self._relabel(self._nearest(centroids))

    def adopt(self, labels: Array) -> Relabelling:
        upload = self._samples.card.upload
        return self._relabel(
            (run, piece.values, upload(labels[run])) for run, piece in self._samples.pieces()
        )

    def download(self, labels: Array) -> None:
        download(self.on_device, labels)

    def _relabel(self, pieces: Labelled) -> Relabelling:
        k = len(self._counts)
        tally = np.zeros(2 * k + 1, np.int64)
        for run, values, labels in pieces:
            for batch in self._samples.card.batches(len(labels), 2 * PAIR_BYTES):
                rows = slice(run.start + batch.start, run.start + batch.stop)
                tally += self._relabel_batch(rows, None if values is None else values[batch], labels[batch])
        self._counts = self._counts + tally[:k]
        return Relabelling(reassigned=int(tally[-1]), counts=self._counts, changed=tally[k:-1] > 0)

    def _relabel_batch(self, rows: slice, values: Tensor | None, labels: Tensor) -> Array:
        """Give some rows their labels, and return the sum of the kernel's tallies."""
        card, k, count, before = self._samples.card, len(self._counts), len(labels), self.on_device[rows]
        weights = None if self._samples.weights is None else self._samples.weights[rows]
        listed = *before.new_empty((2, 2 * count)), before.new_empty(2 * count, dtype=torch.float64)
        tallies = before.new_zeros((COPIES.value, 2 * k + 1))
        launch(_relabel, count, ROWS, before, labels, weights, *listed, tallies, k)
        tally = to_host(tallies.sum(dim=0))
        if tally[-1] and self._mean and values is not None:
            entries = Entries(*(each[: 2 * tally[-1]] for each in listed))
            if weights is not None:
                add_rows(card, self._mean.masses, weights[:, None], entries)
                entries = entries._replace(factors=entries.factors * weights[entries.rows])
            add_rows(card, self._mean.sums, values, entries)
        return tally
