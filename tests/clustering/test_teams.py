from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest

from tsclust.clustering.lloyd import State, Step
from tsclust.clustering.progress import REFINING, Attempt, StageProgress
from tsclust.clustering.teams import deal, fit_work, team_count
from tsclust.parallel.group import Group
from tsclust.parallel.memory import UNLIMITED


def teams_for(samples, width, ks, ranks, allowance=UNLIMITED):
    world = Group()
    world.size = ranks
    block = SimpleNamespace(
        grid=SimpleNamespace(
            world=world, allows_teams=True, attribute_group=Group(), device=SimpleNamespace(kind="cpu")
        ),
        sample_count=samples,
        width=width,
        dtype=np.dtype(np.float32),
        values=np.empty(0),
        allowance=allowance,
    )
    return team_count(block, [fit_work(SimpleNamespace(block=block, pair_work=width), k) for k in ks])


@pytest.mark.parametrize(
    ("samples", "width", "ks", "ranks", "expected"),
    [
        (10_000, 48, [*range(2, 22)] * 4, 16, 16),  # many small fits take a rank each
        (500, 10, [3], 64, 64),  # a tiny fit takes one rank
        (3_000_000, 300, [100], 64, 1),  # a large fit takes all
    ],
)
def test_the_number_of_teams(samples, width, ks, ranks, expected):
    assert teams_for(samples, width, ks, ranks) == expected


def test_teams_grow_until_their_copy_fits():
    ks = [*range(2, 22)] * 4
    assert teams_for(10_000, 48, ks, 16, UNLIMITED._replace(copy_bytes=1.5e6)) == 4
    assert teams_for(10_000, 48, ks, 16, UNLIMITED._replace(copy_bytes=0)) == 1


def test_unequal_work_is_dealt_evenly():
    works = np.random.default_rng(0).uniform(1, 10, 80)
    loads = np.array([20.0] + [0] * 7)
    queues = deal(works, loads)
    assert sorted(index for queue in queues for index in queue) == list(range(80))
    assert np.ptp(loads + [works[queue].sum() for queue in queues]) < 2


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_earliest_of_the_best_restarts_wins_in_any_order(order):
    progress = StageProgress().with_more_attempts(0, 3, True, 3)
    for restart in order:
        state = State(np.zeros((1, 1)), (Step(0, [2.0, 1.0, 1.0][restart]),))
        assert not any(each.restart == REFINING for each in progress.running)
        progress = progress.with_step(Attempt(0, restart, state)).with_finished(restart)
        progress = progress.with_more_attempts(0, 3, True, 3)
    assert progress.best_restart == 1 and [each.restart for each in progress.running] == [REFINING]
