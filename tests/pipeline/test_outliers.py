"""Outliers as a user of the estimator meets them."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import tsclust
from tsclust import KMeans

TRUTH = np.repeat(np.arange(3), 400)
IS_WILD = np.arange(1200) % 120 == 0


def groups(seed=0):
    return np.eye(3, 5)[TRUTH] * 10 + np.random.default_rng(seed).normal(size=(1200, 5))


def waves(count=300, seed=0):
    """Noisy sines of 1, 2 and 3 periods, in turn."""
    periods = 1 + np.arange(count)[:, None] % 3
    noise = np.random.default_rng(seed).normal(0, 0.3, (count, 32))
    return np.sin(periods * np.linspace(0, 2 * np.pi, 32)) + noise


def spoiled(fault, seed=0):
    samples, random = groups(seed), np.random.default_rng(seed)
    if fault == "multiplied":
        samples[IS_WILD] *= 300
    elif fault == "one attribute":
        samples[IS_WILD, 4] = random.uniform(100, 1000, IS_WILD.sum())
    elif fault == "shifted":
        samples[IS_WILD, 4] += 1000
    else:
        samples[IS_WILD, 4] = -9999
    return samples


@pytest.mark.parametrize("fault", ["multiplied", "one attribute", "shifted", "code"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_wild_samples_move_no_centroid(fault, dtype):
    samples = spoiled(fault).astype(dtype)
    model = KMeans(3, n_init=3).fit(samples)
    assert (model.outliers_ == IS_WILD).all()
    assert adjusted_rand_score(TRUTH[~IS_WILD], model.labels_[~IS_WILD]) == 1
    means = [samples[~IS_WILD & (model.labels_ == cluster)].mean(axis=0, dtype=float) for cluster in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-6)
    distances = np.linalg.norm(samples[:, None] - model.cluster_centers_, axis=2)
    assert (model.labels_ == distances.argmin(axis=1)).all()
    np.testing.assert_allclose(model.distances_, distances.min(axis=1), rtol=1e-5)
    assert model.inertia_ == pytest.approx(np.square(model.distances_[~IS_WILD]).sum())


def test_a_sweep_scores_the_ordinary_samples():
    samples = spoiled("multiplied")
    model, clean = (KMeans(range(2, 6), n_init=2).fit(each) for each in (samples, samples[~IS_WILD]))
    assert model.n_clusters_ == 3
    for name in ("silhouette", "davies_bouldin", "inertia"):
        assert model.scores_[3][name] == pytest.approx(clean.scores_[3][name], rel=1e-3)
    assert model.with_k(4).predict_outliers(samples)[IS_WILD].all()


@pytest.mark.parametrize("scale", ["standard", "minmax", "global", "none"])
def test_wild_samples_decide_no_scale_and_fill_no_gap(scale):
    samples = spoiled("one attribute")
    samples[IS_WILD, 4] *= 1e6
    samples[1::6, 4] = np.nan
    samples[2::50] = np.nan
    parameters = {"scale": scale, "missing": "mean", "max_missing": 0.5, "n_init": 3}
    model, clean = (KMeans(3, **parameters).fit(each) for each in (samples, samples[~IS_WILD]))
    assert (model.outliers_ == IS_WILD).all()
    np.testing.assert_allclose(*(np.sort(each.transform(samples[1:9])) for each in (model, clean)), rtol=1e-6)


def test_wild_samples_do_not_make_the_spreads_mixed():
    frame = pytest.importorskip("pandas").DataFrame(spoiled("code") * [1, 1, 1, 1, 3], columns=list("abcde"))
    assert (KMeans(3, n_init=1).fit(frame).outliers_ == IS_WILD).all()
    with pytest.raises(ValueError, match="differ in scale"):
        KMeans(3, outliers="none").fit(frame)


def test_an_attribute_of_weight_zero_makes_no_outlier():
    model = KMeans(3, scale="standard", attribute_weights={4: 0}, n_init=1).fit(spoiled("one attribute"))
    assert not model.outliers_.any()


@pytest.mark.parametrize("place", [[0, 0, 0, 0, 500], [80, -80, 80, 0, 0]])
@pytest.mark.parametrize("scale", [None, "standard"])
def test_a_tight_rare_group_stays_a_cluster(place, scale):
    rare = np.random.default_rng(1).normal(place, 1, (8, 5))
    model = KMeans(4, scale=scale).fit(np.vstack([spoiled("multiplied"), rare]))
    assert model.counts_[3] >= 8 and (model.labels_[1200:] == 3).all()
    assert not model.outliers_[1200:].any() and model.outliers_[:1200][IS_WILD].all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", ["normal", "exponential", "lognormal", "poisson"])
def test_clean_and_skewed_samples_are_left_alone(noise, seed):
    samples = getattr(np.random.default_rng(seed), noise)(size=(1500, 4 + 10 * seed))
    model, plain = (KMeans(3, n_init=1, outliers=way).fit(samples) for way in ("auto", "none"))
    assert model.cluster_centers_.tobytes() == plain.cluster_centers_.tobytes()
    assert model.outliers_.mean() < 0.005


def test_one_skewed_attribute_among_plain_ones_is_left_alone():
    random = np.random.default_rng(0)
    samples = np.column_stack([random.normal(size=(8000, 12)), random.lognormal(0, 1.5, 8000)])
    ways = ("auto", "none")
    model, plain = (
        KMeans(2, n_init=1, max_iter=2, scale="standard", outliers=way).fit(samples) for way in ways
    )
    assert model.inertia_ == plain.inertia_


def test_many_faults_in_one_skewed_attribute_are_evidence_together():
    samples = np.random.default_rng(0).lognormal(0, 0.6, (3000, 10))
    samples[::100, 2] *= 100
    model = KMeans(1, scale="standard").fit(samples)
    assert model.outliers_[::100].mean() >= 0.9
    assert model.restored_centers_[0, 2] == pytest.approx(np.exp(0.18), rel=0.05)


def test_auto_sets_aside_at_most_two_percent():
    samples = groups()
    samples[::40] *= 300
    assert KMeans(1).fit(samples).inertia_ > 1e6  # six wild samples remain
    assert KMeans(1, outliers="2.5%").fit(samples).inertia_ < 1e5


@pytest.mark.parametrize("share", ["5%", 0.05])
def test_a_share_is_that_many_of_the_farthest(share):
    samples = spoiled("multiplied")
    model = KMeans(3, outliers=share, n_init=2).fit(samples)
    assert set(np.flatnonzero(model.outliers_)) == set(np.argsort(model.distances_)[-60:])
    assert model.inertia_ == pytest.approx(np.square(model.distances_[~model.outliers_]).sum())


@pytest.mark.parametrize("outliers", ["auto", "4%"])
def test_no_sample_is_set_aside_that_a_cluster_needs(outliers):
    samples = groups()[:60]
    samples[0] *= 1000
    assert (KMeans(60, outliers=outliers, n_init=1).fit(samples).counts_ == 1).all()


def test_weights_and_size_limits_hold():
    samples, weights = spoiled("multiplied"), np.random.default_rng(0).uniform(0.5, 2, 1200)
    model = KMeans(3, shares="equal", n_init=2).fit(samples, sample_weight=weights)
    assert (model.counts_ == 400).all() and (model.outliers_ == IS_WILD).all()
    members = ~IS_WILD & (model.labels_ == 0)
    np.testing.assert_allclose(model.cluster_centers_[0], np.average(samples[members], 0, weights[members]))


@pytest.mark.parametrize("metric", ["euclidean", "dtw", "msm", "shape", "cosine", "consensus"])
@pytest.mark.parametrize("outliers", ["auto", "2%"])
def test_every_metric_finds_the_groups_and_the_misfits(metric, outliers):
    samples, is_wild = waves(150), np.arange(150) % 70 == 1
    samples[is_wild, [5, 15, 25]] = [1e3, -4e3, 2e4]
    model = KMeans(3, metric=metric, window=2, outliers=outliers, n_init=3, max_iter=8).fit(samples)
    assert adjusted_rand_score(np.arange(150)[~is_wild] % 3, model.labels_[~is_wild]) == 1
    assert (model.outliers_ == is_wild).all()


@pytest.mark.parametrize(
    "parameters", [{}, {"scale": "zscore"}, {"metric": "shape"}, {"metric": "dtw"}, {"method": "spectral"}]
)
def test_a_stored_model_flags_flat_and_foreign_series(parameters, tmp_path):
    KMeans(3, n_init=3, **parameters).fit(waves()).save(tmp_path / "result.h5")
    new = waves(seed=1)
    new[:10] = np.linspace(0, 5, 10)[:, None]
    new[10:20] = np.random.default_rng(2).normal(size=(10, 32))
    model = tsclust.load(tmp_path / "result.h5")
    flags = model.predict_outliers(new)
    assert flags[:20].all() and flags[20:].sum() <= 1
    assert model.outliers_.dtype == bool and model.outliers_.sum() <= 1


def test_flat_series_that_form_a_cluster_are_no_misfits():
    model = KMeans(4, scale="zscore").fit(np.vstack([waves(), np.ones((12, 32))]))
    assert model.counts_[3] == 12 and not model.outliers_[300:].any()
    assert not model.predict_outliers(np.full((1, 32), 7.0)).any()


def test_an_outlier_that_overflows_when_it_is_scaled_is_named_with_advice_that_works(command):
    samples = (groups() / 100).astype(np.float32)
    samples[5, 3] = np.finfo(np.float32).min  # as rasters mark a gap
    np.save("a.npy", samples)
    words = "input.path=a.npy", "cluster.k=3", "preprocess.scale=standard", "output.report=false"
    status, _, error = command(*words)
    assert status == 2 and "a.npy, row 5" in error and "input.dtype=float64" in error
    assert command(*words, "input.dtype=float64")[0] == 0
    assert np.flatnonzero(tsclust.load("results").outliers_).tolist() == [5]
