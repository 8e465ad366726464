"""k-Shape: series are alike if they correlate at some shift, whatever their level and amplitude."""

from tsclust.metrics.shape.metric import Shape

__all__ = ["Shape"]
