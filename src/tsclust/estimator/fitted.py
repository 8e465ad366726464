"""The state of a fitted estimator, and its use on new samples."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.estimator.parameters import section_from
from tsclust.estimator.ranks import ranks_of
from tsclust.estimator.samples import ArraySamples, samples_of
from tsclust.io.input.naming import as_ids
from tsclust.io.output.result import Fit
from tsclust.parallel.exact import exact_sum
from tsclust.pipeline.matching import check_matched
from tsclust.pipeline.predict import Predictor
from tsclust.pipeline.preparing import attributes_of
from tsclust.pipeline.runnable import started_grid
from tsclust.settings import Settings


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit with this rank's labels. `names` are their samples' ids, or their positions among all samples.

    `index` holds the caller's own labels of the samples, if they had any. A report draws `samples`, which are
    the caller's memory and are not pickled. A result that was loaded from the file `origin` has its report
    among the `small_parts`, which are not pickled either.
    Of the estimator's `parameters` that the methods take, only the threads and the device count.
    """

    fit: Fit
    settings: Settings
    names: Array | range
    index: Any = None
    columns_by_sample: Mapping[str, Array] = field(default_factory=dict)  # further columns of `labels.csv`
    samples: ArraySamples | None = None
    origin: Path | None = None
    small_parts: bytes = b""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"samples": None, "small_parts": b""}

    def shown_ids(self) -> Array:
        """Return the caller's labels of the samples.

        Mere row numbers, and a file's ids, are given as text.
        """
        if self._has_labels:
            return np.asarray(self.index)
        return np.strings.decode(self.ids(), errors="replace")

    @property
    def _has_labels(self) -> bool:
        is_range = type(self.index).__name__ == "RangeIndex"
        return self.index is not None and not (is_range and self.index.start == 0 and self.index.step == 1)

    def ids(self) -> Array:
        """Return the ids as a file stores them."""
        if self._has_labels:
            labels = np.asarray(self.index)
            if getattr(self.index, "nlevels", 1) > 1:
                labels = np.array([" / ".join(map(str, parts)) for parts in labels], str)
            return as_ids(labels.astype(str) if labels.dtype.kind in "Mm" else labels, "The index")
        if isinstance(self.names, range):
            return np.arange(self.names.start, self.names.stop).astype(f"S{len(str(self.names.stop))}")
        return self.names

    def of(self, k: int) -> "Fitted":
        """Return the state for one k of the sweep. Only the k that won has labels."""
        if k == len(self.fit.clustering.counts):
            return self
        cluster = self.settings.cluster.model_copy(update={"k": k})
        settings = self.settings.model_copy(update={"cluster": cluster})
        clustering, description = self.fit.of(k)
        description = replace(description, config="", fingerprint="")  # Those were the whole sweep's.
        return Fitted(fit=Fit(clustering, description), settings=settings, names=range(0))

    def shaped(self, centroids: Array) -> Array:
        """Give (k, width) centroids a channel axis if the samples had one."""
        if not self.fit.description.attributes.has_channel_axis:
            return centroids.reshape(len(centroids), -1)
        return centroids.reshape(len(centroids), -1, self.fit.clustering.model.parameters.channels)

    def inertia(self, given: Any, weights: Any, parameters: Mapping[str, Any], comm: Any) -> float:
        """Return the inertia of all ranks' samples. Collective."""
        with ranks_of(comm) as world:
            with world.agreed(), self.predictor(given, parameters, weights) as predictor:
                costs = predictor.weighted_costs()
            return exact_sum(costs, world)

    @contextmanager
    def predictor(
        self, given: Any, parameters: Mapping[str, Any], weights: Any = None
    ) -> Iterator[Predictor]:
        """Yield the pipeline of a prediction for some samples, on this rank alone."""
        description = self.fit.description
        with ranks_of(None) as alone:
            samples = samples_of(
                given,
                weights=weights,
                like=description.attributes,
                any_length=description.preprocessing.takes_any_length,
            )
            if not len(samples.values):
                fitted = self.fit.clustering.model.parameters
                samples = replace(samples, values=np.empty((0, fitted.length, fitted.channels)))
            check_matched(
                self.fit, samples.length, samples.channels, attributes_of(samples).spacing, samples.where
            )
            settings = self.settings.model_copy(update={"parallel": section_from("parallel", parameters)})
            with started_grid(settings, alone) as grid:
                yield Predictor(self.fit, samples, grid)
