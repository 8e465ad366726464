"""Each test runs on all ranks, and compares them with a serial run in the same process."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.cluster import KMeans

from tsclust.clustering import members, seeding
from tsclust.clustering.notable_members import notable_members
from tsclust.clustering.search import Search
from tsclust.errors import UserError
from tsclust.metrics import check_samples
from tsclust.parallel.grid import Grid, even_part
from tsclust.parallel.mapped_rows import MappedRows
from tsclust.preprocess.validation import validate
from tsclust.scores.choosing_k import choose
from tsclust.settings import ClusterSettings

import naive
from jobs import block_of, fit, random_walks, same_bits, search_of, treat_as_large, world

pytestmark = pytest.mark.mpi
WEIGHTS = np.random.default_rng(0).integers(4, size=101) / 3


def grids(is_split_allowed=True):
    splits = {1, 2, world().size} if is_split_allowed else {1}
    return [Grid(world(), split, threads=2) for split in sorted(splits) if world().size % split == 0]


def check(samples, *arguments, **settings):
    serial = fit(samples, *arguments, **settings)
    for grid in grids("metric" not in settings):
        with pytest.MonkeyPatch.context() as patch:
            treat_as_large(patch)
            patch.setattr(members, "FEWEST_VALUES", 0)
            result = fit(samples, *arguments, grid=grid, **settings)
        rows = even_part(len(samples), grid.sample_group)
        assert same_bits(result, serial, rows)
        assert result.history == serial.history
    return serial


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_given_start_gives_plain_lloyd_and_scikit_learns_labels(dtype):
    samples = random_walks(101, 53, dtype=dtype)[:, :, 0]
    result = check(samples, 6, samples[:6])
    assert (result.labels == naive.lloyd(samples, samples[:6])[0]).all()
    assert (result.labels == KMeans(6, init=samples[:6], tol=0).fit(samples.astype(float)).labels_).all()


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_seeding_restarts_and_weights(init):
    check(random_walks(101, 19, channels=2), 5, weights=WEIGHTS, init=init, restarts=2)


def test_seeding_on_a_sample_with_gaps_kept_for_many_clusters(monkeypatch):
    monkeypatch.setattr(seeding, "SMALLEST_SAMPLE", 150)
    monkeypatch.setattr(seeding, "ROWS_A_CLUSTER", 1)
    check(random_walks(600, 900), 35, restarts=1, max_iter=6)


@pytest.mark.parametrize(("columns", "k", "most_calls"), [(2, 300, 360), (30, 300, 360), (8, 1500, 750)])
def test_seeding_many_clusters_takes_at_most_about_one_collective_for_each(columns, k, most_calls):
    samples = np.random.default_rng(0).random((3000, columns))
    serial = seeding.plus_plus(search_of(samples, k).metric, k, np.random.default_rng(1))
    metric = search_of(samples, k, grid=Grid(world())).metric
    calls = world().traffic[1]
    assert np.array_equal(seeding.plus_plus(metric, k, np.random.default_rng(1)), serial)
    assert world().traffic[1] - calls < most_calls


def test_an_iteration_sends_only_the_clusters_that_changed():
    random = np.random.default_rng(0)
    samples = random.permutation(np.repeat(100.0 * random.random((38, 500)), 10, axis=0))
    samples[:40] = 1000 + np.arange(40)[:, None]  # Only two clusters share these.
    start = np.vstack([samples[:2], np.unique(samples[40:], axis=0)])
    search = search_of(samples, len(start), start, grid=Grid(world()))
    sent = np.diff([world().traffic[2] for _ in search.steps()])
    assert len(sent) > 3 and sent[2:].max() < start.nbytes / 4
    assert same_bits(search.result(), fit(samples, len(start), start), even_part(len(samples), world()))


@pytest.mark.parametrize("is_streamed", [False, True])
def test_each_rank_sketches_or_not_as_its_rows_allow(is_streamed, tmp_path, monkeypatch):
    samples = random_walks(400 * world().size, 150)[:, :, 0]
    samples[400:800] = np.random.default_rng(0).standard_normal(samples[400:800].shape)
    serial = fit(samples, 8, restarts=2, prune=False)
    treat_as_large(monkeypatch)
    block = block_of(samples, grid=Grid(world(), threads=2))
    if world().rank == 2:  # no room for sketches
        block = replace(block, allowance=block.allowance._replace(spare_row_bytes=10))
    if is_streamed:
        spool = MappedRows.scratch(tmp_path, block.values.shape, block.dtype, window_rows=77)
        spool[0 : block.count] = block.values
        block = replace(block, values=spool)
    search = Search(block, validate(block, str), ClusterSettings(k=8, restarts=2), None)
    sketched = [search.metric._kernels.sketcher._projection is not None for _ in search.steps()]
    result = search.result()
    assert same_bits(result, serial, even_part(len(samples), world()))
    assert result.history == serial.history
    assert any(sketched) == (world().rank != 2) or world().rank == 1


def test_ties_refills_and_no_pruning():
    lattice = np.random.default_rng(0).integers(2, size=(101, 8)).astype(float)
    for prune in (True, False):
        assert check(lattice, 7, np.zeros((7, 8)), prune=prune).counts.all()


def test_ranks_without_rows():
    assert check(random_walks(3, 9), 2, restarts=1).counts.tolist() == [2, 1]
    assert check(random_walks(3, 9), 2, restarts=1, metric="dtw").counts.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({}, {"metric": "dtw"}),
        ({"shortest": 5}, {"metric": "msm"}),
        ({}, {"metric": "shape"}),
        ({}, {"metric": "cosine"}),
        ({"channels": 2}, {"metric": "cosine", "shares": "equal"}),
        ({}, {"metric": "dtw", "centroid": "mean"}),
        ({"shortest": 5, "channels": 2}, {"metric": "dtw"}),
    ],
)
def test_other_metrics(shape, settings):
    check(random_walks(101, 19, **shape), 4, weights=WEIGHTS, restarts=1, max_iter=12, **settings)


@pytest.mark.parametrize(
    "settings",
    [{}, {"centroid": "medoid", "stability": 3}, {"metric": "consensus", "max_iter": 2, "stability": 2}],
)
def test_a_sweep_and_its_scores(settings, monkeypatch):
    monkeypatch.setattr("tsclust.scores.choosing_k.sample_size", lambda *_: 13)  # misses some clusters

    def swept(grid):
        search = search_of(random_walks(101, 19), [2, 3], weights=WEIGHTS, grid=grid, restarts=1, **settings)
        for _ in search.steps():
            pass
        chosen, candidates = choose(search)
        block = search.metric.block
        notable = notable_members(
            chosen.labels,
            chosen.distances.round(),
            len(chosen.counts),
            block.rows.start,
            block.grid.sample_group,
        )
        return (
            chosen,
            [(scores, reach.tolist()) for _, scores, reach in candidates.values()],
            notable.tolist(),
        )

    serial = swept(None)
    for grid in grids(not settings):
        chosen, *findings = swept(grid)
        assert same_bits(chosen, serial[0], even_part(101, grid.sample_group))
        assert tuple(findings) == serial[1:]


def test_the_digest_ignores_the_grid_but_not_the_order():
    samples = random_walks(101, 19)
    digest = validate(block_of(samples, WEIGHTS), str).digest
    assert {validate(block_of(samples, WEIGHTS, grid), str).digest for grid in grids()} == {digest}
    for other in (samples[::-1], samples[:, ::-1]):
        assert validate(block_of(other, WEIGHTS), str).digest != digest


def test_every_rank_learns_of_a_bad_value_on_the_last():
    samples = random_walks(101, 19)
    samples[100, 18] = np.inf
    for grid in grids():
        with pytest.raises(UserError, match="row 100, attribute 18 is inf"):
            fit(samples, 2, grid=grid)


@pytest.mark.parametrize("metric", ["dtw", "shape"])
def test_typical_curves_from_some_of_the_members(metric, monkeypatch):
    monkeypatch.setattr("tsclust.metrics.timed_members.TIMED_MEMBERS", 10)
    result = check(random_walks(101, 19), 2, weights=WEIGHTS, restarts=1, max_iter=3, metric=metric)
    assert result.model.typical_curves is not None


@pytest.mark.parametrize("limits", [{}, {"shares": "equal"}])
def test_an_overflow_is_raised_on_ranks_without_rows_too(limits):
    samples = random_walks(2, 9)[[0, 1], :, 0]
    with pytest.raises(UserError, match="too large for float32"):
        fit(samples, 1, np.full((1, 9), 1e30), grid=Grid(world()), metric="dtw", **limits)


@pytest.mark.parametrize(
    "place",
    [
        "pruning.BoundedAssigner.assign",
        "pruning.BoundedAssigner.costs",
        "elastic.barycentre.CpuBarycentre.statistics",
    ],
)
def test_an_error_on_one_rank_is_raised_on_all(place, monkeypatch):
    def fail(*_):
        raise UserError("The last rank cannot go on.")

    samples = random_walks(101, 19)
    if world().rank == world().size - 1:
        monkeypatch.setattr(f"tsclust.metrics.{place}", fail)
    with pytest.raises(UserError, match="The last rank"):
        fit(samples, 3, samples[:3], grid=Grid(world()), metric="dtw")


def test_every_rank_learns_of_a_zero_row_on_the_last():
    samples = random_walks(101, 19)
    samples[99:] = 0
    with pytest.raises(UserError, match="row 99 is all zeros"):
        check_samples("cosine", block_of(samples, grid=Grid(world())), lambda row, _: f"row {row}")
