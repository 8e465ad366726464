"""Builds `summary.json`: the outcome, the scores, the notable members and the choice of k."""

import operator
from dataclasses import asdict

import numpy as np

from tsclust import __version__
from tsclust.arrays import Array
from tsclust.clustering.notable_members import notable_members
from tsclust.io.output.outputs import Summary
from tsclust.io.output.result import Fit
from tsclust.metrics.gpu import card_name
from tsclust.metrics.registry import metric_names, traits_of
from tsclust.parallel.exact import exact_sum
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.preprocess import GapCounts
from tsclust.scores.best_k import best_k


def _score_guide() -> Summary:
    """Say of each score which way is better, and under which metrics it is defined."""
    every = metric_names()
    with_variance = [name for name in every if traits_of(name).has_variance_scores]
    return {
        "silhouette": {"better": "higher", "metrics": every},
        "separation": {"better": "higher", "metrics": every},
        "stability": {"better": "higher", "metrics": every},
        "calinski_harabasz": {"better": "higher", "metrics": with_variance},
        "davies_bouldin": {"better": "lower", "metrics": with_variance},
    }


def summary_of(fit: Fit, gap_counts: GapCounts, grid: Grid) -> Summary:
    """Return the outcome of a job, and how it ran."""
    clustering, description = fit
    return {
        "k": len(clustering.counts),
        "samples": description.sample_count,
        "metric": clustering.model.parameters.metric,
        "inertia": clustering.inertia,
        "iterations": clustering.iterations,
        "stop_reason": clustering.stop_reason,
        "counts": clustering.counts.tolist(),
        "preprocess": gap_counts._asdict()
        | {"centroid_units": clustering.model.units(description.preprocessing)},
        **({"pruning": clustering.pair_shares} if clustering.pair_shares else {}),
        "ranks": grid.world.size,
        "attribute_split": grid.attribute_group.size,
        "threads": grid.pool.size,
        "device": card_name(grid) if grid.device.kind == "gpu" else "cpu",
        "mpi": grid.world.library,
        "version": __version__,
    }


def findings_of(fit: Fit, ids: Array, first: int, group: Group) -> Summary:
    """Return the scores, each cluster's notable members, and the choice of k. Collective.

    `ids` and the fit's labels are of this rank's input rows, which begin at `first`.
    """
    clustering, description = fit
    k, sweep = len(clustering.counts), description.sweep
    notable = notable_members(clustering.labels, clustering.distances, k, first, group)
    own = np.unique(notable[(notable >= first) & (notable < first + len(ids))])
    own_names = {row: ids[row - first].decode(errors="backslashreplace") for row in own.tolist()}
    names = group.allreduce_object(own_names, operator.or_)
    stabilities = description.scores.cluster_stability or (None,) * k
    findings: Summary = {
        "scores": description.scores.overall(),
        "has_clear_groups": None
        if description.scores.silhouette is None
        else description.scores.shows_groups,
        "score_guide": _score_guide(),
        "clusters": [
            {
                "cluster": cluster,
                "size": int(clustering.counts[cluster]),
                "spread": float(description.radii[cluster, 0]),
                "stability": stabilities[cluster],
                "typical": names.get(typical),
                "farthest": [names[row] for row in farthest if row >= 0],
            }
            for cluster, (typical, *farthest) in enumerate(notable.tolist())
        ],
    }
    if clustering.agreement is not None:
        total = exact_sum(clustering.agreement[clustering.labels >= 0], group)
        findings["agreement"] = total / max(1, int(clustering.counts.sum()))
    if sweep:
        choice = best_k({count: each.scores for count, each in sweep.items()})
        findings["sweep"] = {
            "chosen_by": choice.chosen_by,
            "reason": choice.reason,
            "highest_silhouette_k": choice.highest_silhouette_k,
            "has_clear_groups": description.scores.shows_groups,
            "is_at_an_end": k == max(sweep) or 2 < k == min(sweep),
            "fits": [
                {
                    "k": count,
                    "inertia": each.clustering.inertia,
                    "iterations": each.clustering.iterations,
                    "has_clear_groups": each.scores.shows_groups,
                    **asdict(each.scores),
                }
                for count, each in sweep.items()
            ],
        }
    return findings
