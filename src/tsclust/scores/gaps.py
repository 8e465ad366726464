"""Judges, from the members' margins, which clusters are groups and whether gaps or valleys part them.

A sample's margin is how much nearer it is to its own centre than to the next, in squared distance.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.scores.sampling import FEWEST_MEMBERS

SMALL_CLUSTER_ALLOWANCE = 2.5  # The separation is less by this, over the root of a cluster's members.
TAIL_RATIO = 1.25  # Margins have this mean, in standard deviations, just short of a half-normal's.
EVEN_RATIO = 1.73  # that of margins that are spread evenly from zero
STRAY_SIZE = 1 / 3  # A cluster of strays has less than this share of the clusters' mean weight.
STRAY_SHARE = 0.02  # If it has over two members, it has at most this share of all the weight,
STRAY_SILHOUETTE = 0.25  # and less than this share of the silhouette of all the samples.


class Clusters(NamedTuple):
    """What is known of each cluster. Every field is (clusters,)."""

    members: Array  # of some weight
    masses: Array
    silhouettes: Array
    mean_margins: Array
    margin_ratios: Array  # the mean margins, in standard deviations

    def of_strays(self, silhouette: float) -> Array:
        """Mark the small clusters that hold a sample or two, or scattered ones.

        `silhouette` is that of all the samples.
        """
        shares = self.masses / self.masses.sum()
        is_loose = (shares <= STRAY_SHARE) & (self.silhouettes < STRAY_SILHOUETTE * silhouette)
        return (shares < STRAY_SIZE / len(shares)) & ((self.members <= 2) | is_loose)

    def judged(self, is_stray: Array) -> Array | None:
        """Mark the clusters whose margins count, or return None if those are too few."""
        is_judged = (self.members >= FEWEST_MEMBERS) & ~is_stray
        is_enough = is_judged.sum() >= 2 and self.members[is_judged].sum() >= 0.9 * self.members.sum()
        return is_judged if is_enough else None

    def are_one_cloud(self, is_stray: Array) -> bool:
        """Return whether at most one cluster is a group, and the others are strays or its outskirts.

        Outskirts reach up to their border, and lie nearer to another cluster's members than to their own.
        """
        is_outskirts = (self.silhouettes < 0) & (self.margin_ratios < EVEN_RATIO)
        return bool(np.count_nonzero(~is_stray & ~is_outskirts) <= 1)

    def has_tail(self) -> bool:
        """Return whether a cluster has under three members, or is densest at its border, as a tail is."""
        is_dense_at_border = self.margin_ratios[self.members >= FEWEST_MEMBERS] < TAIL_RATIO
        return bool(is_dense_at_border.any() or self.members.min() <= 2)

    def separations(self) -> Array:
        """Return by how much each cluster's margin ratio exceeds that of a piece of a cloud.

        Such a piece has members right up to its border, so it has the `EVEN_RATIO`, or less if it is
        bell-shaped. Few members can reach more by chance.
        """
        return self.margin_ratios - 1.9 - SMALL_CLUSTER_ALLOWANCE / np.sqrt(self.members)

    def valleys(self, labels: Array, margins: Array) -> Array:
        """Return by how many standard errors each cluster has fewer members at its border than in its middle.

        Both bands are half the mean margin wide. Counts, unlike a variance, ignore a far tail of members.
        `labels` and `margins` are those of the samples of some weight.
        """
        places = margins / self.mean_margins[labels]
        border = np.bincount(labels, places < 0.5, len(self.members))
        middle = np.bincount(labels, np.abs(places - 1) <= 0.25, len(self.members))
        errors = np.sqrt(np.maximum(middle + border, 1))
        return np.where(self.mean_margins > 0, (middle - border) / errors, -np.sqrt(self.members))
