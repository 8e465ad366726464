"""Fits that run side by side on teams of ranks give the result of one rank."""

import numpy as np
import pytest

from tsclust.clustering import refinement, schedule, search, teams
from tsclust.errors import UserError
from tsclust.parallel.grid import Grid, even_part

from jobs import block_of, random_walks, same_bits, search_of, world

pytestmark = pytest.mark.mpi
WEIGHTS = np.arange(120) % 4 / 3


def grouped(count=120):
    """Return twelve groups of series, which a random start seldom finds."""
    return 4 * random_walks(12, 10)[np.arange(count) % 12] + random_walks(count, 10, seed=1) / 4


def finished(run, resumed=None):
    steps = list(run.steps(resumed))
    return steps, [run.result(k) for k in run.ks]


@pytest.fixture(params=["two teams", "a team a rank"])
def grid(request, monkeypatch):
    """Return a grid of all ranks, whose teams meet after every step and copy the samples in pieces."""
    ranks = world()
    count = 2 if request.param == "two teams" else ranks.size
    for module in (search, teams):
        monkeypatch.setattr(module, "team_count", lambda block, *_: min(count, block.grid.world.size))
    for name in ("FIRST_SECONDS", "LONGEST_SECONDS", "FEWEST_STEPS"):
        monkeypatch.setattr(schedule, name, 0)
    monkeypatch.setattr(teams, "PIECE_BYTES", 1000)
    return Grid(ranks, threads=1)


@pytest.mark.parametrize(
    "settings",
    [{"weights": WEIGHTS}, {"shares": "equal"}, {"metric": "dtw"}, {"metric": "consensus", "max_iter": 2}],
)
def test_a_sweep_has_the_same_bits_and_resumes_on_other_ranks(grid, settings):
    def sweep(grid=None):
        return search_of(grouped(), [5, 12], grid=grid, restarts=3, init="random", **settings)

    own_rows = even_part(120, grid.world)
    serial_steps, expected = finished(sweep())
    steps, results = finished(sweep(grid))
    assert any(sum(bool(each.state) for stage in step.stages for each in stage.running) > 1 for step in steps)
    resumed_on_teams = finished(sweep(grid), serial_steps[len(serial_steps) // 3])[1]
    resumed_alone = finished(sweep(), steps[2 * len(steps) // 3])[1]
    for index, serial in enumerate(expected):
        assert same_bits(results[index], serial, own_rows) and results[index].history == serial.history
        assert same_bits(resumed_on_teams[index], serial, own_rows)
        assert same_bits(resumed_alone[index], serial)


def test_the_error_is_that_of_one_rank(grid):
    samples = random_walks(2, 12).repeat(8, axis=0) * 2.0 ** np.arange(16)[:, None, None]  # two directions
    with pytest.raises(UserError, match="k is 3, but the data has only 2"):
        finished(search_of(samples, [2, 3, 9], grid=grid, metric="cosine"))


def test_tasks_see_all_samples_and_every_rank_gets_the_outcomes(grid):
    samples = grouped().reshape(120, -1)
    block = block_of(samples, WEIGHTS, grid)

    def task(row):
        def run(own):
            if row >= 120:
                raise UserError(f"no row {row}")
            return own.gather(np.array([row]))[0], own.grid.world.allgatherv(own.weights)[row]

        return run

    rows = [119, 0, 58, 3, 77]
    values, weights = zip(*teams.side_by_side(block, [task(row) for row in rows], rows), strict=True)
    assert np.array_equal(values, samples[rows]) and np.array_equal(weights, WEIGHTS[rows])
    with pytest.raises(UserError, match="no row 120"):
        teams.side_by_side(block, [task(row) for row in (5, 120, 121)], [1, 1, 9])


@pytest.mark.parametrize("sample_size", [10**6, 400])
@pytest.mark.parametrize("shares_rows", [False, True])
def test_a_refinement_on_divided_rows_has_the_same_bits(sample_size, shares_rows, monkeypatch):
    monkeypatch.setattr(refinement, "SMALLEST_SAMPLE", sample_size)
    grid = Grid(world(), world().size if shares_rows else 1, threads=1)
    settings = {"restarts": 1, "init": "random", "weights": np.arange(1800) % 7}
    (plain,) = finished(search_of(grouped(1800), 12, refine=False, **settings))[1]
    (serial,) = finished(search_of(grouped(1800), 12, **settings))[1]
    (result,) = finished(search_of(grouped(1800), 12, grid=grid, **settings))[1]
    assert serial.inertia < 0.9 * plain.inertia
    assert same_bits(result, serial, even_part(1800, grid.sample_group))
