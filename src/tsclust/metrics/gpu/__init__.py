"""The Euclidean and DTW metrics on an NVIDIA GPU, with the CPU's bits: Triton kernels on PyTorch tensors."""

from importlib.util import find_spec

from tsclust.errors import Remedy, UserError
from tsclust.parallel.grid import Grid


def take_card(grid: Grid) -> None:
    """Open each rank's GPU, and note in `grid.device` how many ranks share it. Collective."""
    with grid.world.agreed():
        _check_extra()
        from tsclust.metrics.gpu import card

        identity = card.card_identity(grid.device)
    grid.device = grid.device._replace(card_ranks=grid.node.allgather(identity).count(identity))
    if grid.world.size > 1:
        card.keep_kernels_apart(grid.device)
    with grid.world.agreed():
        card.open_card(grid.device)


def card_name(grid: Grid) -> str:
    """Open this rank's GPU and return its name, or refuse if it has none. Nothing falls back to the CPU."""
    _check_extra()
    from tsclust.metrics.gpu.card import open_card

    return open_card(grid.device).name


def _check_extra() -> None:
    if not (find_spec("torch") and find_spec("triton")):
        raise UserError(
            "A GPU needs PyTorch and Triton. Install the extra `gpu`, or set ",
            Remedy({"parallel.device": "cpu"}),
            ".",
        )
