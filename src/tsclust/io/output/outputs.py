"""Writes a clustering's files through one rank, a piece at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.io.atomic import staged
from tsclust.io.output.csv_files import append_labels, write_centroids
from tsclust.io.output.folder import CENTROIDS, LABELS, OUTPUTS, REPORT, RESULT, SUMMARY
from tsclust.io.output.report_sample import ReportSample
from tsclust.io.output.result import Description, Piece, result_writer
from tsclust.parallel.grid import Grid
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.settings import OutputSettings

PIECE_ROWS = 2**18

Summary = dict[str, Any]


class Outputs(NamedTuple):
    """`ids` and the clustering's labels and distances are of this rank's input rows. `tables` yields some of
    those rows, counted over all ranks, with their (rows, k) distances to every centroid, on demand."""

    ids: Array
    clustering: Clustering
    description: Description
    tables: Iterator[tuple[Array, Array]]
    report_sample: ReportSample
    summary: Summary


def write_outputs(
    outputs: Outputs,
    settings: OutputSettings,
    grid: Grid,
    stopwatch: Stopwatch,
    page_of: Callable[[Path], bytes],
) -> Summary:
    """Returns the summary, with the seconds so far. `page_of` makes the report from a result. Collective.

    Nothing in the folder changes until every file is complete.
    """
    ids, clustering, description, tables, report_sample, summary = outputs
    folder = Path(settings.dir).expanduser()
    id_width = int(grid.world.allreduce(np.array([ids.itemsize]), "max")[0])
    pieces = grid.world.stream_to_root(_pieces(ids, clustering) if grid.attribute_group.is_root else ())
    distances = _in_rounds(tables, grid) if settings.all_distances else ()
    if not grid.world.is_root:
        for _ in chain(pieces, distances):
            pass
        return summary | {"seconds": stopwatch.slowest()}
    is_wanted = {LABELS: settings.csv, CENTROIDS: settings.csv, REPORT: settings.report}
    names = [name for name in OUTPUTS if is_wanted.get(name, True)]
    with staged(*(folder / name for name in names)) as asides:
        paths = dict(zip(names, asides, strict=True))
        with ExitStack() as stack:
            result = stack.enter_context(result_writer(paths[RESULT], clustering, description, id_width))
            if settings.csv:
                write_centroids(paths[CENTROIDS], clustering, description)
                labels = stack.enter_context(paths[LABELS].open("wb"))
            for piece in pieces:
                result.append(piece)
                if settings.csv:
                    append_labels(labels, piece)
            if settings.all_distances:
                result.add_all_distances(clustering.counts, distances)
            summary = summary | {"seconds": stopwatch.slowest(), "fingerprint": description.fingerprint}
            result.add_report(report_sample, summary)
        if settings.report:
            paths[REPORT].write_bytes(page_of(paths[RESULT]))
        paths[SUMMARY].write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n")
    for name in set(OUTPUTS) - set(names):  # an earlier run's, which would now mislead
        (folder / name).unlink(missing_ok=True)
    return summary


def _pieces(ids: Array, clustering: Clustering) -> Iterator[Piece]:
    for start in range(0, len(ids), PIECE_ROWS):
        rows = slice(start, start + PIECE_ROWS)
        agreement = None if clustering.agreement is None else clustering.agreement[rows]
        yield Piece(ids[rows], clustering.labels[rows], clustering.distances[rows], agreement)


def _in_rounds(tables: Iterator[tuple[Array, Array]], grid: Grid) -> Iterator[tuple[Array, Array]]:
    """All ranks compute a table at once, then the root takes them one by one. Collective."""
    while True:
        own = list(islice(tables, 1))
        if not any(grid.world.allgather(bool(own))):
            return
        yield from grid.world.stream_to_root(own if grid.attribute_group.is_root else ())
