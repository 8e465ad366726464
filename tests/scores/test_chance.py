import numpy as np
import pytest
from scipy import stats

from tsclust import KMeans
from tsclust.scores.chance import chance_levels
from tsclust.scores.reference import ByAttributes, ByComponents, OneMode, Reference
from tsclust.scores.relational import relational_labels
from tsclust.scores.scoring import distance_scores

from jobs import block_of, metric_of, random_walks


def shows_groups(samples, **parameters):
    model = KMeans(range(1, 6), stability=0, n_init=3, **parameters).fit(samples)
    return model.n_clusters_ > 1


@pytest.mark.parametrize("name", ["uniform", "norm", "expon", "lognorm"])
def test_a_marginal_with_one_mode_keeps_its_shape(name):
    distribution = stats.lognorm(0.7) if name == "lognorm" else getattr(stats, name)()
    shares = (np.arange(400) + 0.5) / 400
    values = distribution.ppf(shares)[:, None]
    drawn = OneMode(values).at(stats.norm.ppf(shares)[:, None])
    assert np.corrcoef(drawn[:, 0], values[:, 0])[0, 1] > 0.998


def test_two_modes_become_one():
    random = np.random.default_rng(0)
    values = random.normal(size=(400, 1)) + np.repeat([[0], [12]], 200, axis=0)
    drawn = OneMode(values).at(random.normal(size=(20_000, 1)))
    counts = np.histogram(drawn, 5)[0]
    assert counts[2] > 0.9 * counts.max()


@pytest.mark.parametrize("shape", [(200, 5), (20, 50)])
def test_a_reference_keeps_the_covariance_or_the_attributes_variances(shape):
    random = np.random.default_rng(0)
    values = random.exponential(size=shape).cumsum(axis=1)
    np.testing.assert_allclose(np.cov(ByComponents(values).draw(random).T), np.cov(values.T), atol=1e-8)
    drawn = ByAttributes(values).draw(random)
    np.testing.assert_allclose(drawn.std(axis=0), values.std(axis=0))
    assert np.abs(np.corrcoef(drawn.T) - np.corrcoef(values.T)).mean() < 0.1


@pytest.mark.parametrize("kind", [ByAttributes, ByComponents])
def test_a_reference_keeps_the_lengths_and_a_common_norm(kind):
    random = np.random.default_rng(0)
    ragged = random_walks(30, 12, channels=2, shortest=3, dtype=np.float64).reshape(30, -1)
    assert np.array_equal(np.isnan(Reference(ragged, 2, kind).draw(random)), np.isnan(ragged))
    zscores = stats.zscore(random.normal(size=(30, 12)).cumsum(axis=1), axis=1)
    np.testing.assert_allclose((Reference(zscores, 1, kind).draw(random) ** 2).mean(axis=1), 1)


def test_no_single_move_improves_a_relational_fit():
    random = np.random.default_rng(0)
    points = random.normal(size=(40, 3))
    labels = relational_labels(((points[:, None] - points) ** 2).sum(axis=2), 4, 2, random)

    def inertia(labels):
        return sum(points[labels == each].var(axis=0).sum() * np.sum(labels == each) for each in set(labels))

    moved = [np.where(np.arange(40) == row, cluster, labels) for row in range(40) for cluster in range(4)]
    assert min(map(inertia, moved)) >= inertia(labels) - 1e-9


@pytest.mark.parametrize("width", [1, 4, 40])
def test_skewed_data_has_no_groups(width):
    assert not shows_groups(np.random.default_rng(width).lognormal(size=(600, width)))


@pytest.mark.parametrize(
    "parameters", [{}, {"scale": "zscore"}, {"metric": "shape"}, {"metric": "msm"}, {"metric": "dtw"}]
)
def test_random_walks_have_no_groups(parameters):
    shortest = 18 if parameters.get("metric") == "dtw" else None
    assert not shows_groups(random_walks(120, 24, shortest=shortest), **parameters)


@pytest.mark.parametrize("seed", range(3))
def test_three_noisy_kinds_of_patient_are_groups(seed):
    random = np.random.default_rng(seed)
    days = np.arange(1, 31)
    dips = np.exp(-(((days - random.integers(9, 14, (45, 1))) / 3) ** 2))
    counts = np.choose(np.arange(45)[:, None] % 3, [7 - 5 * dips, 7 + 5 * dips, 7 - days / 6])
    counts += random.normal(0, 1.4, counts.shape)
    counts[days > random.integers(24, 31, (45, 1))] = np.nan
    assert KMeans(range(1, 6), metric="dtw").fit(counts).n_clusters_ == 3


def test_samples_without_weight_change_no_level_and_nor_do_other_k():
    samples = np.random.default_rng(0).normal(size=(60, 3))
    wild = np.vstack([samples, [[1e9, 0, 0]]])
    metric = metric_of(samples)
    assert chance_levels(metric.on(block_of(wild, [1] * 60 + [0])), [2, 5])[1:] == chance_levels(metric, [5])


@pytest.mark.parametrize("samples", [[[0], [0], [1]], [[0, 5], [1, 5], [1e-30, 5], [1, 5]], np.eye(4) * 1e60])
def test_degenerate_samples_have_a_finite_level(samples):
    assert np.isfinite(chance_levels(metric_of(np.array(samples, float)), [2])).all()


def test_strays_beside_one_cloud_are_no_groups():
    samples = np.random.default_rng(0).normal(size=(1500, 4))
    samples[:2] += 300 * np.eye(2, 4)
    assert not shows_groups(samples, outliers="none")


def test_a_reference_keeps_a_scale_that_all_attributes_share():
    random = np.random.default_rng(0)
    values = random.normal(size=(400, 30)) * random.lognormal(0, 0.4, (400, 1))
    radii = np.linalg.norm([values, ByComponents(values).draw(random)], axis=2)
    assert radii[1].std() == pytest.approx(radii[0].std(), rel=0.2)


def test_a_tail_has_a_higher_level_than_a_group_of_its_size():
    samples = np.sort(np.random.default_rng(0).lognormal(0, 0.6, (300, 1)), axis=0)
    labels = {2: (np.arange(300) >= 270).astype(np.int32)}
    for is_tail in True, False:
        metric = metric_of(samples if is_tail else samples + 100 * labels[2][:, None])
        level = distance_scores(metric, labels, is_whole=True)[2].silhouette_by_chance
        assert (level > chance_levels(metric, [2])[0].silhouette) == is_tail


def test_in_a_reference_small_customers_still_lie_closer_together():
    random = np.random.default_rng(0)
    values = random.lognormal(0, 0.6, (400, 1)) * random.chisquare(4, (400, 40))
    drawn = ByComponents(values).draw(random)
    assert stats.spearmanr(drawn.mean(axis=1), drawn.std(axis=1)).statistic > 0.7
