"""The assignment step of k-means under size limits, solved as a min-cost flow.

The formulation is that of Bradley, Bennett and Demiriz, "Constrained K-Means Clustering" (2000). Each sample
supplies one unit of flow, which passes through one cluster to a sink that enforces the limits.

From the top down: `assigner` searches for the duals in `rounds`. A round starts from a `warm_start`, and its
`screening` turns the `unique_rows` whose cluster is still open into `supply_nodes`. Where those are many,
`working_set` keeps most of them on their ranks. `min_cost_flow` solves the gathered problem, and
`refinement` repeats that where costs differ by many powers of ten.
"""

from tsclust.clustering.constrained.assigner import ConstrainedAssigner, constrained_assigner
from tsclust.clustering.constrained.limits import size_limits
from tsclust.clustering.constrained.warm_start import WarmStart

__all__ = ["ConstrainedAssigner", "WarmStart", "constrained_assigner", "size_limits"]
