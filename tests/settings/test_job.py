import math

import pytest

from tsclust.errors import UserError
from tsclust.settings import CheckpointSettings, ParallelSettings, validate_section
from tsclust.settings.job import seconds_in


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        (90, 90),
        (0.5, 0.5),
        ("5 min", 300),
        ("1.5H", 5400),
        ("10:30", 630),
        ("2-01:00:00", 176_400),
        ("off", math.inf),
    ],
)
def test_times_are_read_as_people_and_slurm_write_them(given, seconds):
    assert seconds_in(validate_section(CheckpointSettings, {"every": given}).every) == seconds


@pytest.mark.parametrize(
    ("section", "key", "given"),
    [
        (CheckpointSettings, "every", "soon"),
        (CheckpointSettings, "every", "-5s"),
        (CheckpointSettings, "time_limit", "1.2.3h"),
        (ParallelSettings, "memory", "lots"),
        (ParallelSettings, "memory", -1),
        (ParallelSettings, "rank_shares", [1, 0]),
    ],
)
def test_other_values_are_refused(section, key, given):
    with pytest.raises(UserError, match=f"{key} takes"):
        validate_section(section, {key: given})
