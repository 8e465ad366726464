"""What `run` and `predict` say as they start and end."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tsclust import __version__
from tsclust.io.input.source import Source
from tsclust.io.output.outputs import Summary
from tsclust.metrics.gpu import card_name
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.preprocess import Tally
from tsclust.scores.sweep import Scores

SHOWN_CLUSTERS = 12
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
    if grid.attribute_group.size > 1:
        ranks += f" ({grid.sample_group.size} by samples x {grid.attribute_group.size} by attributes)"
    threads = _counted(grid.pool.size, "thread")
    device = f" on {card_name(grid)}" if grid.device.kind == "gpu" else ""
    return (
        f"tsclust {__version__}: {source.shape_in_words}; {ranks} x {threads}{device}, {grid.world.library}"
    )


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


def findings_words(summary: Summary) -> list[str]:
    scores, lines = Scores(**summary["scores"]), []
    if sweep := summary.get("sweep"):
        lines.append(f"{'k':>5}  {'silhouette':>10}  {'separation':>10}  {'inertia':>14}")
        for fit in sweep["fits"]:
            cells = ("" if fit[name] is None else f"{fit[name]:.3f}" for name in ("silhouette", "separation"))
            mark = f"  <- chosen by {sweep['chosen_by']}" * (fit["k"] == summary["k"])
            lines.append(
                f"{fit['k']:>5}  {next(cells):>10}  {next(cells):>10}  {fit['inertia']:>14.8g}{mark}"
            )
        if not sweep["has_clear_groups"]:
            lines.append("There are no clear groups: no k scores above what samples without groups can.")
        elif sweep["is_at_an_end"]:
            lines.append(
                "The best k is at an end of the range. Widen the range: a better one may lie beyond."
            )
    named = {
        "silhouette": scores.silhouette,
        "Calinski-Harabasz": scores.calinski_harabasz,
        "Davies-Bouldin": scores.davies_bouldin,
        "voters' agreement": summary.get("agreement"),
    }
    if shown := [f"{name} {score:,.3f}" for name, score in named.items() if score is not None]:
        lines.append(f"Scores: {', '.join(shown)}")
    return lines


def comparison_words(comparison: Summary) -> str:
    """A table of the clusters or, if there are many, of those whose share changed most."""
    shares = np.array(comparison["shares"])
    shown = np.sort(np.argsort(-np.abs(shares[:, 1] - shares[:, 0]), kind="stable")[:SHOWN_CLUSTERS])
    lines = ["cluster   share in fit      now   mean distance in fit        now"]
    for cluster in shown:
        was, now = ("-" if mean is None else f"{mean:.4g}" for mean in comparison["mean_distances"][cluster])
        lines.append(f"{cluster:>7}{shares[cluster, 0]:>15.1%}{shares[cluster, 1]:>9.1%}{was:>23}{now:>11}")
    if len(shown) < len(shares):
        lines.append(f"(the {len(shown)} of {len(shares):,} clusters whose share changed most)")
    (was, now), beyond = comparison["mean_distance"], comparison["beyond_reach"]
    lines += [
        f"Shares have moved by {comparison['share_moved']:.1%} in all. "
        f"The mean distance is {now:.4g}, against {was:.4g} in the fit.",
        f"Samples farther from their centroid than any of its fitted members: {beyond:,}",
    ]
    return "\n".join(lines)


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
