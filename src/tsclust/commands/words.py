"""What `run` and `predict` say as they start and end, and the summary that they write."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from tsclust import __version__
from tsclust.clustering.model import Clustering
from tsclust.clustering.preprocess import Tally
from tsclust.metrics.gpu import card_name
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.settings import Settings
from tsclust.storage.outputs import Summary
from tsclust.storage.result import Description
from tsclust.storage.source import Source

STOP_WORDS = {
    "stable": "stable",
    "max_iter": "still moving (raise cluster.max_iter to go on)",
    "cycle": "at its lowest, and then cycling,",
}


def speaker(world: Group) -> Callable[..., None]:
    """Prints lines once, however many ranks call it."""

    def say(*lines: str) -> None:
        if world.is_root and lines:
            print(*lines, sep="\n", flush=True)

    return say


def opening_words(source: Source, grid: Grid) -> str:
    ranks = _counted(grid.world.size, "rank")
    if grid.attributes.size > 1:
        ranks += f" ({grid.samples.size} by samples x {grid.attributes.size} by attributes)"
    threads = _counted(grid.team.size, "thread")
    device = f" on {card_name(grid)}" if grid.device.kind == "gpu" else ""
    return f"tsclust {__version__}: {source.extent}; {ranks} x {threads}{device}, {grid.world.library}"


def fingerprint_of(settings: Settings, digest: str, start: bytes | None) -> str:
    """Stands for all that shapes the result. Data and starting centroids count by content, not by path.

    Keys at their defaults are left out, so that a release that adds a key keeps the fingerprints.
    """
    ignored = {"input": {"path"}, "cluster": {"prune"} if start is None else {"prune", "init"}}
    shaping = settings.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
    sections = {name: shaping[name] for name in ("input", "preprocess", "cluster") if shaping.get(name)}
    return hashlib.sha256(
        json.dumps([sections, digest], sort_keys=True).encode() + (start or b"")
    ).hexdigest()[:32]


def summary_of(clustering: Clustering, description: Description, tally: Tally, grid: Grid) -> Summary:
    return {
        "k": len(clustering.counts),
        "samples": description.samples,
        "metric": clustering.model.geometry.metric,
        "inertia": clustering.inertia,
        "iterations": clustering.iterations,
        "stop_reason": clustering.stop_reason,
        "counts": clustering.counts.tolist(),
        "preprocess": tally._asdict()
        | {"centroid_units": clustering.model.restored(description.preprocessing)[1]},
        **({"pruning": clustering.pair_shares} if clustering.pair_shares else {}),
        "ranks": grid.world.size,
        "attribute_split": grid.attributes.size,
        "threads": grid.team.size,
        "device": card_name(grid) if grid.device.kind == "gpu" else "cpu",
        "mpi": grid.world.library,
        "version": __version__,
    }


def tally_words(tally: Tally) -> list[str]:
    """A line for each thing that was done about NaN."""
    filled = f"Filled {_counted(tally.filled_values, 'gap')} in {_counted(tally.filled_samples, 'sample')}"
    lines = {
        filled: tally.filled_values,
        f"Dropped {_counted(tally.dropped_samples, 'sample')} with gaps (label -1)": tally.dropped_samples,
        f"Series that end early: {tally.shorter_series:,}": tally.shorter_series,
    }
    return [line for line, count in lines.items() if count]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def fit_words(summary: Summary) -> str:
    return (
        f"k={summary['k']}: inertia {summary['inertia']:.8g}, {STOP_WORDS[summary['stop_reason']]} "
        f"after {_counted(summary['iterations'], 'iteration')}"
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
