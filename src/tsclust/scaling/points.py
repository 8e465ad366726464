"""Reads a scaling study's timings from its runs, and projects them to more ranks."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.io.output.own_files import RESULT, SUMMARY
from tsclust.io.output.result import read_fit
from tsclust.parallel.stopwatch import PHASES
from tsclust.scaling.study import Study


@dataclass(frozen=True)
class Point:
    """The timings at one size, which is a number of ranks or of nodes.

    `compute` (the mean rank's seconds), `waiting`, `messages` and `message_bytes` are those of one
    iteration.
    """

    size: int
    ranks: int
    threads: int
    samples: int
    compute: float
    waiting: float
    messages: float
    message_bytes: float
    iterations: int | None = None
    imbalance: float | None = None
    seconds: dict[str, float] | None = None  # by phase

    @property
    def is_measured(self) -> bool:
        return self.seconds is not None

    @property
    def iteration(self) -> float:
        return self.compute + self.waiting

    def efficiency(self, first: "Point") -> float:
        """Return the samples that each rank or node iterates in a second, over those of the first point."""
        return self.speed_up(first) * first.size / self.size

    def speed_up(self, first: "Point") -> float:
        """Return the samples iterated in a second, over those of the first point."""
        return (self.samples / self.iteration) / (first.samples / first.iteration)


def finished_runs(study: Study, folder: Path, size: int) -> list[Path]:
    """Return the folders of the runs of one size that have a result."""
    return [run for run in study.run_folders(folder, size) if (run / RESULT).exists()]


def measured(size: int, runs: list[Path]) -> Point:
    """Return the point of the run whose iterations took the median time."""
    summaries: list[dict[str, Any]] = [json.loads((run / SUMMARY).read_bytes()) for run in runs]
    summary = sorted(summaries, key=lambda run: run["seconds"]["iterate"])[len(runs) // 2]
    balance = summary["balance"]
    iterations = max(summary["iterations"], 1)
    compute = float(np.mean(balance["compute"]))
    return Point(
        size=size,
        ranks=summary["ranks"],
        threads=summary["threads"],
        samples=summary["samples"],
        compute=compute / iterations,
        waiting=(summary["seconds"]["iterate"] - compute) / iterations,
        messages=balance["messages"] / iterations,
        message_bytes=balance["message_bytes"] / iterations,
        iterations=iterations,
        imbalance=balance["imbalance"],
        seconds={phase: summary["seconds"][phase] for phase in (*PHASES, "total")},
    )


def differing_runs(runs: list[Path]) -> list[Path]:
    """Return the runs whose centroids differ from the first run's in any bit."""
    bits = [read_fit(run / RESULT, "The study").clustering.model.centroids.tobytes() for run in runs]
    return [run for run, own in zip(runs, bits, strict=True) if own != bits[0]]


def projected(study: Study, points: list[Point]) -> list[Point]:
    """Return points for the larger sizes, or none if the largest measured one has a single rank.

    Compute follows Amdahl's law: a fixed part, fitted to the points of a strong study, plus a part in
    proportion to a rank's samples. The measured waiting keeps its share of the compute, as imbalance does.
    Each further doubling of the ranks adds a level to the tree of every collective, which pays the latency
    and sends the message.
    """
    last = points[-1]
    if last.ranks == 1:
        return []
    fixed = 0.0
    if study.kind == "strong" and len(points) > 1:
        _, fixed = np.polyfit([1 / point.size for point in points], [point.compute for point in points], 1)
        fixed = min(max(float(fixed), 0.0), last.compute)
    level = last.messages * study.latency + last.message_bytes / study.bandwidth

    def at(size: int) -> Point:
        growth = size / last.size
        samples = round(last.samples * growth) if study.kind == "weak" else last.samples
        compute = fixed + (last.compute - fixed) * samples / last.samples / growth
        waiting = last.waiting * compute / last.compute + level * math.log2(growth)
        larger = replace(last, size=size, ranks=round(last.ranks * growth), samples=samples)
        return replace(
            larger, compute=compute, waiting=waiting, iterations=None, imbalance=None, seconds=None
        )

    return [at(size) for size in study.projected if size > last.size]
