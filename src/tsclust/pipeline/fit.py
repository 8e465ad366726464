"""The pipeline of a fit: preprocess the samples, search for clusterings, then score and choose among them."""

import hashlib
import json
from collections.abc import Callable

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_radii
from tsclust.clustering.model import Clustering
from tsclust.clustering.search import Search
from tsclust.io.output.result import Description, Fit
from tsclust.metrics import check_samples
from tsclust.metrics.registry import traits_of
from tsclust.parallel.block import Block
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.pipeline.outliers import Flagging, outlier_finder, with_outliers_aside
from tsclust.pipeline.periods import without_masked_points
from tsclust.pipeline.preparing import attributes_of, prepare_samples, starting_centroids
from tsclust.pipeline.samples import Samples
from tsclust.scores.choosing_k import choose
from tsclust.scores.scoring import Scores
from tsclust.settings import Settings


class Fitting:
    """One fit of a block, for the command and the estimator alike. Every method is collective.

    Constructing it preprocesses the block, and uses up one that owns its values. The caller then iterates
    over `search.steps()`, which lets it show, save or stop the search, and calls `finish`.
    `start` holds the centroids, or the earlier result, that `cluster.init` names.
    """

    def __init__(
        self,
        block: Block,
        samples: Samples,
        settings: Settings,
        start: Array | Fit | None,
        stopwatch: Stopwatch,
    ) -> None:
        self._samples = samples
        self._settings = settings
        self._stopwatch = stopwatch
        stopwatch.start("preprocess")
        traits = traits_of(settings.cluster.metric)
        prepared = prepare_samples(
            block,
            samples,
            without_masked_points(settings, samples),
            traits.takes_unequal_lengths,
            ignores_scale=traits.centroid_units == "z-scores",
            reading=settings.input,
            find_outliers=outlier_finder(settings.cluster),
        )
        check_samples(settings.cluster.metric, prepared.block, samples.place, prepared.kept)
        self._given = None if start is None else starting_centroids(start, samples, prepared)
        self.prepared = prepared = with_outliers_aside(prepared, settings.cluster, self._given)
        self.search = Search(prepared.block, prepared.validation, settings.cluster, self._given, stopwatch)

    def fingerprint(self, has_refine: bool = True) -> str:
        """Return a hash of the data and of the settings that shape the result, or of all but `refine`."""
        settings = self._settings
        if not has_refine:
            cluster = settings.cluster.model_copy(update={"refine": "auto"})
            settings = settings.model_copy(update={"cluster": cluster})
        start = None if self._given is None else self._given.tobytes()
        return fingerprint_of(settings, self.prepared.digest(), start)

    def finish(self, is_scored: bool, visit: Callable[[Clustering], object] = lambda _: None) -> Fit:
        """Return the best clustering, with a label for each of this rank's input rows.

        A sweep is scored even if `is_scored` is false. `visit` sees each clustering that is scored.
        """
        self._stopwatch.start("score")
        search, kept = self.search, self.prepared.kept
        flagging = Flagging(self.prepared, self._samples.is_time_axis)

        def learn_and_visit(clustering: Clustering) -> None:
            flagging.learn(clustering)
            visit(clustering.with_dropped(kept))

        if is_scored or len(search.ks) > 1:
            clustering, sweep = choose(search, learn_and_visit)
            chosen = sweep[len(clustering.counts)]
            scores, radii = chosen.scores, chosen.radii
        else:
            clustering, sweep, scores = search.result(), {}, Scores()
            group = self.prepared.block.grid.sample_group
            radii = cluster_radii(clustering.labels, clustering.distances, clustering.counts, group)
        description = Description(
            sample_count=self._samples.sample_count,
            attributes=attributes_of(self._samples),
            preprocessing=self.prepared.preprocessing,
            radii=radii,
            scores=scores,
            sweep=sweep if len(sweep) > 1 else {},
        )
        return flagging.finish(Fit(clustering, description))


def fingerprint_of(settings: Settings, digest: str, start: bytes | None) -> str:
    """Hash all that shapes a result. Data and starting centroids count by content, not by path.

    Keys at their defaults are left out, so that a release that adds a key keeps the fingerprints. The
    outliers count by the rows that were set aside, which are part of the `digest`.
    """
    ignored = {"input": {"path"}, "cluster": {"prune", "outliers"}}
    if settings.input.query is None:  # Its serialiser would keep it in, although that is its default.
        ignored["input"].add("query")
    if start is not None:
        ignored["cluster"].add("init")
    shaping = settings.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
    sections = {name: shaping[name] for name in ("input", "preprocess", "cluster") if shaping.get(name)}
    content = json.dumps([sections, digest], sort_keys=True).encode() + (start or b"")
    return hashlib.sha256(content).hexdigest()[:32]
