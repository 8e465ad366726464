"""Re-exports the names that now live in `cluster_sums`, `notable_members` and `numbering`."""

from tsclust.clustering.cluster_sums import cluster_radii, cluster_sums
from tsclust.clustering.notable_members import FARTHEST, highest_members, notable_members
from tsclust.clustering.numbering import counts_and_order, renumbered

__all__ = [
    "FARTHEST",
    "cluster_radii",
    "cluster_sums",
    "counts_and_order",
    "highest_members",
    "notable_members",
    "renumbered",
]
