"""Picks out on the GPU the pairs that seeding and size limits need, so that no whole table is downloaded."""

import numpy as np
import torch

from tsclust.arrays import Array
from tsclust.metrics.assigner import Candidates
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.gpu.card import download, to_host
from tsclust.metrics.gpu.samples import PAIR_BYTES, GpuSamples, pairs_where

Pairs = tuple[Array, Array, Array]  # int32 rows, int32 clusters and float64 costs
_NO_PAIRS = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)


def _listed(table: torch.Tensor, is_listed: torch.Tensor, first_row: int) -> Pairs:
    """Download the marked entries of a (rows, k) table, row by row."""
    rows, clusters = pairs_where(is_listed)
    return to_host((rows + first_row).int()), to_host(clusters.int()), to_host(table[rows, clusters])


def list_gains(samples: GpuSamples, centroids: Array, limits: Array) -> CandidateGains:
    """Do the work of `Assigner.candidate_gains`."""
    card, uploaded, k = samples.card, samples.upload_centroids(centroids), len(centroids)
    parts = [_NO_PAIRS]
    for run, piece in samples.pieces():
        for batch in card.batches(run.stop - run.start, k * PAIR_BYTES):
            table = samples.piece_table(piece, uploaded, card.numbers(batch), k).double()
            is_nearer = table < card.upload(limits[run][batch])[:, None]
            parts.append(_listed(table, is_nearer, run.start + batch.start))
    return CandidateGains.in_parts(parts, k)


def list_candidates(
    samples: GpuSamples, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
) -> Candidates:
    """Do the work of `Assigner.candidates`. A row with one candidate downloads only its label."""
    card, uploaded, k = samples.card, samples.upload_centroids(centroids), len(centroids)
    lows, highs = card.upload(lowest), card.upload(highest)
    labels, parts = np.empty(len(rows), np.int32), [_NO_PAIRS]
    for run, piece in samples.pieces(slice(int(rows[0]), int(rows[-1]) + 1)):
        first, last = map(int, rows.searchsorted([run.start, run.stop]))
        for batch in card.batches(last - first, k * PAIR_BYTES):
            places = slice(first + batch.start, first + batch.stop)
            table = samples.piece_table(piece, uploaded, card.upload(rows[places] - run.start).long(), k)
            weighted = table * card.upload(weights[places])[:, None]
            best, likeliest = (weighted + highs).min(dim=1, keepdim=True)
            is_open = weighted + lows <= best
            download(likeliest.ravel().int(), labels[places])
            parts.append(_listed(table, is_open & (is_open.sum(dim=1, keepdim=True) > 1), places.start))
    pair_places, clusters, costs = map(np.concatenate, zip(*parts, strict=True))
    return Candidates(labels=labels, places=pair_places, clusters=clusters, costs=costs)
