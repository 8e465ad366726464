"""The rule that flags the samples that fit no cluster, in a fit and in a prediction alike.

A cluster's limit is Tukey's fence on a logarithmic scale: it lies beyond the 95th percentile of the members'
distances by a power of that percentile's ratio to the 75th, so a skewed cluster gets a wide one. A flat
series can lie nearer to a centroid than the noisy members do, so it is a misfit wherever flat series were
rare.
"""

from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering, Model
from tsclust.metrics.rounding import relative_noise
from tsclust.parallel.block import Block
from tsclust.preprocess.view import spread_rows
from tsclust.simd.jit import inline, kernel

SAMPLED_ROWS, ROWS_A_CLUSTER = 8192, 128
POWER = 3.0
LEAST_FENCE = 1.4  # times the 95th percentile
FEWEST_FOR_WIDTH, FEWEST_FOR_FENCE = 10, 60  # With fewer sampled members, a cluster borrows from all others.
MOST_FLAGGED = 0.02  # of the fitted samples; the limits are widened until this holds
SHORTEST_FLAT = 8  # steps
FLAT_IN_CLUSTER, FLAT_IN_ALL = 0.1, 0.05  # From these shares on, flat series are ordinary.


def with_rule(clustering: Clustering, block: Block, is_flat: Array | None) -> Model:
    """Return the clustering's model with the rule, fitted to the block's rows of some weight. Collective.

    `is_flat` marks the flat series, and is None if flatness says nothing about these samples.
    """
    group, labels, k = block.grid.sample_group, clustering.labels, len(clustering.counts)
    has_weight = None if block.weights is None else block.weights > 0
    rows = spread_rows(block, has_weight, max(SAMPLED_ROWS, ROWS_A_CLUSTER * k))
    distances = _own_distances(clustering.model, block, labels, clustering.distances)
    limits = distance_limits(group.allgatherv(labels[rows]), group.allgatherv(distances[rows]), k)
    takes_flat = None
    if is_flat is not None:
        flat_labels = labels[is_flat if has_weight is None else is_flat & has_weight]
        flat_counts = group.allreduce(np.bincount(flat_labels, minlength=k))
        is_common = flat_counts.sum() > FLAT_IN_ALL * block.sample_count
        takes_flat = flat_counts > (0 if is_common else FLAT_IN_CLUSTER * clustering.counts)
    return replace(clustering.model, distance_limits=limits, takes_flat=takes_flat)


def misfits(model: Model, block: Block, labels: Array, distances: Array, is_flat: Array | None) -> Array:
    """Return the mask of the block's rows that break the model's rule. Collective."""
    assert model.distance_limits is not None
    is_misfit = _own_distances(model, block, labels, distances) > model.distance_limits.take(labels)
    if is_flat is not None and model.takes_flat is not None:
        is_misfit[is_flat] |= ~model.takes_flat[labels[is_flat]]
    return is_misfit


def _own_distances(model: Model, block: Block, labels: Array, distances: Array) -> Array:
    """Return the distances that the rule judges. Collective.

    Those of a vote or of a spectral embedding say only how clearly a sample belongs to one cluster, so the
    metric's own distance to the centroid that is shown takes their place.
    """
    if model.targets is model.centroids or any(each.defines_distance for each in model.embeddings):
        return distances
    metric = model.distance_on(block)
    return metric.distances(metric.costs(model.centroids, labels))


