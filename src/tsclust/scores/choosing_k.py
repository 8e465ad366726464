"""Scores the clustering for each k of a search, and chooses among them."""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_radii
from tsclust.clustering.model import Clustering
from tsclust.clustering.search import Search
from tsclust.metrics.registry import traits_of
from tsclust.scores.indices import cluster_means, variance_indices
from tsclust.scores.sampling import SAMPLES_A_CLUSTER, rows_of_missed_clusters, sample_size, sampled_rows
from tsclust.scores.scoring import Scores
from tsclust.scores.silhouette import silhouettes


class SweepFit(NamedTuple):
    """One k of a sweep. Its clustering holds nothing for each row."""

    clustering: Clustering
    scores: Scores
    radii: Array  # (k, 2): each cluster's mean and greatest distance


def choose(
    search: Search, visit: Callable[[Clustering], object] = lambda _: None
) -> tuple[Clustering, dict[int, SweepFit]]:
    """Return the clustering of the best k, and every k's fit with its scores. Collective.

    `visit` is called with each k's clustering while it still has its rows.
    """
    block = search.metric.block
    size = sample_size(search.metric.pair_work, search.ks)
    drawn = sampled_rows(block.sample_count, size, search.settings.seed)
    _, rows = block.locate(drawn)
    fits = {}
    labelings = []
    added: dict[int, float] = {}
    for k in search.ks:
        clustering = search.result(k)
        visit(clustering)
        fits[k] = _without_silhouette(search, clustering)
        labelings.append(clustering.labels[rows])
        if SAMPLES_A_CLUSTER * k <= size < block.sample_count:
            added |= rows_of_missed_clusters(block, clustering, labelings[-1], size)
            added = dict(islice(added.items(), size))  # the sample at most doubles
    weights = np.ones(len(rows))
    if added:
        weight_of = added | dict.fromkeys(drawn.tolist(), 1.0)
        positions = np.array(sorted(weight_of))
        is_held, rows = block.locate(positions)
        weights = np.array([weight_of[position] for position in positions[is_held].tolist()])
        labelings = [*(search.result(k).labels[rows] for k in search.ks[:-1]), clustering.labels[rows]]
    sample = block.subset(rows, weights if block.weights is None else weights * block.weights[rows])
    found = silhouettes(search.metric.on(sample), labelings, is_whole=size >= block.sample_count)
    for k, silhouette in zip(search.ks, found, strict=True):
        fits[k] = fits[k]._replace(scores=fits[k].scores.with_silhouette(silhouette, sample.sample_count))
    best, _ = best_k({k: fit.scores for k, fit in fits.items()})
    return clustering if best == search.ks[-1] else search.result(best), fits


def _without_silhouette(search: Search, clustering: Clustering) -> SweepFit:
    """Return a clustering's fit with the scores that come from all the samples. Collective."""
    metric = search.metric
    labels = clustering.labels
    scores = Scores()
    if traits_of(search.settings.metric).has_variance_scores:
        means = clustering.model.centroids
        distances = clustering.distances
        if clustering.history[-1].reassigned or clustering.model.embeddings:
            means, distances = cluster_means(metric, search.value_range, means, labels)
        scores = scores.with_indices(variance_indices(metric, means, labels, distances))
    radii = cluster_radii(labels, clustering.distances, clustering.counts, metric.block.grid.sample_group)
    return SweepFit(clustering=clustering.without_rows(), scores=scores, radii=radii)


def best_k(scores: dict[int, Scores]) -> tuple[int, str]:
    """Return the best k, and the name of the score that chose it.

    The highest silhouette favours a few broad groups over the finer ones within them, so a larger k wins if
    all its clusters stand apart. k=1 wins if it was tried and the best of the others shows no groups.
    """
    best = max(scores, key=lambda k: -1 if (score := scores[k].silhouette) is None else score)
    finer = [k for k in scores if k > best and scores[k].is_separated]
    if finer:
        return max(finer), "separation"
    if 1 in scores and not scores[best].shows_groups:
        return 1, "silhouette"
    return best, "silhouette"
