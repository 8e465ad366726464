"""The Euclidean and DTW metrics on an NVIDIA GPU, with the CPU's bits: Triton kernels on PyTorch tensors."""

from importlib.util import find_spec

from tsclust.errors import Remedy, UserError
from tsclust.parallel.grid import Grid


def card_name(grid: Grid) -> str:
    """Open this rank's GPU and return its name, or refuse if it has none. Nothing falls back to the CPU."""
    if not (find_spec("torch") and find_spec("triton")):
        raise UserError(
            "A GPU needs PyTorch and Triton. Install the extra `gpu`, or set ",
            Remedy({"parallel.device": "cpu"}),
            ".",
        )
    from tsclust.metrics.gpu.card import open_card

    return open_card(grid.device).name
