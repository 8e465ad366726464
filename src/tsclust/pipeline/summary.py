"""What `summary.json` says: the outcome, its fingerprint, the scores, the members, and the choice of k."""

import hashlib
import json
from dataclasses import asdict

import numpy as np

from tsclust import __version__
from tsclust.arrays import Array
from tsclust.clustering.clusters import notable_members
from tsclust.clustering.model import Clustering
from tsclust.io.output.outputs import Summary
from tsclust.io.output.result import Description
from tsclust.metrics.gpu import card_name
from tsclust.parallel.exact import exact_sum
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.preprocess import Tally
from tsclust.scores.sweep import best_k
from tsclust.settings import Settings

SCORE_GUIDE = {
    "silhouette": {"better": "higher", "metrics": ["euclidean", "dtw", "msm", "shape", "consensus"]},
    "separation": {"better": "higher", "metrics": ["euclidean", "dtw", "msm", "shape", "consensus"]},
    "calinski_harabasz": {"better": "higher", "metrics": ["euclidean"]},
    "davies_bouldin": {"better": "lower", "metrics": ["euclidean"]},
}


def fingerprint_of(settings: Settings, digest: str, start: bytes | None) -> str:
    """Stands for all that shapes the result. Data and starting centroids count by content, not by path.

    Keys at their defaults are left out, so that a release that adds a key keeps the fingerprints.
    """
    ignored = {"input": {"path"}, "cluster": {"prune"} if start is None else {"prune", "init"}}
    shaping = settings.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
    sections = {name: shaping[name] for name in ("input", "preprocess", "cluster") if shaping.get(name)}
    return hashlib.sha256(
        json.dumps([sections, digest], sort_keys=True).encode() + (start or b"")
    ).hexdigest()[:32]


def summary_of(clustering: Clustering, description: Description, tally: Tally, grid: Grid) -> Summary:
    return {
        "k": len(clustering.counts),
        "samples": description.sample_count,
        "metric": clustering.model.parameters.metric,
        "inertia": clustering.inertia,
        "iterations": clustering.iterations,
        "stop_reason": clustering.stop_reason,
        "counts": clustering.counts.tolist(),
        "preprocess": tally._asdict()
        | {"centroid_units": clustering.model.restored(description.preprocessing)[1]},
        **({"pruning": clustering.pair_shares} if clustering.pair_shares else {}),
        "ranks": grid.world.size,
        "attribute_split": grid.attribute_group.size,
        "threads": grid.pool.size,
        "device": card_name(grid) if grid.device.kind == "gpu" else "cpu",
        "mpi": grid.world.library,
        "version": __version__,
    }


def findings_of(
    clustering: Clustering, description: Description, ids: Array, first: int, group: Group
) -> Summary:
    """`ids` and the clustering's rows are this rank's input rows, which begin at `first`. Collective."""
    k, sweep = len(clustering.counts), description.sweep
    notable = notable_members(clustering.labels, clustering.distances, k, first, group)
    own = np.unique(notable[(notable >= first) & (notable < first + len(ids))])
    parts = group.allgather(dict(zip(own.tolist(), ids[own - first].tolist(), strict=True)))
    names = {row: name.decode(errors="backslashreplace") for part in parts for row, name in part.items()}
    findings: Summary = {
        "scores": asdict(description.scores),
        "score_guide": SCORE_GUIDE,
        "clusters": [
            {
                "cluster": cluster,
                "size": int(clustering.counts[cluster]),
                "spread": float(description.radii[cluster, 0]),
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
        findings["sweep"] = {
            "chosen_by": best_k({count: candidate.scores for count, candidate in sweep.items()})[1],
            "has_clear_groups": description.scores.shows_groups,
            "is_at_an_end": k == max(sweep) or 2 < k == min(sweep),
            "fits": [
                {"k": count, "inertia": fit.inertia, "iterations": fit.iterations, **asdict(scores)}
                for count, (fit, scores, _) in sweep.items()
            ],
        }
    return findings
