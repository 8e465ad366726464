import time
from contextlib import closing

import numpy as np
import pytest

from tsclust.parallel.regions import first_piece, next_piece
from tsclust.parallel.threads import ThreadPool
from tsclust.simd.atomics import atomic_add, this_call
from tsclust.simd.jit import kernel


@kernel
def visit(worker, region, amount, visits, workers):
    """Add the amount at each item. Return whether worker 0's pieces all started at a multiple."""
    is_aligned = True
    start, stop = first_piece(worker, region, this_call())
    while start < stop:
        is_aligned &= start % region.multiple == 0
        for item in range(start, stop):
            atomic_add(visits, item, amount)
            workers[item] = worker
        start, stop = next_piece(worker, region)
    return is_aligned


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_item_is_visited_once_by_the_time_the_call_returns(threads):
    random = np.random.default_rng(threads)
    with closing(ThreadPool(threads)) as pool:
        for amount in range(1, 1500):
            count, multiple = int(random.integers(3000)), int(random.choice([1, 7, 512]))
            visits, workers = np.zeros((2, count), np.int64)
            region = pool.region(count, 10 ** random.uniform(0, 5), multiple)
            assert visit(0, region, amount, visits, workers)
            assert (visits == amount).all()
            assert (workers < region.workers).all()
            if amount % 100 == 0:  # The same threads also serve loops in Python, in which a region is serial.
                sizes = []
                pool.spread(lambda *_, sizes=sizes: sizes.append(pool.region(100, 1e6).workers), 10, 1e7)
                assert set(sizes) == {1}


def test_helpers_take_part_again_after_they_have_gone_to_sleep():
    visits, workers = np.zeros((2, 1_000_000), np.int64)
    with closing(ThreadPool(2)) as pool:
        for _ in range(2):
            workers[:] = 0
            for _ in range(2000):
                visit(0, pool.region(len(visits), 100), 1, visits, workers)
                if workers.any():
                    break
            assert workers.any()
            while not pool._serving[1].done():
                time.sleep(0.01)
