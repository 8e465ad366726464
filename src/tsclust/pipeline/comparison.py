"""Compares new samples with the fitted ones, by their clusters' shares and by their distances."""

import numpy as np

from tsclust.io.output.outputs import Summary
from tsclust.io.output.result import Fit
from tsclust.parallel.group import Group


def compare(fit: Fit, new: Fit, world: Group) -> Summary:
    """Return the summary's `against_fit`. A pair holds the fit's value, then the new one. Collective."""
    counts = np.array([each.clustering.counts for each in (fit, new)])
    means = np.array([each.description.radii[:, 0] for each in (fit, new)])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    is_beyond = new.clustering.distances > fit.description.radii[new.clustering.labels, 1]
    return {
        "shares": shares.T.tolist(),
        "mean_distances": np.ma.array(means, mask=counts == 0).T.tolist(),  # None for an empty cluster
        "share_moved": float(np.abs(shares[1] - shares[0]).sum() / 2),
        "mean_distance": (shares * means).sum(axis=1).tolist(),
        "beyond_reach": world.total(int(np.count_nonzero(is_beyond))),
    }
