"""The distances. Each finds nearest centroids and makes statistics for its own block of samples."""

import importlib

from tsclust.metrics.base import Metric
from tsclust.metrics.gpu import gpu_class
from tsclust.parallel.grid import Grid

# Imported on demand, so that a run loads only its own kernels.
_CLASSES = {"euclidean": "Euclidean", "dtw": "Dtw", "msm": "Msm", "shape": "Shape"}


def metric_class(name: str, grid: Grid) -> type[Metric]:
    if grid.device.kind == "gpu":
        return gpu_class(name, grid)
    return getattr(importlib.import_module(f"tsclust.metrics.{name}"), _CLASSES[name])


def check_device(name: str, grid: Grid) -> None:
    """Refuse, before any data is read, if some rank's device cannot run the metric. Collective."""
    with grid.world.agreed():
        if grid.device.kind == "gpu":
            gpu_class(name, grid)
