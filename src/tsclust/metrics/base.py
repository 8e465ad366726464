"""A metric: a distance, with the assigner and the centroid rule that suit it."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.metrics.assigner import Assigner
from tsclust.metrics.centroid_rule import CentroidRule
from tsclust.metrics.distance import Distance, MetricParameters
from tsclust.parallel.block import Block
from tsclust.parallel.group import Group
from tsclust.settings import ClusterSettings

TYPICAL_SAMPLES = 15


def typical_samples(block: Block) -> Array:
    """Return a few whole samples, evenly spaced from the first to the last. Collective."""
    last, steps = block.sample_count - 1, TYPICAL_SAMPLES - 1
    return block.gather(np.array([int(step * (last / steps)) for step in range(steps)] + [last]))


def changed_copy(block: Block, change: Callable[[Array], Array]) -> Block:
    """Return the same rows, of the same width, after a `change` as in `Block.transformed`. Not collective."""
    local = copy.copy(block.grid)
    local.sample_group = Group()  # the rows keep their numbers, so no other rank is asked
    changed = replace(block, grid=local, owns_values=False).transformed(change, block.length, None)
    return replace(block, values=changed.values)


class ValueRange(NamedTuple):
    """The largest and the smallest nonzero magnitude, over all ranks, that size the fixed-point sums."""

    largest: Array  # (width,)
    smallest: Array
    heaviest: float  # among the weights
    lightest: float


class Refusal(NamedTuple):
    """The samples that a metric cannot measure."""

    applies: Callable[[Array], Any]  # marks them among whole rows: (rows, width) to (rows,) bool
    message: tuple  # the parts of the error that follow the sample's name

    def check(self, block: Block, place: Callable[[int, int | None], str], kept: Array | None) -> None:
        """Raise the error for the first such sample; see `check_samples`. Collective."""
        found: list[int] = []

        def note(_: int, rows: slice, values: Array) -> None:
            found.extend(rows.start + np.flatnonzero(self.applies(values))[:1])

        block.visit(note)
        first = block.grid.sample_group.number(block.count if kept is None else len(kept))[0].start
        with block.grid.world.agreed():
            if found:
                row = min(found) if kept is None else np.flatnonzero(kept)[min(found)]
                raise UserError(place(first + int(row), None), *self.message)


class Metric(Distance):
    """A distance that can be fitted. It makes an assigner and a centroid rule for each fit."""

    refusal: ClassVar[Refusal | None] = None

    @classmethod
    def fit_parameters(
        cls, block: Block, settings: ClusterSettings, value_range: ValueRange, length: int | None
    ) -> MetricParameters:
        """Return the parameters for these samples. `length` is that of given centroids. Collective."""
        origin = np.sort(typical_samples(block), axis=0)[TYPICAL_SAMPLES // 2]
        return MetricParameters(
            metric=settings.metric, length=block.length, channels=block.channels, origin=origin
        )

    def assigner(self, centroid_rule: CentroidRule | None = None) -> Assigner:
        """Return a new assigner. Given the fit's centroid rule, it may share work with that."""
        return Assigner(self)

    @abstractmethod
    def centroid_rule(self, k: int, value_range: ValueRange) -> CentroidRule:
        """Return a new centroid rule for one fit. Collective."""

    def given_centroids(self, centroids: Array) -> Array:
        """Return the user's starting centroids as a fit needs them, or refuse them alike on every rank."""
        return centroids

    def typical_curves(self, centroids: Array, labels: Array, value_range: ValueRange) -> Array | None:
        """Return the centroids on their members' timing, or None if they always have it. Collective."""
        return None
