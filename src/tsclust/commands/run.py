"""Cluster the samples, and write the result to `output.dir`.

tsclust run configs/run.yaml cluster.k=12
mpirun -n 64 python -m tsclust configs/run.yaml
"""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from tsclust.arrays import Array
from tsclust.clustering.confidence import with_confidence
from tsclust.clustering.model import Clustering
from tsclust.clustering.prediction import distance_tables
from tsclust.commands import messages
from tsclust.commands.arguments import add_settings
from tsclust.commands.checkpoints import Checkpoints
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.atomic import scratch_folder
from tsclust.io.input.opening import open_samples
from tsclust.io.output.folder import OutputFolder
from tsclust.io.output.result import Fit, read_start
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.parallel.launch import PATIENCE_SECONDS
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.pipeline.file_job import FileJob, Outcome
from tsclust.pipeline.fit import Fitting
from tsclust.pipeline.loading import read_block
from tsclust.pipeline.progress import with_progress
from tsclust.pipeline.rehearsal import Sections, with_further_needs
from tsclust.pipeline.runnable import check_runnable, started_grid
from tsclust.report.results import report_page
from tsclust.settings import Settings, read_sections, settings_of

REHEARSAL_SECONDS = 120


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)


def main(arguments: argparse.Namespace, world: Group) -> int:
    stopwatch = Stopwatch(world)
    sections = world.on_root(lambda: read_sections(arguments.settings))
    settings = world.on_root(lambda: _settings_of(sections, world))
    with started_grid(settings, world) as grid, OutputFolder(settings.output, world).claimed() as folder:
        checkpoints = Checkpoints(settings.checkpoint, folder, world)
        started = time.monotonic()
        try:
            return checkpoints.guard(lambda: _run(settings, grid, folder, stopwatch, checkpoints))
        except UserError as mistake:
            seconds = _rehearsal_seconds(world, time.monotonic() - started)
            if not world.is_root or checkpoints.is_present or seconds < 0:
                raise
            raise with_further_needs(mistake, sections, folder.path, seconds) from None


def _settings_of(sections: Sections, world: Group) -> Settings:
    """Check the settings. If k is missing, name what else the job will need too."""
    try:
        return settings_of(sections)
    except UserError as mistake:
        if mistake.key != "cluster.k" or "k" in sections["cluster"]:
            raise
    advice = " is required: the number of clusters, or a range from which the best is chosen, as in "
    missing = UserError(Key("cluster.k"), advice, Remedy({"cluster.k": "2..10"}), ".")
    if world.size > 1:
        raise missing
    with scratch_folder() as folder:
        raise with_further_needs(missing, sections, folder, REHEARSAL_SECONDS)


def _rehearsal_seconds(world: Group, first_try: float) -> float:
    """Return how long the root may go on starting rehearsals.

    Other ranks wait only so long for its message.
    """
    if world.size == 1:
        return REHEARSAL_SECONDS
    return PATIENCE_SECONDS / 3 - first_try * world.size


def _run(
    settings: Settings, grid: Grid, folder: OutputFolder, stopwatch: Stopwatch, checkpoints: Checkpoints
) -> None:
    world = grid.world
    init_paths = [] if settings.cluster.is_seeded else [Path(settings.cluster.init).expanduser()]
    start = world.on_root(lambda: read_start(init_paths[0])) if init_paths else None
    is_resuming = checkpoints.is_present and not settings.output.overwrite
    source = open_samples(
        settings.input,
        folder.cache,
        world,
        messages.printer(world),
        resuming=is_resuming,
        output=settings.output,
    )
    job = FileJob(
        settings=settings, grid=grid, source=source, folder=folder, stopwatch=stopwatch, make_page=report_page
    )
    check_runnable(settings, world.size, source)
    job.check_folder(settings.cluster.ks[0], init_paths)
    with source.watched():
        if not _fit(job, start, checkpoints):
            cluster = settings.cluster.model_copy(update={"outliers": "none"})
            _fit(replace(job, settings=settings.model_copy(update={"cluster": cluster})), start, checkpoints)


def _fit(job: FileJob, start: Array | Fit | None, checkpoints: Checkpoints) -> bool:
    """Fit and publish. Return False at once if the checkpoint may be of a fit that set no outliers aside."""
    settings, grid, source, folder = job.settings, job.grid, job.source, job.folder
    say = messages.printer(grid.world)
    fitting = Fitting(read_block(source, grid, settings, folder.path), source, settings, start, job.stopwatch)
    prepared, search, fingerprint = fitting.prepared, fitting.search, fitting.fingerprint()
    sampler = job.sampler(prepared.rows, prepared.preprocessing, prepared)
    folder.check_replaceable(fingerprint)
    say(messages.opening(source, grid), *messages.gaps(prepared.gap_counts, source))
    try:
        before_refine = fitting.fingerprint(has_refine=False) if checkpoints.is_present else ""
        steps = checkpoints.steps(search, fingerprint, before_refine, source.check_unchanged)
    except UserError:
        if prepared.set_aside is None or settings.cluster.outliers != "auto":
            raise
        say("The checkpoint has not set these outliers aside. Trying it with cluster.outliers=none.")
        return False
    for _ in with_progress(steps, search) if grid.world.is_root else steps:
        pass

    def draw_members(clustering: Clustering) -> None:
        if settings.output.report:
            sampler.add_sweep_fit(clustering, len(search.ks))

    fit = fitting.finish(is_scored=True, visit=draw_members)
    tables = partial(
        distance_tables, fit.clustering.model, prepared.block, prepared.rows.start, prepared.kept
    )
    if settings.output.confidence:
        fit = fit._replace(clustering=with_confidence(fit.clustering, tables(), prepared.rows.start))
    outcome = Outcome(
        fit=fit,
        fingerprint=fingerprint,
        gap_counts=prepared.gap_counts,
        tables=tables(),
        details={"restarts": search.restarts, "balance": job.stopwatch.balance(prepared.block.count)},
    )
    summary = job.publish(outcome, sampler)
    say(*messages.findings(summary), messages.convergence(summary), *messages.closing(summary, folder))
    return True
