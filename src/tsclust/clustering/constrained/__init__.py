"""Size limits: the cheapest assignment that gives every cluster an allowed number of samples."""

from tsclust.clustering.constrained.assigner import ConstrainedAssigner, constrained_assigner
from tsclust.clustering.constrained.limits import size_limits
from tsclust.clustering.constrained.warm_start import WarmStart

__all__ = ["ConstrainedAssigner", "WarmStart", "constrained_assigner", "size_limits"]
