"""The lines that `run` and `predict` print as they start and end."""

import math
from collections.abc import Callable

import numpy as np

from tsclust import __version__
from tsclust.io.input.periods import Periods
from tsclust.io.input.source import Source
from tsclust.io.output.folder import OutputFolder
from tsclust.io.output.outputs import Summary
from tsclust.metrics.gpu import card_name
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.pipeline.periods import period_lines
from tsclust.preprocess import GapCounts

SHOWN_CLUSTERS = 12
CROWDED_SHARE = 0.95
STOP_REASONS = {
    "stable": "stable",
    "max_iter": "still moving (raise cluster.max_iter to go on)",
    "cycle": "at its lowest, and then cycling,",
}


def printer(world: Group) -> Callable[..., None]:
    """Return a function that prints lines once, however many ranks call it."""

    def say(*lines: str) -> None:
        if world.is_root and lines:
            print(*lines, sep="\n", flush=True)

    return say


def opening(source: Source, grid: Grid) -> str:
    """Describe the samples, and the ranks that work on them."""
    ranks = _counted(grid.world.size, "rank")
    if grid.attribute_group.size > 1:
        ranks += f" ({grid.sample_group.size} by samples x {grid.attribute_group.size} by attributes)"
    threads = _counted(grid.pool.size, "thread")
    if grid.device.kind == "gpu":
        threads += f" on {card_name(grid)}"
    return f"tsclust {__version__}: {source.shape_in_words}; {ranks} x {threads}, {grid.world.library}"


def gaps(gap_counts: GapCounts, source: Source) -> list[str]:
    """Return a line for each thing that was done about NaN."""
    lines = []
    if gap_counts.filled_values:
        lines.append(
            f"Filled {_counted(gap_counts.filled_values, 'gap')} in "
            f"{_counted(gap_counts.filled_samples, 'sample')}"
        )
    if gap_counts.dropped_samples and not isinstance(source, Periods):  # `findings` tells those by cause.
        lines.append(f"Dropped {_counted(gap_counts.dropped_samples, 'sample')} with gaps (label -1)")
    if gap_counts.shorter_series:
        lines.append(f"Series that end early: {gap_counts.shorter_series:,}")
    return lines


def findings(summary: Summary) -> list[str]:
    """Return the table of a sweep, if there was one, the outliers and the scores."""
    lines = _sweep(summary["sweep"], summary["k"]) if "sweep" in summary else []
    lines += period_lines(summary["periods"]) if "periods" in summary else []
    lines += _outliers(**summary["outliers"])
    lines += _crowding(summary["counts"], summary["outliers"]["set_aside"])
    scores = summary["scores"]
    named = {
        "silhouette": scores["silhouette"],
        "stability": scores["stability"],
        "Calinski-Harabasz": scores["calinski_harabasz"],
        "Davies-Bouldin": scores["davies_bouldin"],
        "voters' agreement": summary.get("agreement"),
    }
    if shown := [
        f"{name} {score:{',.3f' if score < 1e9 else '.3g'}}"
        for name, score in named.items()
        if score is not None
    ]:
        lines.append(f"Scores: {', '.join(shown)}")
    return lines


def _outliers(flagged: int, set_aside: int) -> list[str]:
    kinds = []
    if set_aside:
        kinds.append(f"{set_aside:,} set aside, which moved no centroid")
    if flagged > set_aside:
        kinds.append(f"{flagged - set_aside:,} fitting no cluster")
    return [f"Flagged {_counted(flagged, 'outlier')}: {'; '.join(kinds)}"] if kinds else []


def _crowding(counts: list[int], set_aside: int) -> list[str]:
    """Warn if wild samples beyond those that were set aside may have taken the other clusters."""
    total = max(sum(counts), 1)
    percent = math.ceil(100 * (set_aside + total - max(counts)) / total) + 1
    if not set_aside or len(counts) < 2 or max(counts) < CROWDED_SHARE * total or percent >= 50:
        return []
    return [
        f"One cluster holds {max(counts) / total:.1%} of the samples. If the others hold only wild samples, "
        f"set more aside, as with cluster.outliers={percent}%."
    ]


