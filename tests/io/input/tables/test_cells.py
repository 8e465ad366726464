import numpy as np
import polars as pl
import pytest

from tsclust.io.input.tables import cells
from tsclust.io.input.tables.categories import levels_of
from tsclust.io.input.tables.cells import Kind

from inputs import NAN

MARKED = {
    **dict.fromkeys(["2.6 p", "2.6 bep ", "2.6*", "2.6#", "2.6 (e)", "2.6%", "2.6 %", "2.6\u00a0%"], 2.6),
    **dict.fromkeys(["$2.60", "$ 2.6", "2.6€", "US$2.6", "EUR 2.6", "2.6 EUR", "+2.6%", "26e-1%"], 2.6),
    **dict.fromkeys(
        ["(2.6)", "($2.60)", "$(2.60)", "-$2.6", "$-2.6", "(2.6%)", "\u22122.6%", "2.6- €"], -2.6
    ),
    **dict.fromkeys([":", ": ", ": c", ":z", "..", "...", "\u2026", "---", "\u2014"], NAN),
    "$ -  ": 0,
    "$1,204.50": 1204.5,
    "(1,204)": -1204,
}


def test_a_mark_is_no_part_of_the_number():
    text = pl.Series(list(MARKED))
    numbers, unread = cells.parse_numbers(text, "decimal", "thousands")
    assert text.gather(unread).to_list() == []
    np.testing.assert_array_equal(numbers, list(MARKED.values()))
    kinds = dict(zip(MARKED, cells.kinds_of(text), strict=True))
    assert kinds == {cell: Kind.EMPTY if np.isnan(value) else Kind.NUMBER for cell, value in MARKED.items()}


def test_what_changes_the_amount_is_not_dropped():
    text = pl.Series(
        ["5 kg", "5 ms", "5 us", "5 ns", "5k", "$5M", "5 B", "<5%", "(-5)", "(5", "5 (3)", "$5%", "$"]
    )
    assert cells.parse_numbers(text, "decimal", "thousands")[1].tolist() == list(range(len(text)))


@pytest.mark.parametrize(
    "text",
    [
        "country\ty2018 \ty2019 |AT\t1.6 \t-1204 |BE\t2.6 p\t: |",
        'country,y2018,y2019|AT,$1.60,"($1,204)"|BE,$2.60,..|',
        "country;y2018;y2019|AT;1,60 €;-1.204 €|BE;2,60 €;-|",
        "country;y2018;y2019|AT;1,6%;-1204%|BE;2,6%;|",
    ],
)
def test_tables_of_marked_numbers(read, text):
    read(text).holds({"AT": [1.6, -1204], "BE": [2.6, NAN]})


@pytest.mark.parametrize(
    ("written", "pair"),
    [
        (["$1", "$2", "€3", "€4"], None),
        (["$1", "2", "0", "4%"], None),
        (["1", "2", "$3", "€4"], (2, 3)),
        (["45%", "0.46", "1", "2"], (0, 1)),
    ],
)
def test_units_are_compared_within_a_column(written, pair):
    text = pl.Series(written)
    assert cells.unlike_units(text, cells.parse_numbers(text, "decimal", "thousands")[0], 2) == pair


def test_padding_makes_no_new_level_of_a_category():
    assert levels_of({"North": 3, "North\0\0": 1, "South ": 2}) == ["North", "South"]
