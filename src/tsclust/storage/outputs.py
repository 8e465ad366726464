"""Writes a clustering's files through one rank, a piece at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.parallel.grid import Grid
from tsclust.storage.folder import CENTROIDS, LABELS, OUTPUTS, RESULT, SUMMARY
from tsclust.storage.result import Description, Piece, result_writer
from tsclust.storage.staging import staged

PIECE_ROWS = 2**18

Summary = dict[str, Any]


def write_outputs(
    folder: Path,
    grid: Grid,
    ids: Array,
    clustering: Clustering,
    description: Description,
    with_csv: bool,
    summarise: Callable[[], Summary],
) -> Summary:
    """Collective, as is `summarise`, which is called last so that it can time the writing.

    Nothing in the folder changes until every file is complete.
    """
    id_width = int(grid.world.allreduce(np.array([ids.itemsize]), "max")[0])
    pieces = grid.world.funnel(_pieces(ids, clustering) if grid.attributes.is_root else ())
    if not grid.world.is_root:
        for _ in pieces:
            pass
        return summarise()
    names = [name for name in OUTPUTS if with_csv or name not in (LABELS, CENTROIDS)]
    with staged(*(folder / name for name in names)) as asides:
        paths = dict(zip(names, asides, strict=True))
        with ExitStack() as stack:
            result = stack.enter_context(result_writer(paths[RESULT], clustering, description, id_width))
            if with_csv:
                from tsclust.storage.csv_files import append_labels, write_centroids

                geometry = clustering.model.geometry
                centroids = clustering.model.centroids.reshape(-1, geometry.length, geometry.channels)
                write_centroids(paths[CENTROIDS], centroids, clustering.counts, description)
                labels = stack.enter_context(paths[LABELS].open("wb"))
            for piece in pieces:
                result.append(piece)
                if with_csv:
                    append_labels(labels, piece)
        summary = summarise() | {"fingerprint": description.fingerprint}
        paths[SUMMARY].write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n")
    for name in set(OUTPUTS) - set(names):  # an earlier run's, which would now mislead
        (folder / name).unlink(missing_ok=True)
    return summary


def _pieces(ids: Array, clustering: Clustering) -> Iterator[Piece]:
    for start in range(0, len(ids), PIECE_ROWS):
        rows = slice(start, start + PIECE_ROWS)
        yield Piece(ids[rows], clustering.labels[rows], clustering.distances[rows])
