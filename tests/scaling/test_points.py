import pytest

from tsclust.scaling.points import Point, projected
from tsclust.scaling.study import Study


def study(kind):
    plan = {"sizes": [1, 2], "repeats": 1, "samples": 2000, "projected": [2, 8], "latency": 0.1}
    return Study(kind=kind, unit="nodes", bandwidth=1000, **plan)


def point(size, samples, compute, waiting):
    return Point(size, 4 * size, 1, samples, compute, waiting, messages=3, message_bytes=200, seconds={})


def test_a_strong_projection_keeps_the_fixed_part_and_adds_levels_of_messages():
    first = point(1, 2000, 2 + 80, 0)
    (far,) = projected(study("strong"), [first, point(2, 2000, 2 + 40, 4.2)])
    assert (far.size, far.ranks, far.samples, far.is_measured) == (8, 32, 2000, False)
    assert (far.compute, far.waiting) == pytest.approx((2 + 10, 1.2 + 2 * (0.3 + 0.2)))
    assert (far.speed_up(first), far.efficiency(first)) == pytest.approx((82 / 14.2, 82 / 14.2 / 8))


def test_a_weak_projection_keeps_the_compute():
    first = point(1, 1000, 10, 0)
    (far,) = projected(study("weak"), [first, point(2, 2000, 10, 1)])
    assert (far.samples, far.iteration, far.efficiency(first)) == pytest.approx((8000, 12, 10 / 12))
