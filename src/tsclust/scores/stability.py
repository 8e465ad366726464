"""Measures how well each cluster comes back in refits on resamples (Hennig, 2007).

A resample draws the scored samples with replacement. It is fitted as weights, so that the samples that were
not drawn get labels too.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.search import Search
from tsclust.clustering.stages import SMALL_DATA
from tsclust.clustering.teams import fit_work, side_by_side
from tsclust.metrics.registry import is_embedded, traits_of
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import TooFewDistinct, validate
from tsclust.scores.sampling import sampled_rows
from tsclust.settings import ClusterSettings, amount_of

AUTO_RESAMPLES = 20
FEWEST_A_CLUSTER = 3  # sampled members on average, without which a k has no stability
COSTLY_SAMPLES = 150  # A consensus or an embedding is refitted to this many samples,
COSTLY_A_CLUSTER = 15  # or to this many for each cluster.
FEW_CLUSTERS = 6  # Up to this k, refits skip the refinement, which would take most of their time.
TASKS_A_RANK = 4  # so that the ranks end at about the same time
CALM = "0.2%"  # A refit stops once so few samples change cluster.


def resample_count(settings: ClusterSettings, block: Block) -> int:
    """Return the number of resamples that the settings ask for on these samples."""
    if settings.stability != "auto":
        return settings.stability
    return AUTO_RESAMPLES if block.sample_count * block.width <= SMALL_DATA else 0


def stabilities(
    search: Search, rows: Array, weights: Array, labelings: Mapping[int, Array]
) -> dict[int, Array]:
    """Return, by k, each cluster's mean Jaccard index with its likest cluster in a refit. Collective.

    `rows` are the local rows that are scored, with their `weights`, and `labelings` has their labels, by k.
    A cluster without a sampled member of some weight gets NaN.
    """
    block = search.block
    group = block.grid.sample_group
    ks = [k for k in labelings if k > 1]
    count = resample_count(search.settings, block)
    if not (ks and count):
        return {}
    is_used = _used(search, weights)
    sample = block.subset(rows[is_used], weights[is_used])
    if sample.sample_count < block.sample_count // 2:
        ks = [k for k in ks if FEWEST_A_CLUSTER * k <= sample.sample_count]
    if not (ks and sample.sample_count):
        return {}
    all_labels = {k: group.allgatherv(labelings[k][is_used]) for k in ks}
    settings = _settings_for(search.settings, sample.sample_count, block.sample_count)
    # A task fits several k, which share what does not depend on k, unless ranks would then be idle.
    ranks = sample.grid.world.size
    parts = 1 if ranks == 1 else min(len(ks), math.ceil(TASKS_A_RANK * ranks / count))
    share = sample.sample_count / block.sample_count
    tasks = []
    works = []
    for resample in range(count):
        for part in range(parts):
            own = {k: all_labels[k] for k in ks[part::parts]}
            tasks.append(partial(_refitted, settings=settings, labelings=own, resample=resample))
            works.append(share * sum(fit_work(search.metric, k) for k in own))
    outcomes = side_by_side(sample, tasks, works)
    return {k: sum((outcome[k] for outcome in outcomes if k in outcome), np.zeros(k)) / count for k in ks}


def jaccard_indices(labels: Array, others: Array, weights: Array, k: int) -> Array:
    """Return each of k clusters' highest Jaccard index with a cluster of `others`, or NaN if it is empty."""
    pairs, places = np.unique(labels.astype(np.int64) * k + others, return_inverse=True)
    own, other = np.divmod(pairs, k)
    shared = np.bincount(places, weights)
    masses = np.bincount(labels, weights, k)
    unions = masses[own] + np.bincount(others, weights, k)[other] - shared
    indices = np.zeros(k)
    np.maximum.at(indices, own, shared / np.where(unions > 0, unions, 1))
    return np.where(masses > 0, indices.clip(0, 1), np.nan)


def _used(search: Search, weights: Array) -> Array:
    """Mark the scored rows, which have these weights, that are resampled. Collective."""
    settings = search.settings
    is_used = weights > 0
    if traits_of(settings.metric).voters or is_embedded(settings):
        own, total = search.block.grid.sample_group.number(int(is_used.sum()))
        size = max(COSTLY_SAMPLES, COSTLY_A_CLUSTER * search.ks[-1])
        is_used[is_used.nonzero()] = np.isin(own, sampled_rows(total, size, settings.seed))
    return is_used


def _settings_for(settings: ClusterSettings, part: int, whole: int) -> ClusterSettings:
    """Return the settings of a refit to `part` of `whole` samples. Size limits are rounded outwards."""
    changes: dict[str, int | str] = {"restarts": 1, "stop_reassigned": CALM}
    if settings.ks[-1] <= FEW_CLUSTERS:
        changes["refine"] = False
    if not settings.is_seeded:
        changes["init"] = "k-means++"
    if settings.min_size is not None:
        changes["min_size"] = amount_of(settings.min_size, whole, math.ceil) * part // whole
    if settings.max_size is not None:
        changes["max_size"] = -(-amount_of(settings.max_size, whole) * part // whole)
    return settings.model_copy(update=changes)


def _refitted(
    block: Block, settings: ClusterSettings, labelings: Mapping[int, Array], resample: int
) -> dict[int, Array]:
    """Return, by k, the Jaccard indices of the given clusters in the refit to one resample. Collective."""
    group = block.grid.sample_group
    weights = group.allgatherv(block.weighted(np.ones(block.count)))
    random = np.random.default_rng([settings.seed, resample, len(weights)])
    count = len(weights)
    drawn: Array
    if settings.min_size is None and settings.max_size is None and settings.shares is None:
        drawn = weights * np.bincount(random.integers(count, size=count), minlength=count)
    else:  # Samples without weight would fill the limits at no cost, so all keep some (Rubin, 1981).
        drawn = weights * random.exponential(size=count)
    resampled = replace(block, weights=drawn[block.rows.start : block.rows.stop])
    own = settings.model_copy(update={"k": list(labelings), "seed": int(random.integers(2**31))})
    try:
        search = Search(resampled, validate(resampled, lambda *_: "A sample"), own)
        for _ in search.steps():
            pass
    except TooFewDistinct:
        if len(labelings) > 1:  # The other k may have enough samples.
            return {k: _refitted(block, settings, {k: labelings[k]}, resample)[k] for k in labelings}
        # The resample misses a cluster altogether. Without a refit, no cluster comes back.
        return {k: 0 * jaccard_indices(labels, labels, weights, k) for k, labels in labelings.items()}
    return {
        k: jaccard_indices(labels, group.allgatherv(search.result(k).labels), weights, k)
        for k, labels in labelings.items()
    }
