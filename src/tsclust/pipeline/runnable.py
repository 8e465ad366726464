"""Says whether a job can run, from its settings, its ranks and the shape of its samples."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from tsclust.clustering.constrained import size_limits
from tsclust.clustering.embedded_limits import check_embedded_job, check_feature_shape
from tsclust.errors import ForFiles, ForPython, Key, Remedy, UserError, listing
from tsclust.metrics import check_device
from tsclust.metrics.registry import metric_names, traits_of
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.pipeline.categories import check_categories
from tsclust.pipeline.periods import check_enough_series, without_masked_points
from tsclust.pipeline.samples import Samples
from tsclust.settings import ClusterSettings, Settings, amount_of

_NO_SPLIT = Remedy({"parallel.attribute_split": 1})


def check_runnable(settings: Settings, ranks: int, samples: Samples | None = None) -> None:
    """Raise the `UserError` that would stop this job, as far as that is known without the samples' values.

    It needs no MPI, GPU or file. Without `samples`, it checks the settings against one another.
    """
    _check_metric(settings.cluster)
    _check_parallel(settings, ranks)
    check_embedded_job(settings)
    if samples is not None:
        check_enough_series(settings, samples)
        check_categories(settings, samples)
        _check_shape(settings, samples)
        check_time_axis(settings.cluster, settings.preprocess.length or samples.length, samples.channels)


@contextmanager
def started_grid(settings: Settings, world: Group) -> Iterator[Grid]:
    """Check the settings, arrange the ranks as they ask, and open each rank's device. Collective.

    The grid's threads end with the body.
    """
    check_runnable(settings, world.size)
    parallel = settings.parallel
    grid = Grid(world, parallel.attribute_split, parallel.threads, parallel.device, parallel.teams)
    check_device(grid)
    with closing(grid.pool):
        yield grid


def check_time_axis(cluster: ClusterSettings, length: int, channels: int) -> None:
    """Refuse series that leave a shifting metric nothing to shift, because time is on the channel axis."""
    traits = traits_of(cluster.metric)
    if traits.embedding:
        check_feature_shape(length, channels)
        return
    if not traits.compares_series or channels <= length:
        return
    has_no_band = cluster.window == ClusterSettings.model_fields["window"].default and not amount_of(
        cluster.window, length
    )
    if length > 1 and not has_no_band:
        return
    steps = "1 time step" if length == 1 else f"{length} time steps"
    otherwise = {"cluster.metric": "euclidean"} if length == 1 else {"cluster.window": 1}
    raise UserError(
        f"The samples have {steps} of {channels:,} channels, which leaves {cluster.metric} no time to "
        "shift. ",
        "If the axes are (sample, channel, time), ",
        ForFiles("say so: for an array, set ", Remedy({"input.axes": ["sample", "channel", "time"]})),
        ForPython("pass X.transpose(0, 2, 1)"),
        ". If they are right, set ",
        Remedy(otherwise),
        ".",
    )


def _check_metric(cluster: ClusterSettings) -> None:
    traits = traits_of(cluster.metric)
    if cluster.centroid not in (*traits.centroid_rules, "medoid"):
        raise UserError(
            Key("cluster.centroid"),
            f": {cluster.metric} has no plain {cluster.centroid}. Set ",
            Remedy({"cluster.centroid": "auto"}),
            ".",
        )
    if not cluster.is_seeded and (traits.voters or len(cluster.ks) > 1):
        raise UserError(
            Key("cluster.init"),
            ": given centroids cannot start ",
            "the voters of a consensus" if traits.voters else "a sweep over several numbers of clusters",
            ". Set ",
            Remedy({"cluster.init": "k-means++"}),
            ".",
        )


def _check_parallel(settings: Settings, ranks: int) -> None:
    metric, device = settings.cluster.metric, settings.parallel.device
    if device not in traits_of(metric).devices:
        able = listing(name for name in metric_names() if device in traits_of(name).devices)
        raise UserError(
            Key("cluster.metric"),
            f": {metric} does not run on a GPU; {able} do. Set ",
            Remedy({"parallel.device": "cpu"}),
            ".",
        )
    split = settings.parallel.attribute_split
    if split == 1:
        return
    if not traits_of(metric).splits_attributes:
        problem = f" cannot be used with {metric}, which needs each sample whole on one rank"
    elif device == "gpu":
        problem = " cannot be used on a GPU, which takes whole samples"
    elif ranks % split:
        problem = f" is {split}, which does not divide the rank count, {ranks}"
    else:
        return
    raise UserError(Key("parallel.attribute_split"), problem, ". Set ", _NO_SPLIT, ".")


def _check_shape(settings: Settings, samples: Samples) -> None:
    split = settings.parallel.attribute_split
    if split > (length := min(samples.length, settings.preprocess.length or samples.length)):
        attributes = "1 attribute" if length == 1 else f"{length} attributes"
        raise UserError(
            Key("parallel.attribute_split"),
            f" is {split}, but a sample has only {attributes}. Set ",
            _NO_SPLIT,
            ".",
        )
    # Where samples may be dropped, the search checks the size limits once it knows how many are left.
    if settings.preprocess.missing != "drop" and without_masked_points(settings, samples).max_missing is None:
        for k in settings.cluster.ks:
            size_limits(settings.cluster, k, samples.sample_count)