def distance_limits(labels: Array, distances: Array, k: int) -> Array:
    """Return each cluster's limit, (k,), from a sample of the members' labels and distances."""
    order = distances.argsort()
    ordered = np.empty(len(distances))
    starts = np.zeros(k + 2, np.int64)
    widths, limits, ratios = np.empty(k), np.empty(k), np.empty(len(distances))
    _sort_by_cluster(labels, distances, order, starts, ordered)
    _measure_widths(ordered, starts, distances[order[3 * (len(order) - 1) // 4]], widths, ratios)
    ratios.sort()
    _place_fences(ordered, starts, widths, ratios, limits)
    return limits


@kernel
def _sort_by_cluster(labels: Array, distances: Array, order: Array, starts: Array, ordered: Array) -> None:
    """Group the distances, in their rising `order`, by label. Cluster c then begins at `starts[c]`."""
    for label in labels:
        starts[label + 2] += 1
    for cluster in range(1, len(starts)):
        starts[cluster] += starts[cluster - 1]
    for row in order:
        ordered[starts[labels[row] + 1]] = distances[row]
        starts[labels[row] + 1] += 1


@inline
def _percentile(rising: Array, share: float) -> float:
    return rising[int(share * (len(rising) - 1))]


@inline
def _fence(rising: Array) -> float:
    lower, upper = _percentile(rising, 0.75), _percentile(rising, 0.95)
    return upper * max(LEAST_FENCE, (upper / lower) ** POWER if lower > 0 else 0.0)


@kernel
def _measure_widths(ordered: Array, starts: Array, overall: float, widths: Array, ratios: Array) -> None:
    """Find each cluster's width, its 75th percentile, and each distance's ratio to that."""
    for cluster in range(len(widths)):
        own = ordered[starts[cluster] : starts[cluster + 1]]
        width = _percentile(own, 0.75) if len(own) else 0.0
        if len(own) and width == 0:  # most members are equal
            width = own[-1]
        if len(own) < FEWEST_FOR_WIDTH or width == 0:
            width = max(width, overall)
        widths[cluster] = width
        for index in range(starts[cluster], starts[cluster + 1]):
            ratios[index] = ordered[index] / width if width > 0 else 0.0


@kernel
def _place_fences(ordered: Array, starts: Array, widths: Array, ratios: Array, limits: Array) -> None:
    """Fill `limits`. `ratios` holds the rising ratios of all clusters."""
    pooled = max(_fence(ratios), LEAST_FENCE)
    allowed = max(2, int(MOST_FLAGGED * len(ratios)))
    least = max(1.1 * ratios[max(len(ratios) - 1 - allowed, 0)], LEAST_FENCE)
    for cluster in range(len(widths)):
        own = ordered[starts[cluster] : starts[cluster + 1]]
        limit = pooled * widths[cluster]
        if len(own) >= FEWEST_FOR_FENCE:
            # Misfits that gather in one cluster may widen its fence only so far.
            limit = min(max(_fence(own), limit / 1.5), 2 * limit)
        limits[cluster] = max(limit, least * widths[cluster])


def flat_rows(block: Block) -> Array | None:
    """Return the mask of the local series that are constant in every channel, but for rounding. Collective.

    It is None for series so short that they may be flat by chance.
    """
    if block.length < SHORTEST_FLAT:
        return None
    is_flat, noise = np.empty(block.count, bool), relative_noise(block.dtype)
    for rows, values in block.chunks():

        def work(_: int, start: int, stop: int) -> None:
            _mark_flat(values[start:stop], block.channels, noise, is_flat[rows][start:stop])

        block.grid.pool.spread(work, len(values), 16)  # Most rows take one cache line.
    group = block.grid.attribute_group
    if group.size > 1 and not group.any(not is_flat.any()):  # Only then are whole rows worth joining.
        block.visit(lambda _, rows, values: _mark_flat(values, block.channels, noise, is_flat[rows]))
    elif group.size > 1:
        is_flat[:] = False
    return is_flat


@kernel
def _mark_flat(values: Array, channels: int, noise: float, is_flat: Array) -> None:
    """Mark the rows in which no value differs from the step before. The NaN of a shorter series do not."""
    for row in range(len(values)):
        series, index = values[row], channels
        while index < len(series) and not abs(series[index] - series[index - channels]) > noise * abs(
            series[index]
        ):
            index += 1
        is_flat[row] = index >= len(series)