def _sweep(sweep: Summary, chosen: int) -> list[str]:
    columns = {
        "silhouette": "silhouette",
        "by chance": "silhouette_by_chance",
        "separation": "separation",
        "stability": "stability",
    }
    lines = [f"{'k':>5}{''.join(f'{title:>12}' for title in columns)}  {'inertia':>14}"]
    for fit in sweep["fits"]:
        cells = "".join(" " * 12 if fit[name] is None else f"{fit[name]:12.3f}" for name in columns.values())
        mark = f"  <- chosen by {sweep['chosen_by']}" if fit["k"] == chosen else ""
        lines.append(f"{fit['k']:>5}{cells}  {fit['inertia']:>14.8g}{mark}")
    if not sweep["has_clear_groups"]:
        lines.append("There are no clear groups: no k scores above what samples without groups can.")
    elif sweep["is_at_an_end"]:
        lines.append("The best k is at an end of the range. Widen the range: a better one may lie beyond.")
    return lines


def against_fit(comparison: Summary) -> list[str]:
    """Return a table of the clusters or, if there are many, of those whose share changed most."""
    shares = np.array(comparison["shares"])
    shown = np.sort(np.argsort(-np.abs(shares[:, 1] - shares[:, 0]), kind="stable")[:SHOWN_CLUSTERS])
    lines = ["cluster   share in fit      now   mean distance in fit        now"]
    for cluster in shown:
        was, now = ("-" if mean is None else f"{mean:.4g}" for mean in comparison["mean_distances"][cluster])
        lines.append(f"{cluster:>7}{shares[cluster, 0]:>15.1%}{shares[cluster, 1]:>9.1%}{was:>23}{now:>11}")
    if len(shown) < len(shares):
        lines.append(f"(the {len(shown)} of {len(shares):,} clusters whose share changed most)")
    was, now = comparison["mean_distance"]
    return [
        *lines,
        f"Shares have moved by {comparison['share_moved']:.1%} in all. "
        f"The mean distance is {now:.4g}, against {was:.4g} in the fit.",
        f"Samples farther from their centroid than any of its fitted members: {comparison['beyond_reach']:,}",
    ]


def convergence(summary: Summary) -> str:
    """Say how the chosen fit ended."""
    return (
        f"k={summary['k']}: inertia {summary['inertia']:.8g}, {STOP_REASONS[summary['stop_reason']]} "
        f"after {_counted(summary['iterations'], 'iteration')}"
    )


def closing(summary: Summary, folder: OutputFolder) -> list[str]:
    """Return the clusters' sizes, the files that were renamed, and where the time went."""
    seconds, counts = summary["seconds"], summary["counts"]
    if len(counts) <= SHOWN_CLUSTERS:
        lines = [f"Cluster sizes: {', '.join(f'{count:,}' for count in counts)}"]
    else:
        lines = [f"Cluster sizes: {min(counts):,} to {max(counts):,}"]
    if "pruning" in summary:
        lines.append(_pruning(summary["pruning"]))
    if summary["ranks"] > 1 and "balance" in summary:
        lines.append(_balance(summary["balance"]))
    for name, spare in folder.renamed.items():
        lines.append(f"{folder.path / name} was not as a run wrote it, and is kept as {spare}")
    phases = [f"{name} {time:.2f}" for name, time in seconds.items() if name != "total" and time >= 0.005]
    return [*lines, f"Wrote {folder.path} in {seconds['total']:.2f} s ({', '.join(phases)})"]


def _pruning(shares: dict[str, float]) -> str:
    return (
        "Pairs: carried bounds removed {carried_bounds:.1%} and LB_Keogh {lb_keogh:.1%}; "
        "computed were {previous_centroid:.1%} with the previous centroid and {computed:.1%} others"
    ).format(**shares)


def _balance(balance: Summary) -> str:
    compute, waiting = (
        f"{min(balance[key]):.2f} to {max(balance[key]):.2f} s" for key in ("compute", "waiting")
    )
    return f"Ranks: compute {compute}, waiting {waiting}, imbalance {balance['imbalance']:.0%}"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
