"""MPI-parallel clustering of time series and wide sample tables."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tsclust.errors import UserError
    from tsclust.estimator.distances import pairwise
    from tsclust.estimator.kmeans import KMeans, load
    from tsclust.estimator.reading import SampleSet, read

__version__ = "0.1.0"
__all__ = ["KMeans", "SampleSet", "UserError", "load", "pairwise", "read"]

# Imported on first use: the commands, and so every rank of a job, import this file too.
_MODULES = {
    "KMeans": "estimator.kmeans",
    "SampleSet": "estimator.reading",
    "read": "estimator.reading",
    "UserError": "errors",
    "load": "estimator.kmeans",
    "pairwise": "estimator.distances",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
