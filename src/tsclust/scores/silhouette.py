"""Computes the silhouette (Rousseeuw, 1987) under any metric, with the scores of `gaps`.

Each rank works on its own rows. The labelings of a sweep are scored in batches that fit a fixed buffer, and
a batch shares one pass over the distances.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import Metric
from tsclust.parallel.block import Block
from tsclust.parallel.grid import even_part
from tsclust.scores.gaps import Clusters
from tsclust.scores.pair_distances import PairDistances
from tsclust.simd.jit import kernel

BUFFER_VALUES = 2**22  # a batch of labelings keeps about this many floats
VALUES_A_LABEL = 16  # of those, beside one for each pair of a sample and a cluster

Pieces = Callable[[], Iterable[tuple[slice, Array]]]  # as `PairDistances.pieces`


class Silhouette(NamedTuple):
    """The scores that come from the distances between samples."""

    score: float
    separation: float | None  # above zero if a gap parts all clusters; None if too many are too small
    valley: float | None  # above zero if all clusters thin out towards their borders; None likewise
    fewest_members: int  # of any cluster
    stray_clusters: int
    is_one_cloud: bool  # all clusters but one are its outskirts or strays
    has_tail: bool  # a cluster is a stray or two, or is densest at its border, as a cloud's tail is


class _Labeling(NamedTuple):
    """The clusters of all the samples, numbered without gaps."""

    labels: Array  # (samples,)
    weights: Array  # (samples,)
    masses: Array  # (clusters,): the sum of the members' weights
    members: Array  # (samples,): by cluster, and ascending within each
    starts: Array  # (clusters + 1,): where each cluster's members begin

    @staticmethod
    def of(labels: Array, weights: Array) -> "_Labeling":
        _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
        return _Labeling(
            labels=labels,
            weights=weights,
            masses=np.bincount(labels, weights),
            members=np.argsort(labels, kind="stable"),
            starts=np.append(0, counts.cumsum()),
        )

    def cluster_means(self, amounts: Array) -> Array:
        """Return each cluster's weighted mean of one amount for each sample."""
        return np.bincount(self.labels, amounts * self.weights) / self.masses

    def mass_of_fellows(self) -> Array:
        """Return, for each sample, the weight of the other members of its cluster."""
        return self.masses[self.labels] - self.weights

    def zero_if_alone(self, amounts: Array) -> Array:
        """Return finite amounts, (..., samples), with zero for a sample that is alone in its cluster."""
        return np.where((self.mass_of_fellows() > 0) & np.isfinite(amounts), amounts, 0)


def silhouettes(metric: Metric, labelings: Sequence[Array], is_whole: bool) -> list[Silhouette | None]:
    """Return the silhouette of each labeling of the metric's local rows. Collective.

    It is None for one cluster, and for too many clusters: as many as the samples if `is_whole` says that
    those are all there are, and otherwise over a third. A weight counts a sample that much in every mean.
    """
    distances = cache(lambda: PairDistances(metric))
    return _silhouettes(metric.block, lambda: distances().pieces(), labelings, is_whole)


def silhouettes_in(block: Block, matrix: Array, labelings: Sequence[Array]) -> list[Silhouette | None]:
    """Return the `silhouettes` of a block of one rank, given all its distances, which are at most about 1."""
    return _silhouettes(block, lambda: [(slice(0, block.count), matrix)], labelings, is_whole=True)


def _silhouettes(
    block: Block, pieces: Pieces, labelings: Sequence[Array], is_whole: bool
) -> list[Silhouette | None]:
    group = block.grid.sample_group
    weights = group.allgatherv(block.weighted(np.ones(block.count)))
    most_clusters = block.sample_count - 1 if is_whole else block.sample_count / 3
    found: list[Silhouette | None] = [None] * len(labelings)
    all_labels = group.allgatherv(np.column_stack(labelings))
    for batch in _batches(all_labels, weights, most_clusters):
        with np.errstate(divide="ignore", invalid="ignore"):
            for index, silhouette in zip(batch, _score(block, pieces, list(batch.values())), strict=True):
                found[index] = silhouette
    return found


def _batches(all_labels: Array, weights: Array, most_clusters: float) -> Iterator[dict[int, _Labeling]]:
    """Yield, by index, the columns of `all_labels` that have a silhouette, as many at a time as fit."""
    batch: dict[int, _Labeling] = {}
    used = 0
    for index, labels in enumerate(all_labels.T):
        labeling = _Labeling.of(labels, weights)
        if not 1 < np.count_nonzero(labeling.masses) <= most_clusters:
            continue
        needed = len(labels) * (len(labeling.masses) + VALUES_A_LABEL)
        if batch and used + needed > BUFFER_VALUES:
            yield batch
            batch = {}
            used = 0
        batch[index] = labeling
        used += needed
    if batch:
        yield batch


