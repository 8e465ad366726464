"""Keeps a block's samples on the GPU, or streams them to it, and measures lists of pairs there."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from tsclust.arrays import Array
from tsclust.metrics.centroid_rule import Moves
from tsclust.metrics.gpu.card import Card, download, open_card
from tsclust.metrics.gpu.sums import Entries, add_rows, exact_terms
from tsclust.parallel.block import BATCH_VALUES, Block
from tsclust.parallel.exact import GroupSums

PAIR_BYTES = 64  # of working arrays for one pair: its row, cluster and cost, and PyTorch's temporaries


class HasValues(Protocol):
    @property
    def values(self) -> Tensor:
        """Return the rows as the block has them, (rows, width)."""


Piece = TypeVar("Piece", bound=HasValues)


class GpuSamples(ABC, Generic[Piece]):
    """A subclass gives the form and the kernel of one distance. A *piece* is a run of rows in that form."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self._kept: dict[int, tuple[slice, Piece]] = {}  # by first row

    @property
    @abstractmethod
    def row_bytes(self) -> int:
        """Return what a row of a piece takes at most, even while the piece is made."""

    @abstractmethod
    def _prepare(self, rows: slice, values: Tensor) -> Piece:
        """Return some rows in the form that the kernels read."""

    @abstractmethod
    def upload_centroids(self, centroids: Array) -> Tensor:
        """Return the centroids in the form that the kernels read."""

    @abstractmethod
    def pair_costs(self, piece: Piece, centroids: Tensor, rows: Tensor, clusters: Tensor) -> Tensor:
        """Return the cost of each pair of a piece's `rows` and `clusters`."""

    @property
    def card(self) -> Card:
        return open_card(self.block.grid.device)

    def pieces(self, rows: slice = slice(None)) -> Iterator[tuple[slice, Piece]]:
        """Yield runs that cover the rows. Those that found room stay on the card; the rest are sent anew."""
        first, last, _ = rows.indices(self.block.count)
        step = max(1, self.card.piece_bytes // self.row_bytes)
        for start in range(first - first % step, last if first < last else 0, step):
            run = slice(start, min(start + step, self.block.count))
            if start not in self._kept and self.card.has_room:
                self._kept[start] = run, self._send(run)
            wanted = slice(max(start, first), min(run.stop, last))
            yield self._kept.get(start) or (wanted, self._send(wanted))

    def is_kept(self, run: slice) -> bool:
        return run.start in self._kept

    @cached_property
    def weights(self) -> Tensor | None:
        return None if self.block.weights is None else self.card.upload(self.block.weights)

    def costs(self, centroids: Array, labels: Array) -> Array:
        """Do the work of `Distance.costs`."""
        costs = np.empty(self.block.count)
        download(self.costs_on_card(centroids, self.card.upload(labels)), costs)
        return costs

    def costs_on_card(self, centroids: Array, labels: Tensor) -> Tensor:
        """Return each row's float64 cost to the centroid of its label."""
        card, uploaded = self.card, self.upload_centroids(centroids)
        costs = labels.new_empty(len(labels), dtype=torch.float64)
        for run, piece in self.pieces():
            for batch in card.batches(run.stop - run.start, PAIR_BYTES):
                costs[run][batch] = self.pair_costs(
                    piece, uploaded, card.numbers(batch), labels[run][batch].long()
                )
        return costs

    def inertia_terms(self, costs: Tensor) -> Array:
        """Return a few numbers whose exact sum is that of the rows' weighted costs."""
        return exact_terms(costs if self.weights is None else costs * self.weights)

    def table(self, centroids: Array, rows: slice, limits: Array | None) -> Array:
        """Do the work of `Distance.table`."""
        first, last, _ = rows.indices(self.block.count)
        card, uploaded, k = self.card, self.upload_centroids(centroids), len(centroids)
        table = np.empty((k, last - first))
        for run, piece in self.pieces(rows):
            start, stop = max(run.start, first), min(run.stop, last)
            for batch in card.batches(stop - start, k * PAIR_BYTES):
                found = self.piece_table(piece, uploaded, card.numbers(batch) + (start - run.start), k)
                download(found.T, table[:, start - first :][:, batch])
        return table if limits is None else np.minimum(table, limits, out=table)

    def piece_table(self, piece: Piece, centroids: Tensor, rows: Tensor, k: int) -> Tensor:
        """Return the (rows, k) costs of some rows of a piece, on the card."""
        return self.pair_costs(piece, centroids, *all_pairs(rows, k)).view(-1, k)

    def move_rows(self, sums: GroupSums, moves: Moves) -> None:
        """Update the clusters' sums. Of the rows that are not on the card, only moved ones are sent."""
        if not len(moves.rows):
            return
        card, is_left = self.card, np.ones(len(moves.rows), np.bool_)

        def add(values: Tensor, places: Array, picked: slice | Array) -> None:
            rows, sources, targets = (part[picked] for part in moves)
            weights = np.ones(len(rows)) if self.block.weights is None else self.block.weights[rows]
            halves = (places, places), (sources, targets), (-weights, weights)
            add_rows(card, sums, values, Entries(*(card.upload(np.concatenate(each)) for each in halves)))

        for run, piece in self._kept.values():
            first, last = np.searchsorted(moves.rows, np.array([run.start, run.stop], np.int32))
            is_left[first:last] = False
            for batch in card.batches(last - first, 2 * PAIR_BYTES):
                part = slice(first + batch.start, first + batch.stop)
                add(piece.values, moves.rows[part] - run.start, part)
        left, step = np.flatnonzero(is_left), max(1, BATCH_VALUES // self.block.width)
        for part, _, held, places in self.block.chunks_with(moves.rows[left]):
            for start in range(0, len(places), step):
                sent = held[places[start : start + step]]
                add(card.upload(sent), np.arange(len(sent), dtype=np.int32), left[part][start : start + step])

    def _send(self, run: slice) -> Piece:
        parts = [self.card.upload(values) for _, values in self.block.chunks(run)]
        values = parts.pop() if len(parts) == 1 else torch.cat(parts)
        parts.clear()
        return self._prepare(run, values)


def all_pairs(rows: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Pair each row with each cluster, row by row."""
    return rows.repeat_interleave(k), torch.arange(k, device=rows.device).repeat(len(rows))


def pairs_where(is_open: Tensor) -> tuple[Tensor, Tensor]:
    """Return the rows and clusters marked in a (rows, k) mask, row by row."""
    rows, clusters = is_open.nonzero().T.contiguous()
    return rows, clusters
