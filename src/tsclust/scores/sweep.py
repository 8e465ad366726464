"""Scores a search's clusterings, and chooses among its values of k."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.clusters import cluster_radii, cluster_sums, highest_members
from tsclust.clustering.members import Members
from tsclust.clustering.model import Clustering, Model
from tsclust.clustering.search import Search
from tsclust.metrics.base import Metric, ValueRange
from tsclust.parallel.block import PIECE_VALUES, Block
from tsclust.parallel.exact import exact_sum
from tsclust.parallel.grid import even_part
from tsclust.preprocess.validation import validate
from tsclust.scores.silhouette import (
    FEWEST_MEMBERS,
    SAMPLES_A_CLUSTER,
    Silhouette,
    sample_size,
    sampled_rows,
    silhouettes,
)
from tsclust.simd.jit import kernel


@dataclass(frozen=True)
class Scores:
    """None where a score is not defined. The last two are for the Euclidean metric only."""

    silhouette: float | None = None
    silhouette_by_chance: float | None = None
    silhouette_samples: int = 0
    separation: float | None = None
    calinski_harabasz: float | None = None
    davies_bouldin: float | None = None

    @property
    def is_separated(self) -> bool:
        return (self.separation or 0) > 0

    @property
    def shows_groups(self) -> bool:
        return self.is_separated or (self.silhouette or 0) > (self.silhouette_by_chance or 0)

    def with_silhouette(self, found: Silhouette | None, samples: int) -> "Scores":
        if found is None:
            return self
        return replace(
            self,
            silhouette=found.score,
            silhouette_by_chance=found.chance,
            silhouette_samples=samples,
            separation=found.separation,
        )


class SweepFit(NamedTuple):
    """One k of a sweep. Its clustering has no rows."""

    clustering: Clustering
    scores: Scores
    radii: Array  # see `cluster_radii`


def choose(
    search: Search, visit: Callable[[Clustering], object] = lambda _: None
) -> tuple[Clustering, dict[int, SweepFit]]:
    """The clustering of the best k, and every k with its scores. `visit` sees each whole. Collective."""
    metric, block = search.metric, search.metric.block
    size = sample_size(metric.pair_work, search.ks)
    drawn = sampled_rows(block.sample_count, size, search.settings.seed)
    rows = block.locate(drawn)[1]
    candidates, labelings = {}, []
    added: dict[int, float] = {}
    for k in search.ks:
        visit(clustering := search.result(k))
        candidates[k] = _candidate(search, clustering)
        labelings.append(clustering.labels[rows])
        if size < block.sample_count and SAMPLES_A_CLUSTER * k <= size:
            added |= _of_missed_clusters(block, clustering, labelings[-1], size)
    factors = np.ones(len(rows))
    if added:
        shares = dict(list(added.items())[:size]) | dict.fromkeys(drawn.tolist(), 1.0)
        positions = np.array(sorted(shares))
        held, rows = block.locate(positions)
        factors = np.array([shares[position] for position in positions[held].tolist()])
        labelings = [*(search.result(k).labels[rows] for k in search.ks[:-1]), clustering.labels[rows]]
    sample = block.subset(rows, factors if block.weights is None else factors * block.weights[rows])
    found = silhouettes(metric.on(sample), labelings, size >= block.sample_count)
    for (k, candidate), silhouette in zip(list(candidates.items()), found, strict=True):
        candidates[k] = candidate._replace(
            scores=candidate.scores.with_silhouette(silhouette, sample.sample_count)
        )
    best, _ = best_k({k: candidate.scores for k, candidate in candidates.items()})
    return clustering if best == search.ks[-1] else search.result(best), candidates


def _candidate(search: Search, clustering: Clustering) -> SweepFit:
    """With all but the silhouette."""
    labels, scores = clustering.labels, Scores()
    if search.settings.metric == "euclidean":
        settled = None if clustering.history[-1].reassigned else clustering.distances
        scores = euclidean_scores(
            search.metric, search.value_range, clustering.model.centroids, labels, settled
        )
    radii = cluster_radii(
        labels, clustering.distances, clustering.counts, search.metric.block.grid.sample_group
    )
    return SweepFit(clustering.without_rows(), scores, radii)


def _of_missed_clusters(block: Block, clustering: Clustering, sampled: Array, size: int) -> dict[int, float]:
    """The first global rows of each cluster that a sample of this size nearly missed, with the share of a
    sampled row that each stands for. `sampled` holds the labels of this rank's part of the sample."""
    group, counts = block.grid.sample_group, clustering.counts
    seen = group.allreduce(np.bincount(sampled, minlength=len(counts)))
    missed = np.flatnonzero(seen < np.minimum(counts, FEWEST_MEMBERS))
    if not len(missed):
        return {}
    shape = len(counts), FEWEST_MEMBERS
    firsts = highest_members(np.zeros(block.count), clustering.labels, shape, block.rows.start, group)[1]
    shares = np.minimum(counts * size / block.sample_count / FEWEST_MEMBERS, 1)
    return {row: shares[cluster] for cluster in missed for row in firsts[cluster].tolist() if row >= 0}