def _score(block: Block, pieces: Pieces, labelings: list[_Labeling]) -> list[Silhouette]:
    """Return the silhouettes of a batch of labelings. Collective."""
    group = block.grid.sample_group
    first = block.rows.start
    # The margins need every cluster's variance, so the mean squares wait, or are computed again if too many.
    keeps_squares = block.count * sum(len(labeling.masses) for labeling in labelings) <= BUFFER_VALUES
    kept = []
    own_sums = np.empty((block.count, len(labelings), 3))
    for rows, table in pieces():
        for index, labeling in enumerate(labelings):
            within = np.zeros((table.shape[1], 2))
            _add_within_clusters(table, first + rows.start, labeling, within)
            nearest, squares = _to_other_clusters(table, first + rows.start, labeling)
            own_sums[rows, index, :2] = within
            own_sums[rows, index, 2] = nearest
            if keeps_squares:
                kept.append((rows, index, squares))
    sums = group.allgatherv(own_sums).transpose(1, 2, 0)
    # Each is (2, samples): the mean first and second power of a sample's distances to its fellows.
    moments = [sums[index, :2] / labeling.mass_of_fellows() for index, labeling in enumerate(labelings)]
    # A cluster's variance is half the mean squared distance between its members.
    variances = [
        np.nan_to_num(labeling.cluster_means(labeling.zero_if_alone(own[1]))) / 2
        for labeling, own in zip(labelings, moments, strict=True)
    ]
    computed_again = (
        (rows, index, _to_other_clusters(table, first + rows.start, labeling)[1])
        for rows, table in pieces()
        for index, labeling in enumerate(labelings)
    )
    own_squares = np.empty((block.count, len(labelings)))
    for rows, index, squares in kept if keeps_squares else computed_again:
        # The mean squared distance to a cluster's members, less its variance, is that to its centre.
        own_squares[rows, index] = (squares - variances[index][:, None]).min(axis=0)
    to_next_centre = group.allgatherv(own_squares).T
    summaries = [
        _summary(labelings[index], moments[index], variances[index], sums[index, 2], to_next_centre[index])
        for index in even_part(len(labelings), group)
    ]
    return group.allreduce_object(summaries, lambda earlier, later: earlier + later)


def _to_other_clusters(table: Array, first: int, labeling: _Labeling) -> tuple[Array, Array]:
    """Return each row's least mean distance to another cluster, and its mean squared distance to each.

    They are (rows,) and (clusters, rows). A row's own cluster, and one without weight, are infinitely far.
    """
    nearest = np.full(table.shape[1], np.inf)
    squares = np.empty((len(labeling.masses), table.shape[1]))
    _measure_clusters(table, first, labeling, np.empty(table.shape[1]), nearest, squares)
    return nearest, squares


@kernel
def _add_within_clusters(table: Array, first: int, labeling: _Labeling, sums: Array) -> None:
    """Add up the first and second power of each row's distances to its own cluster, (rows, 2).

    `table` is (samples, rows), and its rows are the samples from `first` on.
    """
    members = labeling.members
    for cluster in range(len(labeling.masses)):
        start = labeling.starts[cluster]
        stop = labeling.starts[cluster + 1]
        while start < stop and members[start] < first:
            start += 1
        while start < stop and members[stop - 1] >= first + len(sums):
            stop -= 1
        for other in members[labeling.starts[cluster] : labeling.starts[cluster + 1]]:
            weight = labeling.weights[other]
            distances = table[other]
            for member in members[start:stop]:
                row = np.uint64(member - first)
                distance = distances[row]
                sums[row, 0] += weight * distance
                sums[row, 1] += weight * (distance * distance)


@kernel
def _measure_clusters(
    table: Array, first: int, labeling: _Labeling, sums: Array, nearest: Array, all_squares: Array
) -> None:
    """Fill the results of `_to_other_clusters`. `sums` is scratch, (rows,)."""
    labels = labeling.labels[first:]
    for cluster, mass in enumerate(labeling.masses):
        squares = all_squares[cluster]
        sums[:] = 0
        squares[:] = 0
        for other in labeling.members[labeling.starts[cluster] : labeling.starts[cluster + 1]]:
            weight = labeling.weights[other]
            distances = table[other]
            for row in range(len(sums)):
                sums[row] += weight * distances[row]
                squares[row] += weight * (distances[row] * distances[row])
        for row in range(len(sums)):
            is_other = mass > 0 and labels[row] != cluster
            nearest[row] = min(nearest[row], sums[row] / mass if is_other else np.inf)
            squares[row] = squares[row] / mass if is_other else np.inf


def _summary(
    labeling: _Labeling, moments: Array, variances: Array, nearest: Array, to_next_centre: Array
) -> Silhouette:
    """Return the scores from what `_score` found for each sample."""
    weights = labeling.weights
    widths = labeling.zero_if_alone((nearest - moments[0]) / np.maximum(nearest, moments[0]))
    margins = labeling.zero_if_alone(to_next_centre - moments[1] + variances[labeling.labels])
    score = float(np.average(widths, weights=weights))
    has_weight = weights > 0
    means = labeling.cluster_means(margins)
    deviations = np.sqrt(labeling.cluster_means((margins - means[labeling.labels]) ** 2))
    ratios = means / deviations
    clusters = Clusters(
        members=np.bincount(labeling.labels, has_weight),
        masses=labeling.masses,
        silhouettes=labeling.cluster_means(widths),
        mean_margins=means,
        margin_ratios=np.where(np.isnan(ratios), 0, ratios).clip(-100, 100),
    )
    is_stray = clusters.of_strays(score)
    is_judged = clusters.judged(is_stray)
    valleys = clusters.valleys(labeling.labels[has_weight], margins[has_weight])
    return Silhouette(
        score=score,
        separation=None if is_judged is None else float(clusters.separations()[is_judged].min()),
        valley=None if is_judged is None else float(valleys[is_judged].min()),
        fewest_members=int(clusters.members.min()),
        stray_clusters=int(np.count_nonzero(is_stray)),
        is_one_cloud=clusters.are_one_cloud(is_stray),
        has_tail=clusters.has_tail(),
    )
