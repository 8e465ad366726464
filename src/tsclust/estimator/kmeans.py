"""The scikit-learn estimator."""

import copy
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from tsclust.arrays import Array
from tsclust.errors import UserError, listing
from tsclust.estimator import showing
from tsclust.estimator.fitted import Fitted
from tsclust.estimator.fitting import fit_samples
from tsclust.estimator.parameters import DEFAULT, documented, parameters_of
from tsclust.estimator.saving import read_fitted, write_fitted
from tsclust.io.output.result import Fit


@documented
class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means under any of tsclust's metrics, with the results of `tsclust run`.

    X is (samples, time) or (samples, time, channels): an array, a data frame, an h5py dataset, or a list
    of series. It may also be what `tsclust.read` returns, a frame indexed by (series, time), or a DataArray
    with a dimension of time. `init` also takes an array of centroids, and `random_state` None or a generator.
    `verbose` prints the progress of a fit.
    """

    def __init__(  # noqa: PLR0913 (scikit-learn wants a parameter for each setting)
        self,
        n_clusters: int | Iterable[int] = 3,
        *,
        metric: str = DEFAULT.metric,
        method: str = DEFAULT.method,
        window: int | str = DEFAULT.window,
        centroid: str = DEFAULT.centroid,
        msm_cost: float = DEFAULT.msm_cost,
        init: Any = DEFAULT.init,
        n_init: int | str = DEFAULT.n_init,
        refine: bool | str = DEFAULT.refine,
        random_state: Any = DEFAULT.random_state,
        max_iter: int = DEFAULT.max_iter,
        stop_reassigned: int | str = DEFAULT.stop_reassigned,
        tolerance: float = DEFAULT.tolerance,
        outliers: str | float = DEFAULT.outliers,
        min_size: int | str | None = DEFAULT.min_size,
        max_size: int | str | None = DEFAULT.max_size,
        shares: str | Iterable[float] | None = DEFAULT.shares,
        stability: int | str = DEFAULT.stability,
        prune: bool = DEFAULT.prune,
        missing: str = DEFAULT.missing,
        edges: str = DEFAULT.edges,
        max_missing: str | float | None = DEFAULT.max_missing,
        length: int | None = DEFAULT.length,
        clip: str | float | None = DEFAULT.clip,
        transformation: str | Mapping[int | str, str] = DEFAULT.transformation,
        scale: str | None = DEFAULT.scale,
        attribute_weights: Mapping[int | str, float] | None = DEFAULT.attribute_weights,
        threads: int | str = DEFAULT.threads,
        device: str = DEFAULT.device,
        verbose: bool = False,
    ) -> None:
        self.__dict__.update((name, value) for name, value in locals().items() if name != "self")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, comm: Any = None) -> Self:
        """Cluster the samples. With an MPI communicator, every rank calls it with its own rows."""
        self._state = fit_samples(self.__dict__, X, sample_weight, comm)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None, *, comm: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, y, sample_weight, comm=comm).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, *, comm: Any = None) -> Array:
        """Fit, and return the samples' distances to every centroid."""
        return self.fit(X, y, sample_weight, comm=comm).transform(X)

    def predict(self, X: Any) -> Array:
        """Return each sample's nearest cluster, or -1 if it is dropped."""
        with self._fitted.predictor(X, self.__dict__) as predictor:
            return predictor.labels()

    def predict_outliers(self, X: Any) -> Array:
        """Return whether each sample fits no cluster: it is too far from the nearest, or is flat."""
        with self._fitted.predictor(X, self.__dict__) as predictor:
            return predictor.outliers()

    def transform(self, X: Any) -> Array:
        """Return the (samples, k) distances to every centroid, with NaN for a sample that is dropped."""
        with self._fitted.predictor(X, self.__dict__) as predictor:
            return predictor.distances()

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, *, comm: Any = None) -> float:
        """Return minus the inertia of all these samples, outliers too; with a communicator, of every rank's.

        A model thus gains nothing in a grid search by setting samples aside, though `inertia_` omits those.
        """
        return -self._fitted.inertia(X, sample_weight, self.__dict__, comm)

    def with_k(self, k: int) -> Self:
        """Return the model of another k of the sweep. It holds no samples: `predict` gives their labels."""
        if k not in (sweep := self._fit.description.sweep or [self.n_clusters_]):
            raise UserError(f"The fit has no k={k}, only {listing(sweep)}. Add it to n_clusters.")
        other = copy.copy(self).set_params(n_clusters=k)
        other._state = self._fitted.of(k)
        return other

    def to_frame(self) -> Any:
        """Return the columns of `labels.csv` as a pandas frame, indexed by id."""
        return showing.frame_of(self._fitted)

    def plot(self) -> Any:
        """Return a matplotlib figure of the clusters."""
        return showing.plot_of(self._fitted, self.__dict__)

    def report(self) -> showing.Report:
        """Return the report. A notebook shows it, and its `save(path)` writes it."""
        return showing.report_of(self._fitted, self.__dict__)

    def save(self, path: str | os.PathLike[str], *, comm: Any = None) -> None:
        """Write a result file, for `tsclust.load` and `tsclust predict`.

        A loaded result loses nothing, but the raw samples of its report go into no other file.
        After a fit across ranks, it has the samples' labels only if they all call this with `comm`.
        """
        write_fitted(path, self._fitted, comm)

    @property
    def labels_(self) -> Array:
        """The cluster of each of this rank's samples, or -1 if it was dropped."""
        return self._fit.clustering.labels

    @property
    def distances_(self) -> Array:
        """The distance from each of this rank's samples to its centroid."""
        return self._fit.clustering.distances

    @property
    def outliers_(self) -> Array:
        """Whether each of this rank's samples was set aside by the fit, or fits no cluster."""
        flags = self._fit.clustering.outliers
        return np.zeros(len(self.labels_), bool) if flags is None else flags.astype(bool, copy=False)

    @property
    def ids_(self) -> Array:
        """The names of this rank's samples: a frame's index, a file's ids, or else their positions."""
        return self._fitted.shown_ids()

    @property
    def cluster_centers_(self) -> Array:
        """The (k, time[, channels]) centroids, after preprocessing."""
        return self._fitted.shaped(self._fit.clustering.model.centroids)

    @property
    def restored_centers_(self) -> Array:
        """The centroids or their typical curves, in the input's units as far as those can be restored."""
        clustering, description = self._fit
        return self._fitted.shaped(clustering.model.restored(description.preprocessing))

    @property
    def counts_(self) -> Array:
        """Each cluster's number of samples, over all ranks."""
        return self._fit.clustering.counts

    @property
    def inertia_(self) -> float:
        """The weighted sum of squared distances. Cosine, MSM, shape and medoids sum the distances."""
        return self._fit.clustering.inertia

    @property
    def n_iter_(self) -> int:
        """The centroid updates in the run of Lloyd's algorithm that gave the result."""
        return self._fit.clustering.iterations

    @property
    def stop_reason_(self) -> str:
        """Why the fit ended: `stable`, `max_iter` or `cycle`."""
        return self._fit.clustering.stop_reason

    @property
    def n_clusters_(self) -> int:
        """The number of clusters; after a sweep, the k that won."""
        return len(self.counts_)

    _n_features_out = n_clusters_

    @property
    def scores_(self) -> dict[int, dict[str, Any]]:
        """The inertia and the scores of each k of a sweep. One k has them only if `stability` is a number."""
        clustering, description = self._fit
        fits = {k: (each.clustering, each.scores) for k, each in description.sweep.items()}
        if not fits and description.scores.stability is not None:
            fits[self.n_clusters_] = clustering, description.scores
        return {k: {"inertia": each.inertia, **asdict(scores)} for k, (each, scores) in fits.items()}

    @property
    def n_features_in_(self) -> int:
        """The attributes or time steps that were fitted; where lengths are free, the centroids'."""
        return (
            len(self._fit.description.attributes.names or ()) or self._fit.clustering.model.parameters.length
        )

    @property
    def feature_names_in_(self) -> Array:
        """The names of the fitted attributes. It is absent if they had none."""
        if not (names := self._fit.description.attributes.names):
            raise AttributeError("The fitted attributes had no names.")
        return np.array(names, object)

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This KMeans is not fitted yet. Call fit first, or use tsclust.load.")
        return self._state

    @property
    def _fit(self) -> Fit:
        return self._fitted.fit

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = (
            self.__dict__["missing"] != "error" or self.__dict__["max_missing"] is not None
        )
        return tags


def load(path: str | os.PathLike[str]) -> KMeans:
    """Return the fitted model in a `result.h5` or a `model.h5`, or in the folder that a run wrote."""
    fitted = read_fitted(path)
    model = KMeans(**parameters_of(fitted.settings))
    model._state = fitted
    return model
