"""Runs the pipeline of a fit on samples that Python holds."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.estimator.fitted import Fitted
from tsclust.estimator.parameters import GIVEN, settings_from
from tsclust.estimator.ranks import joined, ranks_of
from tsclust.estimator.samples import samples_of
from tsclust.io.output.result import Fit, read_start
from tsclust.metrics.registry import traits_of
from tsclust.parallel.group import Group
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.pipeline.fit import Fitting
from tsclust.pipeline.memory_estimate import check_in_memory
from tsclust.pipeline.progress import with_progress
from tsclust.pipeline.runnable import check_runnable, started_grid
from tsclust.settings import Settings


def fit_samples(parameters: Mapping[str, Any], given: Any, weights: Any, comm: Any) -> Fitted:
    """Fit the estimator's parameters to this rank's samples. Collective."""
    with ranks_of(comm) as world:
        settings, start = _agreed_settings(parameters, world)
        with world.agreed():
            samples = samples_of(given, weights=weights)
        is_resampled = settings.preprocess.length is not None
        samples = joined(
            samples, world, is_resampled or traits_of(settings.cluster.metric).takes_unequal_lengths
        )
        if (read := samples.sample_set) is not None:
            settings = settings.model_copy(update={"input": read.settings}).with_period_defaults()
        check_runnable(settings, world.size, samples)
        with started_grid(settings, world) as grid:
            block = samples.own_block(grid)
            check_in_memory(block, settings)
            fitting = Fitting(block, samples, settings, start, Stopwatch())
            del block  # A preprocessed copy may have taken its place.
            steps = fitting.search.steps()
            is_shown = parameters["verbose"] and world.is_root
            for _ in with_progress(steps, fitting.search) if is_shown else steps:
                pass
            fit = fitting.finish(is_scored=settings.cluster.stability not in ("auto", 0))
    if is_shown:
        clustering = fit.clustering
        print(
            f"k={len(clustering.counts)}: inertia {clustering.inertia:.8g}, {clustering.stop_reason}",
            flush=True,
        )
    return Fitted(
        fit=fit,
        settings=settings,
        names=samples.rows,
        index=samples.index,
        columns_by_sample={} if read is None else read.columns_by_sample,
        samples=samples,
    )


def _agreed_settings(parameters: Mapping[str, Any], world: Group) -> tuple[Settings, Array | Fit | None]:
    """Return the settings, and the starting centroids if `init` gives some. Collective."""
    seed, init = parameters["random_state"], parameters["init"]
    is_drawn = seed is None or isinstance(seed, np.random.RandomState | np.random.Generator)
    is_named = isinstance(init, str | os.PathLike)
    drawn = world.broadcast_object(_drawn(seed) if is_drawn else None)
    with world.agreed():
        stand_ins = {"random_state": drawn if is_drawn else seed, "init": init if is_named else GIVEN}
        settings = settings_from({**parameters, **stand_ins})
    everyone = world.allgather((settings.preprocess, settings.cluster))
    if others := [rank for rank, each in enumerate(everyone) if each != everyone[0]]:
        raise UserError(f"Rank {others[0]} has other parameters than rank 0. Give all ranks the same.")
    return settings, None if settings.cluster.is_seeded else world.on_root(lambda: _start(init))


def _drawn(source: Any) -> int:
    generator = source if isinstance(source, np.random.Generator) else check_random_state(source)
    return int.from_bytes(generator.bytes(4))


def _start(init: Any) -> Array | Fit:
    if isinstance(init, str | os.PathLike):
        return read_start(Path(init).expanduser())
    return samples_of(init, "init").values
