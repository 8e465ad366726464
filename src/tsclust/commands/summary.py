"""What `run` and `predict` say as they start and end, and the summary that they write."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tsclust import __version__
from tsclust.clustering.model import Clustering
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.storage.outputs import Summary
from tsclust.storage.source import Source

STOP_WORDS = {
    "stable": "stable",
    "max_iter": "still moving (raise cluster.max_iter to go on)",
    "cycle": "at its lowest, and then cycling,",
}


def speaker(world: Group) -> Callable[[str], None]:
    """Prints a line once, however many ranks call it."""
    return partial(print, flush=True) if world.is_root else lambda _: None


def opening_words(source: Source, grid: Grid) -> str:
    ranks = f"{grid.world.size} rank{'s' * (grid.world.size > 1)}"
    if grid.attributes.size > 1:
        ranks += f" ({grid.samples.size} by samples x {grid.attributes.size} by attributes)"
    threads = f"{grid.team.size} thread{'s' * (grid.team.size > 1)}"
    return f"tsclust {__version__}: {source.extent}; {ranks} x {threads}, {grid.world.library}"


def summary_of(clustering: Clustering, samples: int, grid: Grid) -> Summary:
    return {
        "k": len(clustering.counts),
        "samples": samples,
        "metric": clustering.model.geometry.metric,
        "inertia": clustering.inertia,
        "iterations": clustering.iterations,
        "stop_reason": clustering.stop_reason,
        "counts": clustering.counts.tolist(),
        "scores": {},
        **({"pruning": clustering.pair_shares} if clustering.pair_shares else {}),
        "ranks": grid.world.size,
        "attribute_split": grid.attributes.size,
        "threads": grid.team.size,
        "mpi": grid.world.library,
        "version": __version__,
    }


def fit_words(summary: Summary) -> str:
    return (
        f"k={summary['k']}: inertia {summary['inertia']:.8g}, {STOP_WORDS[summary['stop_reason']]} "
        f"after {summary['iterations']} iteration{'s' * (summary['iterations'] != 1)}"
    )


def closing_words(summary: Summary, folder: Path) -> str:
    seconds, counts = summary["seconds"], summary["counts"]
    phases = ", ".join(
        f"{name} {time:.2f}" for name, time in seconds.items() if name != "total" and time >= 0.005
    )
    sizes = (
        ", ".join(f"{count:,}" for count in counts)
        if len(counts) <= 12
        else f"{min(counts):,} to {max(counts):,}"
    )
    pruning = _pruning_words(summary["pruning"]) if "pruning" in summary else ""
    balance = _balance_words(summary["balance"]) if summary["ranks"] > 1 and "balance" in summary else ""
    return f"Cluster sizes: {sizes}\n{pruning}{balance}Wrote {folder} in {seconds['total']:.2f} s ({phases})"


def _pruning_words(shares: dict[str, float]) -> str:
    return (
        "Pairs: carried bounds removed {carried_bounds:.1%} and LB_Keogh {lb_keogh:.1%}; "
        "computed were {previous_centroid:.1%} with the previous centroid and {computed:.1%} others\n"
    ).format(**shares)


def _balance_words(balance: Summary) -> str:
    compute, waiting = (
        f"{min(balance[key]):.2f} to {max(balance[key]):.2f} s" for key in ("compute", "waiting")
    )
    return f"Ranks: compute {compute}, waiting {waiting}, imbalance {balance['imbalance']:.0%}\n"
