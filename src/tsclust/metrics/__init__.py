"""The metrics. Each gives a distance, an assigner and a centroid rule for one block of samples."""

import pkgutil
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from tsclust.arrays import Array
from tsclust.metrics.gpu import take_card
from tsclust.metrics.registry import traits_of

if TYPE_CHECKING:
    from tsclust.metrics.base import Metric
    from tsclust.parallel.block import Block
    from tsclust.parallel.grid import Grid

_import_class = cache(pkgutil.resolve_name)


def metric_class(name: str, grid: "Grid") -> type["Metric"]:
    """Return the metric's class for the grid's device, which its traits must list."""
    return _import_class(traits_of(name).classes[grid.device.kind])


def check_device(grid: "Grid") -> None:
    """Refuse, before any data is read, a job that needs a GPU which some rank lacks. Collective."""
    if grid.device.kind == "gpu":
        take_card(grid)


def check_samples(
    name: str, block: "Block", place: Callable[[int, int | None], str], kept: Array | None = None
) -> None:
    """Refuse the first sample that the metric cannot measure, and name it by `place`. Collective.

    `block` is preprocessed. If samples were dropped, `kept` marks those of this rank's that it still has.
    """
    refusal = metric_class(name, block.grid).refusal
    if refusal is not None:
        refusal.check(block, place, kept)
