"""Keeps a block's samples on the GPU, or streams them to it, and measures lists of pairs there."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from tsclust.arrays import Array
from tsclust.metrics.centroid_rule import Moves
from tsclust.metrics.gpu.card import Card, download, open_card
from tsclust.metrics.gpu.sums import add_rows
from tsclust.parallel.block import BATCH_VALUES, Block
from tsclust.parallel.exact import GroupSums

PAIR_BYTES = 64  # of working arrays for one pair: its row, cluster and cost, and PyTorch's temporaries
Piece = TypeVar("Piece")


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

    def _stored_values(self, piece: Piece) -> Tensor | None:
        """Return the piece's rows as the block has them, if it holds those."""
        return None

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

    def costs(self, centroids: Array, labels: Array) -> Array:
        """Do the work of `Distance.costs`."""
        card, uploaded, costs = self.card, self.upload_centroids(centroids), np.empty(self.block.count)
        for run, piece in self.pieces():
            for batch in card.batches(run.stop - run.start, PAIR_BYTES):
                pairs = card.numbers(batch), card.upload(labels[run][batch]).long()
                download(self.pair_costs(piece, uploaded, *pairs), costs[run][batch])
        return costs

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
        card, is_left = self.card, np.ones(len(moves.rows), np.bool_)

        def add(values: Tensor, places: Array, picked: slice | Array) -> None:
            rows, sources, targets = (part[picked] for part in moves)
            entries = card.upload(np.concatenate([places, places, sources, targets])).view(2, -1)
            weights = self.weights_of(rows)
            add_rows(card, sums, values, entries[0], entries[1], torch.cat([-weights, weights]))

        for run, piece in self._kept.values():
            if (values := self._stored_values(piece)) is not None:
                first, last = np.searchsorted(moves.rows, np.array([run.start, run.stop], np.int32))
                is_left[first:last] = False
                for batch in card.batches(last - first, 2 * PAIR_BYTES):
                    part = slice(first + batch.start, first + batch.stop)
                    add(values, moves.rows[part] - run.start, part)
        left, step = np.flatnonzero(is_left), max(1, BATCH_VALUES // self.block.width)
        for part, _, held, places in self.block.chunks_with(moves.rows[left]):
            for start in range(0, len(places), step):
                sent = held[places[start : start + step]]
                add(card.upload(sent), np.arange(len(sent), dtype=np.int32), left[part][start : start + step])

    def weights_of(self, rows: Array) -> Tensor:
        if self.block.weights is None:
            return torch.ones(len(rows), dtype=torch.float64, device=self.card.device)
        return self.card.upload(self.block.weights[rows])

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
