"""Cluster the samples, and write the result to `output.dir`.

tsclust run configs/run.yaml cluster.k=12
mpirun -n 64 python -m tsclust configs/run.yaml
"""

import argparse
from pathlib import Path

from tsclust.clustering.prediction import distance_tables
from tsclust.clustering.search import Search
from tsclust.commands.arguments import add_settings
from tsclust.commands.checkpoints import Checkpoints
from tsclust.commands.messages import (
    closing_words,
    findings_words,
    fit_words,
    opening_words,
    speaker,
    tally_words,
)
from tsclust.commands.progress import shown
from tsclust.io.input.opening import open_samples
from tsclust.io.output.folder import OutputFolder
from tsclust.io.output.outputs import Outputs, write_outputs
from tsclust.io.output.report_sample import fetch_of
from tsclust.io.output.result import Description, read_start
from tsclust.metrics import check_device
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.pipeline.loading import read_block
from tsclust.pipeline.preparing import attributes_of, prepare_samples, starting_centroids
from tsclust.pipeline.report_sampler import reader_of, sampler_of
from tsclust.pipeline.summary import findings_of, fingerprint_of, summary_of
from tsclust.report.results import report_page
from tsclust.scores.sweep import choose
from tsclust.settings import Settings, load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)


def main(arguments: argparse.Namespace, world: Group) -> int:
    stopwatch = Stopwatch(world)
    settings = world.on_root(lambda: load_settings(arguments.settings))
    parallel = settings.parallel
    grid = Grid(world, parallel.attribute_split, parallel.threads, parallel.device)
    check_device(settings.cluster.metric, grid)
    with OutputFolder(settings.output, world).claimed() as folder:
        checkpoints = Checkpoints(settings.checkpoint, folder, world)
        return checkpoints.guard(lambda: _run(settings, grid, folder, stopwatch, checkpoints))


def _run(
    settings: Settings, grid: Grid, folder: OutputFolder, stopwatch: Stopwatch, checkpoints: Checkpoints
) -> None:
    world, say = grid.world, speaker(grid.world)
    init = [] if settings.cluster.is_seeded else [Path(settings.cluster.init).expanduser()]
    start = world.on_root(lambda: read_start(*init)) if init else None
    source = open_samples(settings.input, folder.path, world, say, resuming=checkpoints.is_present)
    folder.check_spares([*source.files, *init])
    folder.check_room(source.sample_count, settings.cluster.ks[0])
    block = read_block(source, grid, settings, folder.path)
    with world.agreed():
        ids = source.ids(block.rows)
    stopwatch.start("preprocess")
    prepared = prepare_samples(block, source, settings.preprocess, settings.cluster.takes_unequal_lengths)
    block, kept = prepared.block, prepared.kept
    given = None if start is None else starting_centroids(start, source, prepared)
    fingerprint = fingerprint_of(settings, prepared.digest(), None if given is None else given.tobytes())
    search = Search(block, prepared.found, settings.cluster, given, stopwatch)
    folder.check_replaceable(fingerprint)

    say(opening_words(source, grid), *tally_words(prepared.tally))
    steps = checkpoints.steps(search, fingerprint)
    for _ in shown(steps, search) if world.is_root else steps:
        pass

    stopwatch.start("score")
    sampler = sampler_of(source, prepared.rows, ids, prepared.preprocessing, grid)
    clustering, candidates = choose(
        search, lambda each: sampler.note(each.with_dropped(kept), len(search.ks))
    )
    _, scores, radii = candidates[len(clustering.counts)]
    about = attributes_of(source), prepared.preprocessing, radii, settings.as_yaml(), fingerprint
    description = Description(source.sample_count, *about, scores, candidates if len(candidates) > 1 else {})
    clustering = clustering.with_dropped(kept)
    findings = findings_of(clustering, description, ids, prepared.rows.start, grid.sample_group)

    stopwatch.start("write")
    report_sample = sampler.report_sample(clustering, fetch_of(prepared, reader_of(source, grid)))

    summary = summary_of(clustering, description, prepared.tally, grid) | findings
    summary |= {"restarts": search.restarts, "balance": stopwatch.balance(block.count)}
    tables = distance_tables(clustering.model, block, prepared.rows.start, kept)
    outputs = Outputs(ids, clustering, description, tables, report_sample, summary)
    summary = write_outputs(outputs, settings.output, grid, stopwatch, report_page)
    say(*findings_words(summary), fit_words(summary), closing_words(summary, folder.path))
