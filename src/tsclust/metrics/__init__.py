"""The distances. Each finds nearest centroids and makes statistics for its own block of samples."""

import importlib

from tsclust.metrics.base import Metric

# Imported on demand, so that a run loads only its own kernels.
_CLASSES = {"euclidean": "Euclidean", "dtw": "Dtw", "msm": "Msm", "shape": "Shape"}


def metric_class(name: str) -> type[Metric]:
    return getattr(importlib.import_module(f"tsclust.metrics.{name}"), _CLASSES[name])
