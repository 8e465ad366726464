"""Keeps a fit's labels on the GPU, and moves rows between the clusters' sums there."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from tsclust.arrays import Array
from tsclust.metrics.gpu.card import download, to_host
from tsclust.metrics.gpu.samples import PAIR_BYTES, GpuSamples
from tsclust.metrics.gpu.sums import add_rows
from tsclust.metrics.resident_labels import Relabelling, ResidentLabels
from tsclust.parallel.exact import GroupSums

Labelled = Iterable[tuple[slice, Tensor, Tensor]]  # runs of rows, each with its values and its int32 labels


class GpuLabels(ResidentLabels):
    """`nearest` labels the pieces by the given centroids. `masses` sums the weights, if rows have any."""

    def __init__(
        self,
        samples: GpuSamples,
        nearest: Callable[[Array], Labelled],
        sums: GroupSums,
        masses: GroupSums | None,
    ) -> None:
        self._samples, self._nearest = samples, nearest
        self._sums, self._masses = sums, masses
        card, block = samples.card, samples.block
        self._labels = torch.full((block.count,), -1, dtype=torch.int32, device=card.device)
        self._weights = None if block.weights is None else card.upload(block.weights)
        # For each label from -1 on: its rows of some weight, and how many rows it has just gained or lost.
        self._counts, self._moves = torch.zeros(
            (2, 1 + len(sums.digits)), dtype=torch.int64, device=card.device
        )

    def assign(self, centroids: Array) -> Relabelling:
        return self._relabel(self._nearest(centroids))

    def adopt(self, labels: Array) -> Relabelling:
        upload = self._samples.card.upload
        return self._relabel(
            (run, piece.values, upload(labels[run])) for run, piece in self._samples.pieces()
        )

    def download(self, labels: Array) -> None:
        download(self._labels, labels)

    def _relabel(self, pieces: Labelled) -> Relabelling:
        self._moves.zero_()
        for run, values, labels in pieces:
            before = self._labels[run]
            (moved,) = torch.where(labels != before)
            for batch in self._samples.card.batches(len(moved), 2 * PAIR_BYTES):
                rows = moved[batch]
                self._move(run, values, rows, before[rows], labels[rows])
            before.copy_(labels)
        counts, moves = to_host(torch.stack([self._counts, self._moves]))
        return Relabelling(reassigned=int(np.sum(moves)) // 2, counts=counts[1:], changed=moves[1:] > 0)

    def _move(self, run: slice, values: Tensor, rows: Tensor, sources: Tensor, targets: Tensor) -> None:
        """Take some rows of a piece out of the clusters `sources`, and put them into `targets`."""
        card = self._samples.card
        ones = torch.ones_like(rows)
        signs = torch.cat([-ones, ones])
        rows, clusters = rows.int().repeat(2), torch.cat([sources, targets])
        factors = signs.double()
        if self._weights is not None and self._masses is not None:
            weights = self._weights[run]
            add_rows(card, self._masses, weights[:, None], rows, clusters, factors)
            factors = factors * weights[rows]
        add_rows(card, self._sums, values, rows, clusters, factors)
        self._counts.index_add_(0, clusters + 1, signs * (factors != 0))
        self._moves.index_add_(0, clusters + 1, signs.abs())
