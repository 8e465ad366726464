import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tsclust.errors import UserError
from tsclust.io.input.selection import Names

COLUMNS = Names(["id", "Blood count", "a..b", "00:15", "2020", "2021", "1"], 7, "the file", "column")


@pytest.mark.parametrize(
    ("entries", "positions"),
    [
        ([" blood  COUNT", 0, "id"], [1, 0]),
        (["a..b", "00:15"], [2, 3]),
        (["1:3", ":1", "5:"], [1, 2, 0, 5, 6]),
        (["2..4"], [2, 3, 4]),
        (["00:15..2021"], [3, 4, 5]),
        ([2021, "1", "1..1", "1:2"], [5, 6, 1]),
    ],
)
def test_names_positions_and_ranges(entries, positions):
    assert COLUMNS.choose(entries, "key") == positions


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (7, "no column 7"),
        ("9:", "holds none"),
        ("Blod count", "Did you mean Blood count"),
        (1, "both a position"),
    ],
)
def test_a_choice_that_does_not_fit(entry, message):
    with pytest.raises(UserError, match=message):
        COLUMNS.choose([entry], "key")


@settings(max_examples=500, derandomize=True)
@given(st.lists(st.sampled_from([*"0129:-² ", "..", "id", "9" * 5000]), min_size=1, max_size=5).map("".join))
def test_any_range_is_resolved_or_refused_in_words(entry):
    try:
        positions = COLUMNS.choose([entry], "key")
    except UserError as error:
        assert str(error).startswith("key: ")
    else:
        assert positions and set(positions) <= set(range(7))
