import pytest

from tsclust import UserError
from tsclust.io.output.result import Attributes
from tsclust.pipeline.matching import match


def weeks(*numbers):
    return Attributes(names=[f"wk{number}" for number in numbers])


@pytest.mark.parametrize("found", [(5, 6, 7, 8), (3, 4, 5, 6), (-1, 0, 1, 2), (1, 2, 3, 4)])
def test_another_period_is_taken_step_by_step(found):
    assert match(weeks(1, 2, 3, 4), weeks(*found), "X").steps is None


def test_the_fitted_period_is_found_within_a_longer_one():
    assert match(weeks(2, 3), weeks(4, 3, 2, 1), "X").steps == [2, 1]


def test_a_period_with_a_missing_step_is_not_shifted():
    with pytest.raises(UserError, match="lacks the attributes wk2"):
        match(weeks(1, 2, 3, 4), weeks(1, 3, 4, 5), "X")
