"""The scikit-learn estimator."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin

from tsclust.estimator.fitting import fit_samples
from tsclust.estimator.parameters import DEFAULT


class KMeans(ClusterMixin, BaseEstimator):
    """k-means under Euclidean, DTW, MSM or shape distance, or their consensus."""

    def __init__(
        self,
        n_clusters: int | Iterable[int] = 8,
        *,
        metric: str = DEFAULT.metric,
        window: int | str = DEFAULT.window,
        centroid: str = DEFAULT.centroid,
        msm_cost: float = DEFAULT.msm_cost,
        init: Any = DEFAULT.init,
        n_init: int | str = DEFAULT.n_init,
        random_state: Any = DEFAULT.random_state,
        max_iter: int = DEFAULT.max_iter,
        stop_reassigned: int | str = DEFAULT.stop_reassigned,
        tolerance: float = DEFAULT.tolerance,
        prune: bool = DEFAULT.prune,
        missing: str = DEFAULT.missing,
        length: int | None = DEFAULT.length,
        transformation: str = DEFAULT.transformation,
        scale: str | None = DEFAULT.scale,
        attribute_weights: Mapping[int | str, float] | None = DEFAULT.attribute_weights,
        threads: int | str = DEFAULT.threads,
    ) -> None:
        self.__dict__.update((name, value) for name, value in locals().items() if name != "self")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, comm: Any = None) -> Self:
        """Cluster the samples. With an MPI communicator, every rank calls it with its own rows."""
        self._fit, self._chosen = fit_samples(self.__dict__, X, sample_weight, comm)
        clustering, geometry = self._fit.clustering, self._fit.clustering.model.geometry
        shape = (-1, geometry.length, geometry.channels)[
            : 2 + self._fit.description.attributes.has_channel_axis
        ]
        self.labels_, self.cluster_centers_ = clustering.labels, clustering.model.centroids.reshape(shape)
        self.inertia_, self.n_iter_ = clustering.inertia, clustering.iterations
        return self
