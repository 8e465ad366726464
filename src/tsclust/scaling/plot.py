"""Plots a scaling study: the time by phase, the speed-up and the efficiency."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tsclust.scaling.points import Point
from tsclust.scaling.study import Study

BLUE, GREY = "#0072b2", "#777777"
COLOURS = {
    "read": "#009e73",
    "preprocess": "#f0e442",
    "seed": "#56b4e9",
    "iterate: compute": BLUE,
    "iterate: waiting": "#d55e00",
    "score": "#e69f00",
    "write": "#cc79a7",
}


def draw(path: Path, study: Study, points: list[Point]) -> None:
    """Write the three charts as one PNG file."""
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    phases, speed_up, efficiency = figure.subplots(1, 3)
    first = points[0]
    title = f"{study.kind.capitalize()} scaling: {first.samples:,} samples"
    if study.kind == "weak":
        title += f" on {first.size} {study.unit if first.size > 1 else study.unit.removesuffix('s')}"
    figure.suptitle(title)
    _stack(phases, [point for point in points if point.is_measured])
    _curve(speed_up, points, lambda point: point.speed_up(first), lambda point: point.size / first.size)
    speed_up.set_yscale("log", base=2)
    speed_up.yaxis.set_major_formatter("{x:g}")
    speed_up.set(
        title="Speed-up of an iteration" if study.kind == "strong" else "Speed-up, in samples a second"
    )
    _curve(efficiency, points, lambda point: point.efficiency(first), lambda point: 1)
    efficiency.yaxis.set_major_formatter(PercentFormatter(1))
    efficiency.set(title="Efficiency", ylim=(0, 1.08 * efficiency.get_ylim()[1]))
    for axes in (phases, speed_up, efficiency):
        axes.set_xlabel(study.unit)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, format="png", dpi=110)


def _stack(axes: Axes, points: list[Point]) -> None:
    """Draw a bar for each point, stacked by phase."""

    def seconds(point: Point, part: str) -> float:
        phase, _, share = part.partition(": ")
        return getattr(point, share) * point.iterations if share else (point.seconds or {})[phase]

    below = np.zeros(len(points))
    for part, colour in COLOURS.items():
        heights = [seconds(point, part) for point in points]
        axes.bar([str(point.size) for point in points], heights, 0.6, below, color=colour, label=part)
        below = below + heights
    axes.set(title="Time by phase", ylabel="seconds", ylim=(0, 1.3 * below.max()))
    axes.legend(frameon=False, fontsize="small", ncols=3, loc="upper right")


def _curve(
    axes: Axes, points: list[Point], value: Callable[[Point], float], ideal: Callable[[Point], float]
) -> None:
    """Draw the measured, projected and ideal values against the size."""
    sizes, values = [point.size for point in points], [value(point) for point in points]
    count = sum(point.is_measured for point in points)
    axes.plot(sizes, [ideal(point) for point in points], ":", color=GREY, label="ideal")
    axes.plot(sizes[:count], values[:count], "o-", color=BLUE, label="measured", zorder=3)
    if count < len(points):
        style = {"color": BLUE, "markerfacecolor": "white", "label": "projection"}
        axes.plot(sizes[count - 1 :], values[count - 1 :], "o--", **style)  # type: ignore[arg-type]
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes, map(str, sizes))
    axes.legend(frameon=False, fontsize="small")
