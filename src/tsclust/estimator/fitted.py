"""What a fit leaves, and its use on new samples."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.prediction import labels_of, predict, preprocessed
from tsclust.errors import UserError, listing
from tsclust.estimator.parameters import Choices, parallel_of
from tsclust.estimator.ranks import grid_of, ranks_of
from tsclust.estimator.samples import Samples, samples_of
from tsclust.io.input.naming import names_tell_time
from tsclust.io.input.selection import Names
from tsclust.io.output.result import Fit
from tsclust.parallel.block import Block
from tsclust.parallel.exact import exact_sum
from tsclust.preprocess import with_dropped
from tsclust.preprocess.validation import Place, check_each_weight


@dataclass(frozen=True, eq=False)
class Fitted:
    """The fit's clustering has this rank's rows. `names` are their ids, or their positions among all.

    Of the `parameters` that the methods take, only those count that say how to run: the model is fixed.
    """

    fit: Fit
    chosen: Choices
    names: Array | range

    def ids(self) -> Array:
        """As a file stores them."""
        if isinstance(self.names, range):
            return np.arange(self.names.start, self.names.stop).astype(f"S{len(str(self.names.stop))}")
        return self.names

    def of(self, k: int) -> "Fitted":
        """With another k of the sweep, and so without rows."""
        if k == len(self.fit.clustering.counts):
            return self
        cluster = self.chosen.cluster.model_copy(update={"k": k})
        return Fitted(self.fit.of(k), self.chosen._replace(cluster=cluster), range(0))

    def shaped(self, centroids: Array) -> Array:
        """With a channel axis if the samples had one."""
        parameters, attributes = self.fit.clustering.model.parameters, self.fit.description.attributes
        return centroids.reshape(
            (-1, parameters.length, parameters.channels)[: 2 + attributes.has_channel_axis]
        )

    def labels(self, given: Any, parameters: Mapping[str, Any]) -> Array:
        model = self.fit.clustering.model
        with self._block_of(given, None, parameters) as (block, place):
            return labels_of(model, self.fit.description.preprocessing, block, place)

    def distances(self, given: Any, parameters: Mapping[str, Any]) -> Array:
        model = self.fit.clustering.model
        with self._block_of(given, None, parameters) as (block, place):
            block, kept, _ = preprocessed(block, self.fit.description.preprocessing, place)
            return with_dropped(model.metric_on(block).matrix(model.targets, slice(None)), kept, np.nan)

    def inertia(self, given: Any, weights: Any, parameters: Mapping[str, Any], comm: Any) -> float:
        """Collective."""
        with ranks_of(comm) as world:
            with world.agreed(), self._block_of(given, weights, parameters) as (block, place):
                found = predict(self.fit.clustering.model, self.fit.description.preprocessing, block, place)
            return exact_sum(found.costs, world)

    @contextmanager
    def _block_of(
        self, given: Any, weights: Any, parameters: Mapping[str, Any]
    ) -> Iterator[tuple[Block, Place]]:
        """The samples as this rank's alone, and their places."""
        with ranks_of(None) as alone, grid_of(alone, parallel_of(parameters)) as grid:
            samples = self._checked(samples_of(self._fitted_columns(given), weights=weights))
            if samples.weights is not None:
                check_each_weight(samples.weights, range(len(samples.weights)), samples.place)
            yield samples.block(grid), samples.place

    def _fitted_columns(self, given: Any) -> Any:
        """A frame's, by name. Another period, or a series of free length, is taken step by step."""
        attributes, own = self.fit.description.attributes, list(getattr(given, "columns", ()))
        if not attributes.names or own == attributes.names or not all(isinstance(name, str) for name in own):
            return given
        is_period = attributes.is_time_axis and names_tell_time(own)
        if not own or (is_period and self.fit.description.preprocessing.takes_any_length):
            return given
        names = Names(own, len(own), "X", "column")
        if not (missing := [name for name in attributes.names if names.find(name) is None]):
            return given[[own[names.position(name, "X")] for name in attributes.names]]
        if not is_period:
            raise UserError(f"X lacks columns that were fitted: {listing(missing)}. Add them.")
        return given

    def _checked(self, samples: Samples) -> Samples:
        parameters = self.fit.clustering.model.parameters
        if not len(samples.values):
            return replace(samples, values=np.empty((0, parameters.length, parameters.channels)))
        if samples.channels != parameters.channels:
            raise UserError(
                f"X has shape {samples.values.shape}, but the clusters were fitted on {parameters.channels:,} "
                "channel(s). Give it as (samples, time, channels)."
            )
        if samples.length != parameters.length and not self.fit.description.preprocessing.takes_any_length:
            raise UserError(
                f"X has {samples.length} features, but KMeans is expecting {parameters.length} features as "
                "input. Give the attributes or time steps that were fitted."
            )
        return samples
