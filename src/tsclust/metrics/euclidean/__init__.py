"""Exact Euclidean k-means, in three tiers: bounds, an int16 matrix product, and the true distance."""

from tsclust.metrics.euclidean.metric import Euclidean

__all__ = ["Euclidean"]
