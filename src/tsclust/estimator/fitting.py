"""One fit of samples in memory: the steps of `tsclust run`, less its files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tsclust.arrays import Array
from tsclust.clustering.clusters import cluster_radii
from tsclust.clustering.search import Search
from tsclust.errors import UserError
from tsclust.estimator.fitted import Fitted
from tsclust.estimator.parameters import GIVEN, Choices, choices_of
from tsclust.estimator.ranks import grid_of, joined, ranks_of
from tsclust.estimator.samples import samples_of
from tsclust.io.output.result import Description, Fit, read_start
from tsclust.metrics import check_device
from tsclust.parallel.group import Group
from tsclust.pipeline.memory_estimate import JobShape
from tsclust.pipeline.preparing import attributes_of, prepare_samples, starting_centroids
from tsclust.scores.sweep import Scores, choose


def fit_samples(parameters: Mapping[str, Any], given: Any, weights: Any, comm: Any) -> Fitted:
    """The description lacks the config and the fingerprint, which only a file needs. Collective."""
    with ranks_of(comm) as world:
        chosen, start = _agreed_choices(parameters, world)
        warps = chosen.cluster.takes_unequal_lengths
        with world.agreed():
            samples = samples_of(given, weights=weights)
        samples, total = joined(samples, world, warps or chosen.preprocess.length is not None)
        with grid_of(world, chosen.parallel) as grid:
            check_device(chosen.cluster.metric, grid)
            block = samples.block(grid, total)
            shape = total, block.count, block.length, chosen.preprocess.length, block.channels
            JobShape(chosen.cluster, *shape, block.dtype.itemsize).check_in_memory(grid)
            prepared = prepare_samples(block, samples, chosen.preprocess, warps)
            del block  # a copy may have taken its place
            centroids = None if start is None else starting_centroids(start, samples, prepared)
            search = Search(prepared.block, prepared.found, chosen.cluster, centroids)
            for _ in search.steps():
                pass
            if len(search.ks) > 1:
                clustering, sweep = choose(search)
                _, scores, radii = sweep[len(clustering.counts)]
            else:
                clustering, sweep, scores = search.result(), {}, Scores()
                radii = cluster_radii(clustering.labels, clustering.distances, clustering.counts, world)
    description = Description(
        total, attributes_of(samples), prepared.preprocessing, radii, "", "", scores, sweep
    )
    return Fitted(Fit(clustering.with_dropped(prepared.kept), description), chosen, prepared.rows)


def _agreed_choices(parameters: Mapping[str, Any], world: Group) -> tuple[Choices, Array | Fit | None]:
    """The settings, and the starting centroids if `init` gives some. Collective."""
    seed, init = parameters["random_state"], parameters["init"]
    is_drawn = seed is None or isinstance(seed, np.random.RandomState | np.random.Generator)
    is_named = isinstance(init, str | os.PathLike)
    drawn = world.broadcast_object(_drawn(seed) if is_drawn else None)
    with world.agreed():
        stand_ins = {"random_state": drawn if is_drawn else seed, "init": init if is_named else GIVEN}
        chosen = choices_of({**parameters, **stand_ins})
    everyone = world.allgather((chosen.preprocess, chosen.cluster))
    if others := [rank for rank, each in enumerate(everyone) if each != everyone[0]]:
        raise UserError(f"Rank {others[0]} has other parameters than rank 0. Give all ranks the same.")
    return chosen, None if chosen.cluster.is_seeded else world.on_root(lambda: _start(init))


def _drawn(source: Any) -> int:
    generator = source if isinstance(source, np.random.Generator) else check_random_state(source)
    return int.from_bytes(generator.bytes(4))


def _start(init: Any) -> Array | Fit:
    if isinstance(init, str | os.PathLike):
        return read_start(Path(init).expanduser())
    return samples_of(init, "init").values
