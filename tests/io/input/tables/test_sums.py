"""No row or time step is lost unless it holds nothing of its own, and then the run says so."""

import pytest

from tsclust.io.input.tables import decoding, sums

from advice import follow_advice, section
from inputs import NAN, opened

WIDE = "shop,wk1,wk2|a,1,2|b,3,5|c,7,1|"
SHOPS = {"a": [1, 2], "b": [3, 5], "c": [7, 1]}


def long(samples):
    rows = (f"{name},{day},{value}|" for name, own in samples.items() for day, value in enumerate(own))
    return "shop,day,sales|" + "".join(rows)


@pytest.mark.parametrize("name", ["Total", "sum", "Grand total"])
def test_a_sample_named_total_that_is_no_sum_is_kept(read, tmp_path, name):
    expected = SHOPS | {name: [4, 4]}
    read(f"{WIDE}{name},4,4|").holds(expected)
    read(long(expected)).holds(dict(sorted(expected.items())))
    (tmp_path / "1.txt").write_text("shop,wk1,wk2\na,1,2\n")
    (tmp_path / "2.txt").write_text(f"shop,wk1,wk2\nb,3,5\nc,7,1\n{name},4,4\n")
    opened(tmp_path / "*.txt").holds(expected)


@pytest.mark.parametrize("name", ["Total", "All shops", "Yhteensä", ""])
def test_a_closing_row_of_sums_is_skipped_under_any_name(read, name):
    table = read(f"{WIDE}{name},11,8|Source: us|")
    table.holds(SHOPS)
    assert "1 row of sums left out" in table.said
    assert not name or f"row 5 ({name}) of table.csv" in table.said
    table = read(f"date,a,b|2024-01-01,1,2|2024-01-02,3,5|2024-01-03,7,1|{name},11,8|")
    table.holds({"a": [1, 3, 7], "b": [2, 5, 1]})


def test_a_sum_of_the_other_samples_is_skipped_wherever_it_is(read):
    first = read("shop,wk1,wk2|World,11,8|a,1,2|b,3,5|c,7,1|")
    first.holds(SHOPS)
    assert "sum of the others: World" in first.said
    assert "row 4 (id b)" in first.source.place(1)
    read(long(SHOPS | {"Total": [11, 8]})).holds(SHOPS)
    read("day,a,b,all,c|1,1,3,11,7|2,2,5,8,1|").holds(SHOPS)
    read(WIDE + "World,11,8|", rows=":").holds(SHOPS | {"World": [11, 8]})


def test_a_total_that_also_sums_the_days_is_skipped(read):
    read(long(SHOPS) + "Total,3,19|").holds(SHOPS)


def test_a_closing_average_is_skipped_and_hides_no_total(read):
    for rows in ("Average,3.67,2.67|", "Total,11,8|Average,3.67,2.67|", "Mean,3.67,2.67|Total,11,8|"):
        read(WIDE + rows).holds(SHOPS)
    read(WIDE + "Average,4,4|").holds(SHOPS | {"Average": [4, 4]})
    read(WIDE + "Average,3.67,2.67|", rows=":").holds(SHOPS | {"Average": [3.67, 2.67]})


def test_subtotals_stop_the_run(read):
    text = "shop,wk1,wk2|a,1,2|b,3,5|North Total,4,7|c,7,1|d,2,2|South Total,9,3|Grand Total,13,10|"
    (table,) = follow_advice(lambda keys: read(text, **section(keys, "input")), match="row 8.*subtotals")
    assert len(table.ids) == 7


def test_a_sum_that_may_be_chance_is_kept(read):
    read("id,a,b,c|p,1,2,3|q,2,4,6|r,3,6,9|").holds({"p": [1, 2, 3], "q": [2, 4, 6], "r": [3, 6, 9]})
    read("day,a,b|1,1,2|2,3,5|3,7,1|4,11,8|").holds({"a": [1, 3, 7, 11], "b": [2, 5, 1, 8]})
    assert "SUM" in read("id,a,b,c|SUM,,,9|p,1,2,4|q,3,5,5|").ids
    assert len(read("id,a,b|p,1,1|q,1,1|r,1,1|s,3,3|").ids) == 4


@pytest.mark.parametrize("name", ["s", "Total"])
def test_a_sample_that_is_like_the_only_large_one_is_no_sum(read, name):
    assert len(read(f"id,a,b|p,.1,.2|q,.2,.1|r,1000,2000.1|{name},1000.1,2000|").ids) == 4


@pytest.mark.parametrize("keys", [{}, {"rows": "0:"}])
def test_the_sums_run_over_all_batches(read, monkeypatch, keys):
    monkeypatch.setattr(decoding, "FIRST_BLOCK", 900)
    monkeypatch.setattr(decoding, "BLOCK", 500)
    monkeypatch.setattr(sums, "ALL_CELLS", 10)
    header = "id," + ",".join(f"wk{week}" for week in range(12))
    rows = [f"p{row}," + ",".join(str(row * week) for week in range(12)) for row in range(100)]
    total = "Total," + ",".join(str(4950 * week) for week in range(12))
    assert read("|".join([header, *rows, total]), **keys).ids == [f"p{row}" for row in range(100)]


def test_every_file_may_close_with_its_own_sums(tmp_path):
    for file in range(12):
        rows = [f"{file}{name},{file + a},{b}" for name, (a, b) in SHOPS.items()]
        (tmp_path / f"{file:02}.csv").write_text("\n".join(["shop,x,y", *rows, f"All,{11 + 3 * file},8"]))
    table = opened(tmp_path / "*.csv")
    table.holds({f"{file}{name}": [file + a, b] for file in range(12) for name, (a, b) in SHOPS.items()})
    assert "12 rows of sums left out" in table.said


def test_without_ids_a_row_of_empty_cells_keeps_its_position(read):
    table = read("wk1,wk2|1,1|,|9,9||1.5,1|")
    table.holds({"0": [1, 1], "2": [9, 9], "3": [1.5, 1]})
    assert "rows of empty cells skipped" in table.said


def test_a_time_step_that_no_sample_has_is_left_out_at_an_end_only(read):
    text = "country,1999,2000,2001,2002,2003|A,,1,,2,|B,,3,,4,|"
    table = read(text)
    table.holds({"A": [1, NAN, 2], "B": [3, NAN, 4]})
    assert "2 time steps left out at an end, where no sample has a value: 1999, 2003" in table.said
    assert table.source.times.tolist() == [2000, 2001, 2002]
    assert "row 3 (id B)" in table.source.place(1)
    read(text, fitted=(["2002", "2003"], None)).holds({"A": [2, NAN], "B": [4, NAN]})
    read("date,a,b|2024-01-01,1,2|2024-01-02,3,4|2024-01-03,,|").holds({"a": [1, 3], "b": [2, 4]})
    read("id,a,b|p,1,|q,2,|").holds({"p": [1, NAN], "q": [2, NAN]})
