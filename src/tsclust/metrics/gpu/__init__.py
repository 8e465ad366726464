"""The Euclidean and DTW metrics on an NVIDIA GPU, with the CPU's bits: Triton kernels on PyTorch tensors."""

import importlib
from importlib.util import find_spec

from tsclust.errors import UserError
from tsclust.metrics.base import Metric
from tsclust.parallel.grid import Grid

CLASSES = {"euclidean": "GpuEuclidean", "dtw": "GpuDtw"}


def gpu_class(name: str, grid: Grid) -> type[Metric]:
    """Refuses what this rank's GPU cannot do: nothing falls back to the CPU."""
    if name not in CLASSES:
        raise UserError(
            f"cluster.metric: {name} does not run on a GPU; {' and '.join(CLASSES)} do. "
            "Set parallel.device=cpu."
        )
    if grid.attribute_group.size > 1:
        raise UserError(
            "parallel.attribute_split cannot be used with parallel.device=gpu: a GPU takes whole samples. "
            "Leave it at 1."
        )
    if not (find_spec("torch") and find_spec("triton")):
        raise UserError(
            "parallel.device=gpu needs PyTorch and Triton. Install the extra `gpu`, "
            "or set parallel.device=cpu."
        )
    card_name(grid)
    return getattr(importlib.import_module(f"{__name__}.{name}"), CLASSES[name])


def card_name(grid: Grid) -> str:
    """Opens this rank's GPU, or refuses if it has none."""
    from tsclust.metrics.gpu.card import open_card

    return open_card(grid.device).name
