"""Finds a given share of the samples that lie farthest from their centroids.

The centroids are those of trimmed k-means (Cuesta-Albertos, Gordaliza and Matrán, 1997) on a sample of the
rows, found by the concentration steps of Rousseeuw and Van Driessen (1999): fit, trim the farthest, refit.
"""

from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.clustering.outliers.gross import highest_rows
from tsclust.clustering.search import Search
from tsclust.parallel.block import Block
from tsclust.preprocess.validation import TooFewDistinct, validate
from tsclust.preprocess.view import spread_rows
from tsclust.settings import ClusterSettings

SAMPLED_ROWS, ROWS_A_CLUSTER = 20_000, 50
MOST_ROUNDS = 10
UNLIMITED_SIZES = {"min_size": None, "max_size": None, "shares": None}


def without_rows(block: Block, is_left_out: Array) -> Block:
    """Return the block with the weight zero for the local rows that a mask marks."""
    return replace(block, weights=np.where(is_left_out, 0.0, 1.0 if block.weights is None else block.weights))


def farthest_share(
    block: Block, is_gross: Array | None, share: float, settings: ClusterSettings, given: Array | None
) -> Array | None:
    """Return the mask of the local rows in the farthest `share` of those with some weight. Collective.

    The rows that `is_gross` marks are among them. Of a sweep, the largest k is fitted. `given` holds the
    starting centroids, if there are any. The result is None if the share is less than one sample.
    """
    group, k = block.grid.sample_group, settings.ks[-1]
    has_weight = np.ones(block.count, bool) if block.weights is None else block.weights > 0
    count = group.total(int(np.count_nonzero(has_weight)))
    trimmed = int(round(share * count, 6))
    if not trimmed:
        return None
    is_gross = np.zeros(block.count, bool) if is_gross is None else is_gross
    rows = spread_rows(block, has_weight, max(SAMPLED_ROWS, ROWS_A_CLUSTER * k))
    sample = block.subset(rows, None if block.weights is None else block.weights[rows])
    pilot = settings.model_copy(update=UNLIMITED_SIZES | {"k": k})
    try:
        clustering = _concentrated(
            sample, is_gross[rows], trimmed * sample.sample_count // count, pilot, given
        )
    except TooFewDistinct:
        return is_gross if group.any(bool(is_gross.any())) else None
    model = clustering.model
    assigner = model.metric_on(block).assigner()
    costs = assigner.costs(model.targets, assigner.assign(model.targets))
    return highest_rows(block, np.select([is_gross, has_weight], [np.inf, costs], -np.inf), trimmed)


def _concentrated(
    sample: Block, is_gross: Array, trimmed: int, settings: ClusterSettings, start: Array | None
) -> Clustering:
    """Refit without the `trimmed` farthest rows, until those stay the same. Collective."""
    validation = validate(sample, lambda *_: "A sample")
    is_trimmed = is_gross
    for _ in range(MOST_ROUNDS):
        search = Search(without_rows(sample, is_trimmed), validation, settings, start)
        for _ in search.steps():
            pass
        clustering = search.result()
        model = clustering.model
        if not trimmed or model.targets is not model.centroids:  # No fit can start from such centroids.
            break
        is_farthest = highest_rows(sample, np.where(is_gross, np.inf, clustering.distances), trimmed)
        if not sample.grid.sample_group.any((is_farthest != is_trimmed).any()):
            break
        is_trimmed = is_farthest
        start = model.centroids.reshape(len(model.centroids), -1, model.parameters.channels)
    return clustering
