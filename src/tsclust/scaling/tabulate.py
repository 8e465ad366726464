"""Writes a scaling study's points as CSV and as a Markdown table, which reads well on a terminal too."""

import csv
from pathlib import Path
from typing import Any

from tsclust.parallel.stopwatch import PHASES
from tsclust.scaling.points import Point
from tsclust.scaling.study import Study

# The table's columns: the CSV's name, the heading, and the format.
COLUMNS = (
    ("nodes", "nodes", "d"),
    ("ranks", "ranks", ",d"),
    ("samples", "samples", ",d"),
    ("iterations", "iterations", "d"),
    ("total_seconds", "total s", ".2f"),
    ("iteration_seconds", "s/iteration", ".3g"),
    ("waiting_seconds", "waiting", ".2g"),
    ("speed_up", "speed-up", ".2f"),
    ("efficiency", "efficiency", ".0%"),
    ("basis", "basis", "s"),
)


def _row(study: Study, point: Point, first: Point) -> dict[str, Any]:
    return {
        "basis": "measured" if point.is_measured else "projected",
        study.unit: point.size,
        "ranks": point.ranks,
        "threads": point.threads,
        "samples": point.samples,
        "iterations": point.iterations,
        **{f"{phase}_seconds": (point.seconds or {}).get(phase) for phase in (*PHASES, "total")},
        "iteration_seconds": point.iteration,
        "compute_seconds": point.compute,
        "waiting_seconds": point.waiting,
        "imbalance": point.imbalance,
        "messages": point.messages,
        "message_bytes": point.message_bytes,
        "speed_up": point.speed_up(first),
        "efficiency": point.efficiency(first),
    }


def write_csv(path: Path, study: Study, points: list[Point]) -> None:
    rows = [_row(study, point, points[0]) for point in points]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def table(study: Study, points: list[Point]) -> str:
    """Return the main columns as a Markdown table."""
    rows = [_row(study, point, points[0]) for point in points]
    columns = []
    for name, heading, style in COLUMNS:
        if name in rows[0]:
            cells = ["" if row[name] is None else format(row[name], style) for row in rows]
            width = max(map(len, [heading, *cells]))
            columns.append([cell.rjust(width) for cell in (heading, "-" * (width - 1) + ":", *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