def best_k(scores: dict[int, Scores]) -> tuple[int, str]:
    """And the score that chose it. The highest silhouette favours a few broad groups over the finer ones
    within them, so a larger k wins if all its clusters stand apart. k=1 wins if no other shows groups."""
    best = max(scores, key=lambda k: -1 if (score := scores[k].silhouette) is None else score)
    if finer := [k for k in scores if k > best and scores[k].is_separated]:
        return max(finer), "separation"
    return (1 if 1 in scores and not scores[best].shows_groups else best), "silhouette"


def sample_scores(model: Model, sample: Block, labels: Array, is_whole: bool) -> Scores:
    """All the scores from some labelled samples, for a job that holds no others. Collective."""
    if sample.sample_count < 2:
        return Scores()
    metric, scores = (model.voters or (model,))[0].metric_on(sample), Scores()
    if model.parameters.metric == "euclidean":
        scores = euclidean_scores(
            metric, validate(sample, lambda *_: "A sample").value_range, model.centroids, labels, None
        )
    return scores.with_silhouette(silhouettes(metric, [labels], is_whole)[0], sample.sample_count)


def euclidean_scores(
    metric: Metric, value_range: ValueRange, means: Array, labels: Array, distances: Array | None
) -> Scores:
    """Calinski-Harabasz and Davies-Bouldin. Without `distances`, the centroids given as `means` are first
    moved to the clusters' means. Collective."""
    block, group, k = metric.block, metric.block.grid.sample_group, len(means)
    if distances is None:
        centroid_rule = metric.centroid_rule(k, value_range)
        means = centroid_rule.update(means, Members(block, k).merge(centroid_rule, means, labels)[1])
        distances = metric.distances(metric.costs(means, labels))
    masses = cluster_sums(block.weighted(np.ones(block.count)), labels, k, group)
    is_filled, count = masses > 0, int(np.count_nonzero(masses))
    if not 1 < count < block.sample_count:
        return Scores()
    spreads = cluster_sums(block.weighted(distances), labels, k, group)[is_filled] / masses[is_filled]
    means, masses = means[is_filled], masses[is_filled]
    within = exact_sum(block.weighted(distances**2), group)
    between = math.fsum(masses * ((means - np.average(means, axis=0, weights=masses)) ** 2).sum(axis=1))
    ratio = between / within * (block.sample_count - count) / (count - 1) if within else math.inf
    return Scores(
        calinski_harabasz=ratio if ratio < math.inf else None,
        davies_bouldin=_davies_bouldin(metric, means, spreads),
    )


def _davies_bouldin(metric: Metric, means: Array, spreads: Array) -> float:
    """The ranks and their threads divide the k x k pairs. Collective."""
    block, world, worst = metric.block, metric.block.grid.world, np.zeros(len(means))
    own, alone = even_part(len(means), world), block.grid.alone(1)
    step = max(32, PIECE_VALUES // len(means))
    whole = len(means), block.length, block.channels, range(len(means)), range(block.width)

    def work(_: int, start: int, stop: int) -> None:
        among = metric.on(Block(alone, *whole, means))
        for first in own[start:stop:step]:
            rows = slice(first, min(first + step, own.start + stop))
            _note_worst(among.matrix(means, rows), spreads, first, worst)

    block.grid.pool.spread(work, len(own), len(means) * block.width / 4, 64)
    return float(world.allreduce(worst, "max").mean())


@kernel
def _note_worst(distances: Array, spreads: Array, first: int, worst: Array) -> None:
    for row in range(len(distances)):
        ratio, own = 0.0, spreads[first + row]
        for other, distance in enumerate(distances[row]):
            if distance > 0 and own + spreads[other] > ratio * distance * (1 - 1e-9):  # spares most divisions
                ratio = max(ratio, (own + spreads[other]) / distance)
        worst[first + row] = ratio
