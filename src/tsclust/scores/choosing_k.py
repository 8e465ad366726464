"""Scores the clustering for each k of a search, and chooses among them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_radii
from tsclust.clustering.model import Clustering
from tsclust.clustering.search import Search
from tsclust.metrics.base import Metric
from tsclust.metrics.registry import traits_of
from tsclust.scores.best_k import best_k
from tsclust.scores.continuity import continuities
from tsclust.scores.indices import VarianceIndices, cluster_means, variance_indices
from tsclust.scores.sampling import SAMPLES_A_CLUSTER, rows_of_missed_clusters, sample_size, sampled_rows
from tsclust.scores.scoring import Scores, distance_scores
from tsclust.scores.stability import stabilities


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
    indices = {}
    labelings = []
    added: dict[int, float] = {}
    for k in search.ks:
        clustering = search.result(k)
        visit(clustering)
        indices[k] = _indices(search, clustering)
        radii = cluster_radii(
            clustering.labels, clustering.distances, clustering.counts, block.grid.sample_group
        )
        fits[k] = SweepFit(clustering=clustering.without_rows(), scores=Scores(), radii=radii)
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
    if block.weights is not None:
        weights *= block.weights[rows]
    sample = block.subset(rows, weights)
    by_k = dict(zip(search.ks, labelings, strict=True))
    metric = search.metric.on(sample)
    found = distance_scores(metric, by_k, is_whole=size >= block.sample_count)
    found = _with_continuities(search, metric, by_k, found)
    for k, by_cluster in stabilities(search, rows, weights, by_k).items():
        found[k] = found[k].with_stability(by_cluster)
    for k, fit in fits.items():
        fits[k] = fit._replace(scores=found[k].with_indices(indices[k]))
    best = best_k({k: fit.scores for k, fit in fits.items()}).k
    return clustering if best == search.ks[-1] else search.result(best), fits


def _with_continuities(
    search: Search, metric: Metric, labelings: dict[int, Array], scores: dict[int, Scores]
) -> dict[int, Scores]:
    """Add the continuities, if they can decide between values of k. Collective."""
    is_of_series = traits_of(search.settings.metric).compares_series
    if not (is_of_series and any(scores[k].is_separated for k in search.ks[:-1])):
        return scores
    return {k: replace(scores[k], continuity=each) for k, each in continuities(metric, labelings).items()}


def _indices(search: Search, clustering: Clustering) -> VarianceIndices:
    """Return the scores that come from all the samples. Collective."""
    if not traits_of(search.settings.metric).has_variance_scores:
        return VarianceIndices()
    means = clustering.model.centroids
    distances = clustering.distances
    if (
        clustering.history[-1].reassigned
        or clustering.model.embeddings
        or search.settings.centroid == "medoid"
    ):
        means, distances = cluster_means(search.metric, search.value_range, means, clustering.labels)
    return variance_indices(search.metric, means, clustering.labels, distances)
