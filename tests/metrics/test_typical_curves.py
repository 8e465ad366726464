"""Typical curves have their members' timing, though distances use the fitted centroids."""

import numpy as np
import pytest

import tsclust
from tsclust.metrics import timed_members
from tsclust.metrics.elastic.pairs import Pairs

from jobs import fit, random_walks, read_result, write_samples

DAYS = np.arange(30)


def dip(day, width=3):
    return 7 - 5 * np.exp(-(((DAYS - day) / width) ** 2))


def patients(seed, is_ragged=False):
    """Return 20 series with a dip, then 20 with a peak, and the day of each."""
    random = np.random.default_rng(seed)
    days = random.integers(8, 15, 40)
    series = np.array([dip(day) if row < 20 else 14 - dip(day) for row, day in enumerate(days)])
    series += random.normal(0, 0.2, series.shape)
    for row in series[1:] if is_ragged else ():
        row[random.integers(23, 31) :] = np.nan
    return series, days


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("metric", "is_ragged"), [("dtw", False), ("dtw", True), ("msm", True), ("consensus", False)]
)
def test_a_dip_has_its_members_mean_day_and_their_shape(metric, is_ragged, seed):
    series, days = patients(seed, is_ragged)
    model = tsclust.KMeans(2, metric=metric, n_init=1, random_state=seed).fit(series)
    assert len(set(model.labels_[:20])) == 1 and model.labels_[0] not in model.labels_[20:]
    curve = model.restored_centers_[model.labels_[0]]
    assert abs(curve.argmin() - days[:20].mean()) <= 1
    np.testing.assert_allclose(curve, dip(days[:20].mean())[: len(curve)], atol=0.7)


@pytest.mark.parametrize("start", [8, 14])
def test_a_shape_is_shifted_from_its_seeds_day_to_its_members(start):
    series, days = patients(0)
    model = fit(series[:20], 1, [dip(start)], metric="shape").model
    assert abs(model.centroids[0].argmin() - start) <= 1
    assert abs(model.typical_curves[0].argmin() - days[:20].mean()) <= 1


def test_each_channel_of_msm_has_its_own_timing_and_weights_count():
    series = np.array([[dip(9), dip(20)], [dip(13), dip(16)]], np.float32).transpose(0, 2, 1)
    model = fit(series, 1, series[:1], [1, 3], metric="msm", msm_cost=0.01, max_iter=0).model
    assert model.typical_curves.reshape(30, 2).argmin(axis=0).tolist() == [12, 17]


def test_a_large_cluster_is_timed_by_some_of_its_members(monkeypatch):
    monkeypatch.setattr(timed_members, "TIMED_MEMBERS", 60)
    days = np.sort(np.random.default_rng(0).integers(8, 19, 600))
    model = fit(np.array([dip(day) for day in days]), 1, [dip(8)], metric="dtw", window=12).model
    assert abs(model.typical_curves[0].argmin() - days.mean()) <= 1


@pytest.mark.parametrize("metric", ["dtw", "msm"])
def test_pairs_that_are_aligned_one_by_one_give_the_same_curves(metric, monkeypatch):
    samples, curves = random_walks(12, 70, 2, shortest=50), []
    for answer in (False, True):
        monkeypatch.setattr(Pairs, "are_few", lambda *_, answer=answer: answer)
        curves.append(fit(samples, 2, metric=metric, restarts=1, max_iter=2).model.typical_curves)
    np.testing.assert_array_equal(*curves)


@pytest.mark.parametrize("settings", [{}, {"metric": "dtw", "centroid": "mean"}])
def test_a_plain_mean_needs_no_other_timing(settings):
    assert fit(patients(0)[0], 2, restarts=1, **settings).model.typical_curves is None


def test_a_sweep_stores_the_curves_of_every_k_and_measures_against_the_centroids(command, tmp_path):
    series, _ = patients(1)
    write_samples(tmp_path / "in.h5", series)
    assert command("run", "input.path=in.h5", "cluster.k=2..3", "cluster.metric=dtw")[0] == 0
    stored, loaded = read_result("results"), tsclust.load("results/result.h5")
    written = np.loadtxt("results/centroids.csv", delimiter=",", skiprows=1)[:, -30:]
    np.testing.assert_allclose(written, stored["typical_curves"], rtol=1e-6)
    np.testing.assert_array_equal(loaded.cluster_centers_, stored["centroids"])
    distances = tsclust.pairwise(series, stored["centroids"], metric="dtw").min(axis=1)
    np.testing.assert_allclose(stored["distances"], distances, rtol=1e-6)
    for k in (2, 3):
        alone = tsclust.KMeans(k, metric="dtw", random_state=0).fit(series)
        np.testing.assert_array_equal(loaded.with_k(k).restored_centers_, alone.restored_centers_)
