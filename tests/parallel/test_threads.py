import numpy as np
import pytest

from tsclust.parallel import threads
from tsclust.parallel.group import Group
from tsclust.parallel.threads import ThreadPool, fair_thread_count


@pytest.mark.parametrize("count", [0, 1, 33, 1000])
def test_pieces_cover_the_range_once(count):
    visits, starts = np.zeros(count), []

    def work(worker, start, stop):
        visits[start:stop] += 1
        starts.append(start)

    ThreadPool(4).spread(work, count, cost=1e6, multiple=8)
    assert (visits == 1).all()
    assert all(start % 8 == 0 for start in starts)


def test_a_threads_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        ThreadPool(3).spread(lambda worker, start, stop: 1 / (stop - 100), 100, cost=1e6)


@pytest.mark.parametrize(
    ("masks", "expected"),
    [
        ([range(8)], 8),
        ([range(8)] * 4, 2),
        ([range(4), range(4, 8)], 4),
        ([range(2)] * 64, 1),
        ([range(6)] * 3, 2),
    ],
)
def test_ranks_divide_the_cores_that_they_share(masks, expected, monkeypatch):
    node = Group()
    node.size, node.allgather = len(masks), lambda _: masks
    monkeypatch.setattr(threads, "usable_cores", lambda: masks[0])
    monkeypatch.setattr(threads, "_core_limit", lambda: 1000)
    monkeypatch.delenv("SLURM_CPUS_ON_NODE", raising=False)
    assert fair_thread_count(node) == expected
