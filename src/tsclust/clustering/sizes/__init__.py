"""Size limits: the cheapest assignment that gives every cluster an allowed number of samples."""

from tsclust.clustering.sizes.limits import size_limits
from tsclust.clustering.sizes.market import Market, market_for
from tsclust.clustering.sizes.quote import Quote

__all__ = ["Market", "Quote", "market_for", "size_limits"]
