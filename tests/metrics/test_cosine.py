"""Spherical k-means, against SciPy's cosine distance and a plain loop."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import tsclust
from tsclust.clustering.search import Search
from tsclust.errors import UserError
from tsclust.parallel.mapped_rows import MappedRows
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings

from jobs import PROJECT, block_of, fit, read_result, same_bits, write_samples


def directions(count=400, width=12, dtype=np.float64):
    """Return rows around five directions, with sizes that span six powers of ten."""
    random = np.random.default_rng(0)
    rows = random.standard_normal((5, width))[np.arange(count) % 5] + random.standard_normal((count, width))
    return (rows * 10 ** random.uniform(-3, 3, (count, 1))).astype(dtype)


def spherical_kmeans(samples, centroids, weights):
    units, labels = samples / np.linalg.norm(samples, axis=1, keepdims=True), None
    while not np.array_equal(labels, labels := cdist(samples, centroids, "cosine").argmin(axis=1)):
        sums = np.array(
            [weights[labels == label] @ units[labels == label] for label in range(len(centroids))]
        )
        centroids = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return labels, centroids


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-12), (np.float32, 1e-6)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_fit_is_spherical_kmeans(dtype, error, is_weighted):
    samples = directions(dtype=dtype)
    weights = np.random.default_rng(1).uniform(0.1, 3, 400) if is_weighted else np.ones(400)
    result = fit(samples, 7, samples[:7], weights if is_weighted else None, metric="cosine")
    labels, centroids = spherical_kmeans(samples.astype(float), samples[:7], weights)
    distances = cdist(samples, centroids, "cosine").min(axis=1)
    assert (result.labels == labels).all()
    np.testing.assert_allclose(result.model.centroids, centroids, atol=error)
    np.testing.assert_allclose(result.distances, distances, atol=error)
    assert result.inertia == pytest.approx(weights @ distances, rel=error)
    assert result.history[0].inertia == pytest.approx(
        weights @ cdist(samples, samples[:7], "cosine").min(axis=1)
    )


def test_python_predicts_and_measures_whatever_the_size():
    samples = directions()
    model = tsclust.KMeans(5, metric="cosine", n_init=1).fit(samples)
    expected = cdist(samples, model.cluster_centers_, "cosine")
    for size in (1, 1e-200, 1e90):
        sized = np.vstack([samples[:1], size * samples[1:]])
        assert (model.predict(sized) == model.labels_).all()
        np.testing.assert_allclose(model.transform(sized), expected, atol=1e-12)
    np.testing.assert_allclose(
        tsclust.pairwise(samples, metric="cosine"), cdist(samples, samples, "cosine"), atol=1e-12
    )


def test_size_limits_are_met_with_the_unpruned_bits():
    pruned, plain = (
        fit(directions(), 8, metric="cosine", shares="equal", restarts=1, prune=prune)
        for prune in (True, False)
    )
    assert pruned.counts.tolist() == [50] * 8
    assert same_bits(pruned, plain)


def test_streamed_rows_give_the_same_bits(tmp_path):
    samples = directions()
    streamed = MappedRows.scratch(tmp_path, samples.shape, samples.dtype, window_rows=37)
    streamed[0 : len(samples)] = samples
    block = block_of(samples)
    block = replace(block, values=streamed, allowance=block.allowance._replace(copy_bytes=0, folder=tmp_path))
    search = Search(block, validate(block, str), ClusterSettings(k=5, metric="cosine", restarts=2))
    for _ in search.steps():
        pass
    assert same_bits(search.result(), fit(samples, 5, metric="cosine", restarts=2))


def test_members_that_cancel_out_keep_their_centroid():
    result = fit(np.array([[2.0, 0], [-3, 0]]), 1, [[0, 5]], metric="cosine")
    assert result.model.centroids.tolist() == [[0, 1]]
    assert result.distances.tolist() == [1, 1]


def test_multiples_of_one_row_are_not_distinct():
    with pytest.raises(UserError, match="2 distinct samples under this metric"):
        fit(np.array([[1.0, 3], [2, 6], [7, 21], [1, 0]]), 3, metric="cosine")


def test_python_names_a_zero_row():
    samples = directions(30)
    model = tsclust.KMeans(2, metric="cosine", n_init=1).fit(samples)
    samples[[17, 25]] = 0
    calls = [
        model.predict,
        model.transform,
        model.score,
        model.fit,
        lambda rows: tsclust.pairwise(rows, metric="cosine"),
        lambda rows: tsclust.pairwise(rows[:3], rows, metric="cosine"),
    ]
    for call in calls:
        with pytest.raises(UserError, match=r"\b17\b.* is all zeros"):
            call(samples)
    with pytest.raises(UserError, match="centroid of zeros"):
        tsclust.KMeans(2, metric="cosine", init=samples[16:18]).fit(samples[:10])


def test_the_command_names_a_zero_row_that_follows_dropped_ones(command, tmp_path):
    (tmp_path / "in.csv").write_text("id,x,y\nann,1,\nbob,1,2\ncy,2,1\ndee,0,0\neve,5,1\n")
    job = "run", "input.path=in.csv", "cluster.k=2", "preprocess.missing=drop"
    status, _, error = command(*job, "cluster.metric=cosine")
    assert status == 2 and "dee" in error and "cluster.metric=euclidean" in error
    assert command(*job, "cluster.metric=euclidean")[0] == 0


def test_the_commands_give_pythons_bits(command, tmp_path):
    samples = directions()
    write_samples(tmp_path / "in.h5", samples)
    assert command("run", "input.path=in.h5", "cluster.k=4..5", "cluster.metric=cosine")[0] == 0
    assert command("predict", "results", "input.path=in.h5", "output.dir=new")[0] == 0
    model = tsclust.KMeans([4, 5], metric="cosine", random_state=0).fit(samples)
    for folder in ("results", "new"):
        stored = read_result(folder)
        np.testing.assert_array_equal(stored["labels"], model.labels_)
        np.testing.assert_array_equal(stored["distances"], model.distances_)
        np.testing.assert_array_equal(stored["centroids"], model.cluster_centers_)


def test_the_recipe_for_a_new_metric_is_this_one():
    page, package = (PROJECT / "docs" / "adding-a-metric.md").read_text(), PROJECT / "src" / "tsclust"
    (line,) = (
        each for each in (package / "settings/metric_names.py").read_text().splitlines() if "cosine" in each
    )
    assert f"```python\n{(package / 'metrics/cosine.py').read_text()}```" in page
    assert f"\n+{line}\n" in page
    files = [path for path in package.rglob("*.py") if '"cosine"' in path.read_text()]
    assert [path.name for path in files] == ["metric_names.py"]
