"""Size limits: the cheapest assignment that gives every cluster an allowed number of samples."""

from tsclust.clustering.sizes.limits import size_limits
from tsclust.clustering.sizes.market import Market, Quote, market_for

__all__ = ["Market", "Quote", "market_for", "size_limits"]
