"""Says which jobs can be fitted in an embedding, and what memory that takes. It needs no values."""

from tsclust.errors import ForFiles, ForPython, Key, Remedy, UserError
from tsclust.metrics.registry import is_embedded, is_spectral, traits_of
from tsclust.settings import ClusterSettings, Settings

FEWEST_LANDMARKS, MOST_LANDMARKS = 256, 2048
LANDMARK_VALUES = 2**24  # Wide samples get fewer landmarks, since every rank holds them.
MOST_SPECTRAL_CLUSTERS = 200  # That leaves about ten landmarks a cluster.
MOST_CHANNELS, MOST_STEPS = 2048, 1_000_000  # of a series whose features are taken
CHANNEL_BYTES = 200_000  # of the landmarks' features, beyond the channels that the buffers have room for
BUFFERED_CHANNELS = 512


def landmark_count(width: int) -> int:
    """Return the most landmarks that samples of so many values get."""
    return min(max(FEWEST_LANDMARKS, LANDMARK_VALUES // width), MOST_LANDMARKS)


def check_embedded_job(settings: Settings) -> None:
    """Refuse settings that do not go with an embedding."""
    cluster = settings.cluster
    kmeans = Remedy({"cluster.method": "kmeans"})
    if is_spectral(cluster) and not traits_of(cluster.metric).is_pairwise:
        problem = f": spectral needs a distance between two samples, which {cluster.metric} is not. Set "
        raise UserError(Key("cluster.method"), problem, kmeans, ".")
    if is_spectral(cluster) and cluster.ks[-1] > MOST_SPECTRAL_CLUSTERS:
        problem = f": spectral clustering finds at most {MOST_SPECTRAL_CLUSTERS} clusters. For more, set "
        raise UserError(Key("cluster.k"), problem, kmeans, ".")
    if is_spectral(cluster) and settings.parallel.attribute_split > 1:
        problem = " cannot be used with spectral clustering, which needs each sample whole on one rank. Set "
        raise UserError(
            Key("parallel.attribute_split"), problem, Remedy({"parallel.attribute_split": 1}), "."
        )
    if is_embedded(cluster) and not cluster.is_seeded:
        space = "eigenvectors" if is_spectral(cluster) else cluster.metric
        problem = f": given centroids cannot start a fit on {space}, which are made during the fit. Set "
        raise UserError(Key("cluster.init"), problem, Remedy({"cluster.init": "k-means++"}), ".")


def check_feature_shape(length: int, channels: int) -> None:
    """Refuse series that are too short, too long or of too many channels for convolution features."""
    if length > MOST_STEPS:
        problem = f"The series have {length:,} steps, and features take up to {MOST_STEPS:,}. Set "
        raise UserError(problem, Remedy({"preprocess.length": 10_000}), ".")
    if length > 1 and channels <= MOST_CHANNELS:
        return
    problem = "The samples have 1 time step, and features need at least 2. "
    if length > 1:
        problem = f"The samples have {channels:,} channels, and features take up to {MOST_CHANNELS:,}. "
    axes = (
        "If the axes are (sample, channel, time), ",
        ForFiles("set ", Remedy({"input.axes": ["sample", "channel", "time"]})),
        ForPython("pass X.transpose(0, 2, 1)"),
        ". If they are right, set ",
    )
    raise UserError(
        problem, *(axes if channels > 1 else ["Set "]), Remedy({"cluster.metric": "euclidean"}), "."
    )


def embedding_bytes(cluster: ClusterSettings, sample_count: int, width: int, channels: int) -> int:
    """Estimate the memory of the landmarks, which cannot be streamed."""
    if traits_of(cluster.metric).embedding:
        return CHANNEL_BYTES * max(0, channels - BUFFERED_CHANNELS)
    return 16 * width * min(sample_count, landmark_count(width)) if is_spectral(cluster) else 0


def point_bytes(cluster: ClusterSettings) -> int:
    """Estimate the size of a sample's points and links, which are streamed if memory is short."""
    features = 128 if traits_of(cluster.metric).embedding else 0
    return features + (100 + 4 * cluster.ks[-1] if is_spectral(cluster) else 0)
