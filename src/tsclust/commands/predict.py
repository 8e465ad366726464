"""Assign new samples to the clusters of a result, with its preprocessing, and write them to `output.dir`.

tsclust predict results/model.h5 input.path=february.parquet
"""

import argparse
from dataclasses import replace

from tsclust.clustering.confidence import with_confidence
from tsclust.commands import messages
from tsclust.commands.arguments import add_result, add_settings, result_path
from tsclust.io.input.opening import open_samples
from tsclust.io.output.folder import OutputFolder
from tsclust.io.output.result import Fit, read_fit
from tsclust.parallel.group import Group
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.pipeline.comparison import compare
from tsclust.pipeline.file_job import FileJob, Outcome
from tsclust.pipeline.file_pieces import FilePieces, matched_source
from tsclust.pipeline.fit import fingerprint_of
from tsclust.pipeline.matching import wanted_names
from tsclust.pipeline.predict import Predictor
from tsclust.pipeline.preparing import on_own_times
from tsclust.pipeline.runnable import started_grid
from tsclust.pipeline.stored_settings import fit_for, settings_for
from tsclust.report.results import report_page


def configure(parser: argparse.ArgumentParser) -> None:
    add_result(parser)
    add_settings(parser, "input", "parallel", "output")


def main(arguments: argparse.Namespace, world: Group) -> int:
    stopwatch = Stopwatch(world)
    path = world.on_root(lambda: result_path(arguments.result))
    stored = world.on_root(lambda: read_fit(path, "The result"))
    settings = world.on_root(lambda: settings_for(stored, path, arguments.settings))
    fit = fit_for(stored, settings)
    folder = OutputFolder(settings.output, world, is_prediction=True)
    with started_grid(settings, world) as grid, folder.claimed():
        folder.check_spares([path])
        source = open_samples(
            settings.input,
            folder.cache,
            world,
            messages.printer(world),
            wanted=wanted_names(fit),
            output=settings.output,
        )
        job = FileJob(
            settings=settings,
            grid=grid,
            source=matched_source(source, fit, settings.input.path),
            folder=folder,
            stopwatch=stopwatch,
            make_page=report_page,
        )
        with source.watched():
            _predict(job, on_own_times(fit, job.source))
    return 0


def _predict(job: FileJob, fit: Fit) -> None:
    settings, grid = job.settings, job.grid
    say = messages.printer(grid.world)
    job.check_folder(len(fit.clustering.counts), [])
    pieces = FilePieces(job.source, grid, settings.parallel)
    sampler = job.sampler(pieces.rows, fit.description.preprocessing)
    say(messages.opening(job.source, grid))

    job.stopwatch.start("iterate")
    predictor = Predictor(fit, pieces, grid)
    predicted, gap_counts, digest = predictor.assign()
    fingerprint = fingerprint_of(settings, digest, fit.description.fingerprint.encode())
    job.folder.check_replaceable(fingerprint)

    job.stopwatch.start("score")
    scores = pieces.scores(predicted, settings.cluster.seed)
    comparison = compare(fit, predicted, grid.world)
    if settings.output.confidence:
        with grid.world.agreed():
            clustering = with_confidence(predicted.clustering, predictor.distance_tables(), pieces.rows.start)
        predicted = predicted._replace(clustering=clustering)
    outcome = Outcome(
        fit=predicted._replace(description=replace(predicted.description, scores=scores)),
        fingerprint=fingerprint,
        gap_counts=gap_counts,
        tables=predictor.distance_tables(),
        details={"against_fit": comparison},
    )
    summary = job.publish(outcome, sampler)
    say(*messages.gaps(gap_counts, job.source), *messages.against_fit(comparison))
    say(*messages.findings(summary), *messages.closing(summary, job.folder))
