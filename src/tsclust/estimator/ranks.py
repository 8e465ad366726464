"""The ranks of one call, and the samples that they hold together."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from tsclust.errors import UserError
from tsclust.estimator.parameters import python_spelling
from tsclust.estimator.reading import SampleSet, without_rows
from tsclust.estimator.samples import ArraySamples, padded_to
from tsclust.io.input.packing import float_type
from tsclust.parallel.group import Group


class _Form(NamedTuple):
    """What the ranks compare of their samples."""

    shape: tuple[int, ...]
    dtype: np.dtype
    attribute_names: list[str] | None
    channel_names: list[str] | None
    is_weighted: bool
    is_time_axis: bool
    sample_set: SampleSet | None  # without its rows

    @property
    def reading(self) -> tuple[object, ...]:
        """What a fit asks about the way in which the samples were read."""
        settings = None if self.sample_set is None else self.sample_set.settings
        return self.is_time_axis, settings and settings.period, settings and settings.axes


@contextmanager
def ranks_of(comm: Any) -> Iterator[Group]:
    """Yield the ranks of a communicator, on a duplicate of it. Without one, MPI is not even imported."""
    world = Group()
    if comm is not None:
        if not hasattr(comm, "Dup"):
            raise UserError(f"comm takes a communicator of mpi4py, such as MPI.COMM_WORLD, not {comm!r}.")
        from tsclust.parallel.mpi import MpiGroup

        world = MpiGroup(comm.Dup())
    with closing(world), python_spelling():
        yield world


def joined(own: ArraySamples, world: Group, takes_any_length: bool) -> ArraySamples:
    """Return this rank's samples in the shape and precision of all ranks' samples. Collective."""
    forms = world.allgather(
        _Form(
            shape=own.values.shape,
            dtype=float_type(own.values.dtype),
            attribute_names=own.attribute_names,
            channel_names=own.channel_names,
            is_weighted=own.sample_weights is not None,
            is_time_axis=own.is_time_axis,
            sample_set=None if own.sample_set is None else without_rows(own.sample_set),
        )
    )
    holders = {rank: form for rank, form in enumerate(forms) if form.shape[0]}
    if not holders:
        raise UserError(f"{own.where} has no samples. Give at least one for each cluster.")
    _check_alike(holders, own.where, takes_any_length)

    first = holders[min(holders)]
    length = max(form.shape[1] for form in holders.values())
    dtype = np.result_type(*{form.dtype for form in holders.values()})
    if world.rank in holders:
        values = padded_to(own.values, length, dtype)
        weights = own.sample_weights
    else:
        values = np.empty((0, length, *first.shape[2:]), dtype)
        weights = np.empty(0) if first.is_weighted else None
        if (read := first.sample_set) is not None:
            own = replace(own, times=read.times, time_name=read.time_name)
        own = replace(own, sample_set=read)
    return replace(
        own,
        values=values,
        attribute_names=first.attribute_names,
        channel_names=first.channel_names,
        sample_weights=weights,
        rank=world.rank,
        starts=list(accumulate((form.shape[0] for form in forms), initial=0)),
    )


def _check_alike(forms: dict[int, _Form], where: str, takes_any_length: bool) -> None:
    first_rank = min(forms)
    first = forms[first_rank]
    fixed_axes = slice(2 if takes_any_length else 1, None)
    for rank, form in forms.items():
        if len(form.shape) != len(first.shape) or form.shape[fixed_axes] != first.shape[fixed_axes]:
            problem = f"{where} has shape {form.shape} on rank {rank} and {first.shape} on rank {first_rank}"
        elif (form.attribute_names, form.channel_names) != (first.attribute_names, first.channel_names):
            problem = f"{where} has other columns on rank {rank} than on rank {first_rank}"
        elif form.is_weighted != first.is_weighted:
            problem = f"Only one of the ranks {first_rank} and {rank} gives sample_weight"
        elif form.reading != first.reading:
            problem = f"{where} was read in another way on rank {rank} than on rank {first_rank}"
        else:
            continue
        raise UserError(f"{problem}. Let them differ in their rows only.")
