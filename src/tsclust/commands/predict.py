"""Assign new samples to the clusters of a result, with its preprocessing, and write them to `output.dir`.

tsclust predict results/result.h5 input.path=february.parquet
"""

import argparse
from dataclasses import replace

import numpy as np

from tsclust.clustering.clusters import cluster_radii
from tsclust.commands.arguments import add_result, add_settings, result_path
from tsclust.commands.messages import (
    closing_words,
    comparison_words,
    findings_words,
    opening_words,
    speaker,
    tally_words,
)
from tsclust.io.input.opening import open_samples
from tsclust.io.output.folder import OutputFolder
from tsclust.io.output.outputs import Outputs, write_outputs
from tsclust.io.output.result import Fit, read_fit
from tsclust.metrics import check_device
from tsclust.parallel.exact import exact_sum
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.pipeline.comparison import compare
from tsclust.pipeline.matching import check_shape, settings_for, wanted_names
from tsclust.pipeline.report_sampler import reader_of, sampler_of
from tsclust.pipeline.streaming import Assigner
from tsclust.pipeline.summary import findings_of, fingerprint_of, summary_of
from tsclust.report.results import report_page
from tsclust.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    add_result(parser)
    add_settings(parser, "input", "parallel", "output")


def main(arguments: argparse.Namespace, world: Group) -> int:
    stopwatch = Stopwatch(world)
    path = world.on_root(lambda: result_path(arguments.result))
    fit = world.on_root(lambda: read_fit(path, "The result"))
    settings = world.on_root(lambda: settings_for(fit, path, arguments.settings))
    if len(settings.cluster.ks) == 1:
        fit = fit.of(settings.cluster.ks[0])
    # Rows are streamed, so none is too wide for a rank.
    grid = Grid(world, 1, settings.parallel.threads, settings.parallel.device)
    check_device(fit.clustering.model.parameters.metric, grid)
    with OutputFolder(settings.output, world).claimed() as folder:
        folder.check_spares([path])
        _predict(fit, settings, grid, folder, stopwatch)
    return 0


def _predict(fit: Fit, settings: Settings, grid: Grid, folder: OutputFolder, stopwatch: Stopwatch) -> None:
    world, say = grid.world, speaker(grid.world)
    source = open_samples(settings.input, folder.path, world, say, False, *wanted_names(fit))
    folder.check_spares(source.files)
    folder.check_room(source.sample_count, len(fit.clustering.counts))
    check_shape(fit, source)
    preprocessing = replace(fit.description.preprocessing, missing=settings.preprocess.missing)
    assigner = Assigner(fit.clustering.model, preprocessing, source, grid, settings.parallel)
    with world.agreed():
        ids = source.ids(assigner.rows)

    say(opening_words(source, grid))
    stopwatch.start("iterate")
    (labels, distances, costs, tally, agreement), digest = assigner.assign()
    fingerprint = fingerprint_of(settings, digest, fit.description.fingerprint.encode())
    folder.check_replaceable(fingerprint)

    stopwatch.start("score")
    counts = world.allreduce(np.bincount(labels + 1, minlength=len(fit.clustering.counts) + 1))[1:]
    inertia = exact_sum(costs, world)
    clustering = replace(
        fit.clustering,
        labels=labels,
        distances=distances,
        counts=counts,
        inertia=inertia,
        agreement=agreement,
    )
    description = replace(
        fit.description,
        sample_count=source.sample_count,
        preprocessing=preprocessing,
        radii=cluster_radii(labels, distances, counts, world),
        config=settings.as_yaml(),
        fingerprint=fingerprint,
        scores=assigner.scores(labels, settings.cluster.seed),
        sweep={},
        is_prediction=True,
    )
    comparison = compare(fit, Fit(clustering, description), world)
    findings = findings_of(clustering, description, ids, assigner.rows.start, world)

    stopwatch.start("write")
    sampler = sampler_of(source, assigner.rows, ids, preprocessing, grid)
    report_sample = sampler.report_sample(clustering, reader_of(source, grid))

    summary = summary_of(clustering, description, tally, grid) | findings | {"against_fit": comparison}
    outputs = Outputs(ids, clustering, description, assigner.tables(), report_sample, summary)
    summary = write_outputs(outputs, settings.output, grid, stopwatch, report_page)
    say(
        *tally_words(tally),
        comparison_words(comparison),
        *findings_words(summary),
        closing_words(summary, folder.path),
    )
