"""The GPU gives the CPU's bits. Other tests tie the CPU's to plain references."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import tsclust
from tsclust.errors import UserError
from tsclust.metrics.centroid_rule import Moves
from tsclust.metrics.euclidean.distance import TrueDistance
from tsclust.preprocess.validation import validate

from jobs import fit, metric_of, on_gpu, random_walks, same_bits

pytestmark = pytest.mark.gpu
RANDOM = np.random.default_rng(0)
WALKS = random_walks(200, 70, dtype=np.float64)[:, :, 0]
GRID = RANDOM.integers(3, size=(200, 5)).astype(np.float32)
HARD = {
    "exact ties": GRID,
    "near ties": GRID + 1e-9 * RANDOM.standard_normal(GRID.shape),
    "one attribute": WALKS[:, :1],
    "offset": 1e9 + WALKS,
    "huge": (1e36 * WALKS).astype(np.float32),
    "subnormal": (1e-41 * WALKS).astype(np.float32),
    "too small to square": np.hstack([np.ones((200, 1)), 1e-163 * WALKS]),
    "outlier": np.vstack([np.full((1, 70), 1e90), WALKS]),
    "far groups": WALKS + 1e5 * (np.arange(200) % 2)[:, None],
}


def check_fit(samples, *arguments, **settings):
    cpu, gpu = (fit(samples, *arguments, grid=grid, restarts=1, **settings) for grid in (None, on_gpu()))
    assert same_bits(gpu, cpu)
    assert gpu.history == cpu.history


def check_pass(samples, k, length=None, with_table=True, **settings):
    """One assignment, and the statistics that follow it."""
    found = []
    for grid in (None, on_gpu()):
        metric = metric_of(samples, length, grid, **settings)
        centroids = metric.as_centroids(metric.block.gather(np.arange(k)))
        table = metric.table(centroids, slice(None)) if with_table else 0
        labels = metric.assigner().assign(centroids)
        moves = Moves(np.arange(len(labels), dtype=np.int32), np.full_like(labels, -1), labels)
        sums = metric.centroid_rule(k, validate(metric.block, str).value_range).statistics(
            centroids, labels, moves
        )
        found.append((table, labels, metric.costs(centroids, labels), sums))
    for cpu, gpu in zip(*found, strict=True):
        np.testing.assert_array_equal(gpu, cpu)


@pytest.mark.parametrize("name", HARD)
def test_euclidean_data_that_defeats_half_precision(name):
    check_pass(HARD[name], 6)


def test_more_centroids_than_a_panel_holds():
    check_pass(RANDOM.integers(4, size=(300, 4)).astype(np.float32), 260, with_table=False)


def test_estimates_prove_most_labels_and_bracket_every_cosine():
    from tsclust.metrics.gpu.estimates import cosine_error, to_polar
    from tsclust.metrics.gpu.nearest import Bounds, Vectors, find_nearest

    card = metric_of(WALKS, grid=on_gpu()).samples.card
    vectors = np.vstack([WALKS, np.abs(RANDOM.standard_normal((50, 70))) + 5])
    origin = card.upload(np.zeros(70))
    samples, centroids = (
        Vectors(part, to_polar(part, origin)) for part in map(card.upload, (vectors, vectors[::25]))
    )
    bounds = Bounds(card.upload(np.zeros(250, np.int32)), card.upload(np.zeros(250)))
    due, tied = find_nearest(card, samples, centroids, card.upload(np.zeros(10)), bounds).tolist()
    assert due == len(vectors) > 3 * tied
    assert find_nearest(card, samples, centroids, card.upload(np.zeros(10)), bounds).tolist() == [tied, tied]
    distances = np.sort(np.linalg.norm(vectors[:, None] - vectors[::25], axis=2))
    assert (bounds.gaps.cpu().numpy() <= distances[:, 1] - distances[:, 0]).all()
    exact = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    rounded = samples.polar.directions.double().cpu().numpy()
    assert np.abs(rounded @ rounded.T - exact @ exact.T).max() < cosine_error(70)


@pytest.mark.parametrize(
    ("shape", "length", "window"),
    [
        ({"length": 37}, None, 10),  # strips of full height, and a lower one
        ({"length": 18, "dtype": np.float64}, None, "100%"),
        ({"length": 19, "shortest": 1, "channels": 3}, 6, 1),
        ({"length": 6, "shortest": 3}, 11, 0),
        ({"length": 5}, None, 0),
        ({"length": 1}, None, 3),
    ],
)
def test_dtw_bands(shape, length, window):
    samples = random_walks(40, **shape).round()  # whole numbers make paths tie
    samples[::2] *= 1.1
    check_pass(samples + 100, 3, length, with_table=False, metric="dtw", window=window)


def test_a_weighted_euclidean_fit_with_an_empty_cluster():
    start = np.vstack([WALKS[:4], np.full(70, 1e3)])
    check_fit(WALKS.astype(np.float32), 5, start, RANDOM.integers(4, size=200) / 3)


def test_size_limits_take_their_costs_from_the_gpu(monkeypatch):
    cpu = fit(WALKS[:60], 3, WALKS[:3], shares="equal", max_iter=2)
    monkeypatch.delattr(TrueDistance, "measure")
    assert same_bits(fit(WALKS[:60], 3, WALKS[:3], grid=on_gpu(), shares="equal", max_iter=2), cpu)


def test_the_python_interface(monkeypatch):
    cpu, matrix = tsclust.KMeans(3, n_init=1).fit(WALKS), tsclust.pairwise(WALKS[:9])
    monkeypatch.delattr(TrueDistance, "measure")
    gpu = tsclust.KMeans(3, n_init=1, device="gpu").fit(WALKS)
    assert (gpu.cluster_centers_ == cpu.cluster_centers_).all() and (gpu.predict(WALKS) == cpu.labels_).all()
    assert (tsclust.pairwise(WALKS[:9], device="gpu") == matrix).all()


def test_a_seeded_dtw_fit():
    samples = random_walks(60, 6, shortest=5)
    check_fit(samples, 3, weights=RANDOM.uniform(0, 2, 60), metric="dtw", window=1, max_iter=2)


@pytest.mark.parametrize(
    "settings", [{}, {"metric": "dtw", "window": 1}, {"metric": "dtw", "centroid": "mean"}]
)
def test_data_beyond_the_memory_is_streamed(monkeypatch, settings):
    """Three pieces, of which the first stays on the card, in two batches or so each."""
    from tsclust.metrics.gpu.card import Card
    from tsclust.metrics.gpu.samples import GpuSamples

    samples = random_walks(24, 3)
    metric = metric_of(samples, grid=on_gpu(), **settings)
    small = replace(metric.samples.card, piece_bytes=9 * metric.samples.row_bytes, batch_bytes=1000)
    answers = iter([True, True] if settings else [True])  # DTW also asks before it keeps bounds
    monkeypatch.setattr(GpuSamples, "card", small)
    monkeypatch.setattr(Card, "has_room", property(lambda _: next(answers, False)))
    check_fit(samples, 3, samples[:3], max_iter=1, **settings)
    whole, part = (metric_of(samples, grid=grid, **settings) for grid in (None, on_gpu()))
    centroids = samples[:2, :, 0].astype(np.float64)
    assert (part.table(centroids, slice(7, 12)) == whole.table(centroids, slice(7, 12))).all()


@pytest.mark.parametrize("settings", [{}, {"metric": "dtw", "window": 2}])
def test_a_piece_of_more_than_two_billion_values(monkeypatch, settings):
    from tsclust.metrics.gpu.card import INTERPRETED
    from tsclust.metrics.gpu.samples import GpuSamples

    card = metric_of(WALKS, grid=on_gpu()).samples.card
    if INTERPRETED or card.reserve_bytes < 24e9:
        pytest.skip("needs a GPU with 60 GB free")
    monkeypatch.setattr(GpuSamples, "card", replace(card, piece_bytes=2**40))
    check_pass(np.tile(random_walks(1001, 256), (8500, 1, 1)), 3, with_table=False, **settings)


def test_a_fit_so_wide_that_only_changed_clusters_are_renewed():
    samples = np.repeat(np.random.default_rng(1).normal(size=(100, 2)), 256, axis=1).astype(np.float32)
    check_fit(samples, 16, samples[:16], max_iter=3)


@pytest.mark.parametrize("decades", [0, 5, 200])
def test_a_few_terms_have_the_exact_sum_of_many_values(decades):
    from tsclust.metrics.gpu.sums import exact_terms

    random = np.random.default_rng(decades)
    values = random.random(5000) * 10.0 ** random.integers(-decades, decades + 1, 5000)
    terms = exact_terms(metric_of(WALKS, grid=on_gpu()).samples.card.upload(values))
    assert sum(map(Fraction, terms)) == sum(map(Fraction, values))
    assert len(terms) < 50


def test_an_overflow_in_the_first_assignment_is_refused():
    samples = random_walks(40, 9).astype(np.float32)
    with pytest.raises(UserError, match="too large for float32"):
        fit(samples, 1, np.full((1, 9), 1e30), grid=on_gpu(), metric="dtw")
