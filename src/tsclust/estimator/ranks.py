"""The ranks and threads of one call, and the samples that they hold together."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from tsclust.errors import UserError
from tsclust.estimator.parameters import in_python_words
from tsclust.estimator.samples import Samples, padded_to
from tsclust.io.input.array_file import float_type
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.settings import ParallelSettings


@contextmanager
def ranks_of(comm: Any) -> Iterator[Group]:
    """Without a communicator, MPI is not even imported. With one, a duplicate keeps the messages apart."""
    world = Group()
    if comm is not None:
        if not hasattr(comm, "Dup"):
            raise UserError(f"comm takes a communicator of mpi4py, such as MPI.COMM_WORLD, not {comm!r}.")
        from tsclust.parallel.mpi import MpiGroup

        world = MpiGroup(comm.Dup())
    with closing(world), in_python_words():
        yield world


@contextmanager
def grid_of(world: Group, settings: ParallelSettings) -> Iterator[Grid]:
    """Collective."""
    grid = Grid(world, threads=settings.threads, device=settings.device)
    with closing(grid.pool):
        yield grid


def joined(own: Samples, world: Group, takes_any_length: bool) -> tuple[Samples, int]:
    """This rank's samples in the shape and precision of all, and the number of all. Collective."""
    form = own.values.shape, float_type(own.values.dtype), own.attribute_names, own.weights is not None
    shapes, dtypes, names, are_weighted = zip(*world.allgather(form), strict=True)
    if not (holders := [rank for rank, shape in enumerate(shapes) if shape[0]]):
        raise UserError(f"{own.where} has no samples. Give at least one for each cluster.")
    first, fixed = holders[0], slice(1 + takes_any_length, None)
    for rank in holders:
        if len(shapes[rank]) != len(shapes[first]) or shapes[rank][fixed] != shapes[first][fixed]:
            problem = (
                f"{own.where} has shape {shapes[rank]} on rank {rank} and {shapes[first]} on rank {first}"
            )
        elif names[rank] != names[first]:
            problem = f"{own.where} has other columns on rank {rank} than on rank {first}"
        elif are_weighted[rank] != are_weighted[first]:
            problem = f"Only one of the ranks {first} and {rank} gives sample_weight"
        else:
            continue
        raise UserError(f"{problem}. Let them differ in their rows only.")
    length, dtype = (
        max(shapes[rank][1] for rank in holders),
        np.result_type(*{dtypes[rank] for rank in holders}),
    )
    *starts, total = accumulate((shape[0] for shape in shapes), initial=0)
    if world.rank in holders:
        values, weights = padded_to(own.values, length, dtype), own.weights
    else:
        values = np.empty((0, length, *shapes[first][2:]), dtype)
        weights = np.empty(0) if are_weighted[first] else None
    return replace(own, values=values, attribute_names=names[first], weights=weights, starts=starts), total
