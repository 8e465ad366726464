"""Cluster the samples, and write the result to `output.dir`.

tsclust run configs/run.yaml cluster.k=12
mpirun -n 64 python -m tsclust configs/run.yaml
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from tsclust.clustering.prediction import cluster_reach, distance_tables
from tsclust.clustering.preprocess import with_dropped
from tsclust.clustering.search import SEEDINGS, Search
from tsclust.commands.arguments import add_settings
from tsclust.commands.checkpoints import Checkpoints
from tsclust.commands.opening import open_samples
from tsclust.commands.preparing import attributes_of, prepare_samples, starting_centroids
from tsclust.commands.progress import shown
from tsclust.commands.summary import (
    closing_words,
    fingerprint_of,
    fit_words,
    opening_words,
    speaker,
    summary_of,
    tally_words,
)
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.settings import Settings, load_settings
from tsclust.storage.blocks import read_block
from tsclust.storage.folder import OutputFolder
from tsclust.storage.outputs import Summary, write_outputs
from tsclust.storage.result import Description, read_start


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)


def main(arguments: argparse.Namespace, world: Group) -> int:
    stopwatch = Stopwatch(world)
    settings = world.on_root(lambda: load_settings(arguments.settings))
    grid = Grid(world, settings.parallel.attribute_split, settings.parallel.threads)
    with OutputFolder(settings.output, world).claimed() as folder:
        checkpoints = Checkpoints(settings.checkpoint, folder, world)
        return checkpoints.guard(lambda: _run(settings, grid, folder, stopwatch, checkpoints))


def _run(
    settings: Settings, grid: Grid, folder: OutputFolder, stopwatch: Stopwatch, checkpoints: Checkpoints
) -> None:
    world, say = grid.world, speaker(grid.world)
    init = [] if settings.cluster.init in SEEDINGS else [Path(settings.cluster.init).expanduser()]
    start = world.on_root(lambda: read_start(*init)) if init else None
    source = open_samples(settings.input, folder.path, world, say, resuming=checkpoints.is_present)
    folder.check_spares([*source.files, *init])
    block = read_block(source, grid)
    with world.agreed():
        ids = source.ids(block.rows)
    stopwatch.start("preprocess")
    prepared = prepare_samples(block, source, settings)
    block, kept = prepared.block, prepared.kept
    given = None if start is None else starting_centroids(start, source, prepared)
    fingerprint = fingerprint_of(settings, prepared.digest(), None if given is None else given.tobytes())
    search = Search(block, prepared.found, settings.cluster, source.place, given, stopwatch)
    folder.check_replaceable(fingerprint)

    say(opening_words(source, grid), *tally_words(prepared.tally))
    steps = checkpoints.steps(search, fingerprint)
    for _ in shown(steps, search.restarts, settings.cluster.max_iter) if world.is_root else steps:
        pass

    stopwatch.start("write")
    clustering = search.result()
    reach = cluster_reach(clustering.labels, clustering.distances, clustering.counts, grid.samples)
    description = Description(
        source.samples, attributes_of(source), prepared.preprocessing, reach, settings.as_yaml(), fingerprint
    )
    labels, distances = (
        with_dropped(clustering.labels, kept, -1),
        with_dropped(clustering.distances, kept, np.nan),
    )
    clustering = replace(clustering, labels=labels, distances=distances)

    def summarise() -> Summary:
        return summary_of(clustering, description, prepared.tally, grid) | {
            "restarts": search.restarts,
            "balance": stopwatch.balance(block.count),
            "seconds": stopwatch.slowest(world),
        }

    tables = distance_tables(clustering.model, block, prepared.rows.start, kept)
    summary = write_outputs(
        folder.path, grid, ids, clustering, description, settings.output, summarise, tables
    )
    say(fit_words(summary), closing_words(summary, folder.path))
