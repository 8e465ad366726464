"""How new samples differ from the fitted ones, in their clusters' shares and in their distances."""

import numpy as np

from tsclust.parallel.group import Group
from tsclust.storage.outputs import Summary
from tsclust.storage.result import Fit

SHOWN_CLUSTERS = 12


def compare(fit: Fit, new: Fit, world: Group) -> Summary:
    """Pairs are of the fit, then of the new samples. Collective."""
    counts = np.array([each.clustering.counts for each in (fit, new)])
    means = np.array([each.description.reach[:, 0] for each in (fit, new)])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    is_beyond = new.clustering.distances > fit.description.reach[new.clustering.labels, 1]
    return {
        "shares": shares.T.tolist(),
        "mean_distances": np.ma.array(means, mask=counts == 0).T.tolist(),  # None for an empty cluster
        "share_moved": float(np.abs(shares[1] - shares[0]).sum() / 2),
        "mean_distance": (shares * means).sum(axis=1).tolist(),
        "beyond_reach": sum(world.allgather(int(np.count_nonzero(is_beyond)))),
    }


def comparison_words(comparison: Summary) -> str:
    """A table of the clusters or, if there are many, of those whose share changed most."""
    shares = np.array(comparison["shares"])
    shown = np.sort(np.argsort(-np.abs(shares[:, 1] - shares[:, 0]), kind="stable")[:SHOWN_CLUSTERS])
    lines = ["cluster   share in fit      now   mean distance in fit        now"]
    for cluster in shown:
        was, now = ("-" if mean is None else f"{mean:.4g}" for mean in comparison["mean_distances"][cluster])
        lines.append(f"{cluster:>7}{shares[cluster, 0]:>15.1%}{shares[cluster, 1]:>9.1%}{was:>23}{now:>11}")
    if len(shown) < len(shares):
        lines.append(f"(the {len(shown)} of {len(shares):,} clusters whose share changed most)")
    (was, now), beyond = comparison["mean_distance"], comparison["beyond_reach"]
    lines += [
        f"Shares have moved by {comparison['share_moved']:.1%} in all. "
        f"The mean distance is {now:.4g}, against {was:.4g} in the fit.",
        f"Samples farther from their centroid than any of its fitted members: {beyond:,}",
    ]
    return "\n".join(lines)
