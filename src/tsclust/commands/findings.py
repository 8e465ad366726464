"""What the summary says about the clusters: their scores, their members, and the choice of k."""

from dataclasses import asdict

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.clusters import notable_members
from tsclust.clustering.model import Clustering
from tsclust.clustering.scores import Scores, best_k
from tsclust.parallel.exact import exact_sum
from tsclust.parallel.group import Group
from tsclust.storage.outputs import Summary
from tsclust.storage.result import Description

SCORE_GUIDE = {
    "silhouette": {"better": "higher", "metrics": ["euclidean", "dtw", "msm", "shape", "consensus"]},
    "separation": {"better": "higher", "metrics": ["euclidean", "dtw", "msm", "shape", "consensus"]},
    "calinski_harabasz": {"better": "higher", "metrics": ["euclidean"]},
    "davies_bouldin": {"better": "lower", "metrics": ["euclidean"]},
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
                "spread": float(description.reach[cluster, 0]),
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


def findings_words(summary: Summary) -> list[str]:
    scores, lines = Scores(**summary["scores"]), []
    if sweep := summary.get("sweep"):
        lines.append(f"{'k':>5}  {'silhouette':>10}  {'separation':>10}  {'inertia':>14}")
        for fit in sweep["fits"]:
            cells = ("" if fit[name] is None else f"{fit[name]:.3f}" for name in ("silhouette", "separation"))
            mark = f"  <- chosen by {sweep['chosen_by']}" * (fit["k"] == summary["k"])
            lines.append(
                f"{fit['k']:>5}  {next(cells):>10}  {next(cells):>10}  {fit['inertia']:>14.8g}{mark}"
            )
        if not sweep["has_clear_groups"]:
            lines.append("There are no clear groups: no k scores above what samples without groups can.")
        elif sweep["is_at_an_end"]:
            lines.append(
                "The best k is at an end of the range. Widen the range: a better one may lie beyond."
            )
    named = {
        "silhouette": scores.silhouette,
        "Calinski-Harabasz": scores.calinski_harabasz,
        "Davies-Bouldin": scores.davies_bouldin,
        "voters' agreement": summary.get("agreement"),
    }
    if shown := [f"{name} {score:,.3f}" for name, score in named.items() if score is not None]:
        lines.append(f"Scores: {', '.join(shown)}")
    return lines
