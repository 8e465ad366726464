import datetime

import numpy as np
import pytest

from tsclust.errors import UserError
from tsclust.io.input.tables import decoding, placing, spill_buffer

from advice import follow_advice, section
from inputs import NAN, opened


def long(times, column="time"):
    """One sample whose readings count from 1."""
    return f"id;{column};value|" + "".join(f"p;{time};{value}|" for value, time in enumerate(times, 1))


def test_missing_days_are_placed_by_time_never_by_position(read):
    table = read("patient,day,count|10,4,8|9,2,2|10,1,5|9,4,4|9,1,1|10,2,6|9,3,3|")
    table.holds({"9": [1, 2, 3, 4], "10": [5, 6, NAN, 8]})
    assert table.source.times.tolist() == [1, 2, 3, 4]
    assert table.source.place(1, 2).endswith("table.csv, id 10, time 3")


@pytest.mark.parametrize("duplicates", ["mean", "sum", "first", "last"])
def test_shuffled_readings_match_a_plain_pivot(read, monkeypatch, duplicates):
    monkeypatch.setattr(placing, "WINDOW_VALUES", 100)
    monkeypatch.setattr(spill_buffer, "HELD_BYTES", 1000)
    monkeypatch.setattr(decoding, "FIRST_BLOCK", 2000)
    monkeypatch.setattr(decoding, "BLOCK", 1000)
    rows = np.random.default_rng(1).integers(0, [12, 20, 99, 99], (500, 4))
    cells = {}
    for sample, day, *values in rows.tolist():
        cells.setdefault((sample, day), []).append(values)
    expected = np.full((12, 20, 2), NAN)
    for cell, values in cells.items():
        merged = {"mean": np.mean(values, axis=0), "sum": np.sum(values, axis=0)}
        expected[cell] = (merged | {"first": values[0], "last": values[-1]})[duplicates]
    text = "id,day,a,b|" + "".join("P{},{},{},{}|".format(*row) for row in rows)
    table = read(text, values=["a", "b"], duplicates=duplicates)
    table.holds({f"P{sample}": expected[sample] for sample in range(12)})
    assert table.source.channel_names == ["a", "b"]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d %B %Y"),
        *("%b %d, %Y", "%Y%m%d", "%Y年%m月%d日", "%Y-%m-%dT08:00:00Z", "%Y-%m-%d 08:00:00.250+02:00"),
        *("%m/%d/%Y 8:00 PM", "%d.%m.%Y 08:00", "%Y-%m-%d 08:00:00 UTC"),
        *("%m/%d/%Y, 8:00:00 AM", "%A, %B %d, %Y", "%a %d/%m/%Y", "%a, %d %b %Y 08:00:00 GMT", "%d. %m. %Y"),
        *("%d%b%Y", "%d%b%Y:08:00:00", "%B %dth, %Y", "%Y-%m-%d 08:00:00,250"),
        *("%Y%m%d08", "%Y%m%d0830", "%Y%m%d083000"),
    ],
)
def test_date_spellings(read, form):
    days = [datetime.date(2024, 1, 30), datetime.date(2024, 1, 31), datetime.date(2024, 2, 2)]
    table = read(long(day.strftime(form) for day in days))
    table.holds({"p": [1, 2, NAN, 3]})
    assert table.source.times.astype("M8[D]")[[0, 1, 3]].tolist() == days


@pytest.mark.parametrize(
    ("times", "step"),
    [
        ([0, 7, 21], "7"),
        ([0.1, 0.2, 0.4], "0.1"),
        (["Day 1", "Day 2", "Day 4"], "1"),
        (["30 min", "1 h", "2 h"], "30"),
        (["Day 7", "Week 2", "Week 4"], "7"),
        (["Month 6", "Year 1", "Year 2"], "6"),
        (["2023M11", "2023M12", "2024M02"], "1mo"),
        (["202403132300", "202403140000", "202403140200"], "1h"),
        (["45363.9583333333", "45364", "45364.0833333333"], "1h"),
        (["2023-11", "2023-12", "2024-02"], "1mo"),
        (["Nov 2023", "Dec 2023", "Feb 2024"], "1mo"),
        (["2024-01-31", "2024-02-29", "2024-04-30"], "1mo"),
        (["2023 Q3", "2023 Q4", "2024 Q2"], "3mo"),
        (["2023-W51", "2023-W52", "2024-W02"], "7d"),
        (["23:00-23:15", "23:15-23:30", "23:45-00:00"], "15min"),
        (["11:00 AM", "12:00 PM", "2:00 PM"], "1h"),
        (["2024-03-01 18:00", "2024-03-02 18:00", "2024-03-04 17:00"], "1d"),
        (["2024-03-31T01:00+01:00", "2024-03-31T03:00+02:00", "2024-03-31T05:00+02:00"], "1h"),
        (["2024-03-01", "02.03.2024", "4 March 2024"], "1d"),
    ],
)
def test_the_step_is_found_and_one_that_all_lack_is_a_gap(read, times, step):
    table = read(long(times))
    table.holds({"p": [1, 2, NAN, 3]})
    assert f"steps of {step} " in table.said


def test_years_with_weeks_run_on_over_the_new_year(read):
    table = read(long([202351, 202352, 202402], "week"))
    table.holds({"p": [1, 2, NAN, 3]})
    assert table.source.attribute_names[2] == "2024-01-01"
    assert read(long([202351, 202352, 202354], "step")).source.attribute_names[0] == "202351"


def test_months_among_days_are_refused(read):
    with pytest.raises(UserError, match=r"'Month 3'.*one unit"):
        read(long(["Day 1", "Day 7", "Month 3"]))


def test_jitter_does_not_make_the_grid_finer(read):
    seconds = 1_700_000_000 + 60 * np.arange(500) + np.random.default_rng(0).integers(-3, 4, 500)
    read(long(seconds)).holds({"p": range(1, 501)})


def test_dates_that_read_two_ways(read, monkeypatch):
    text = long(["01/02/2024", "01/03/2024", "01/05/2024"])
    with pytest.raises(UserError, match=r"01/02/2024.*input\.dates"):
        read(text)
    assert read(text, dates="day-first").source.attribute_names[-1] == "2024-05-01"
    assert read(text, dates="month-first").source.attribute_names[-1] == "2024-01-05"
    monkeypatch.setattr(decoding, "FIRST_BLOCK", 70)
    assert read(text + "p;01/06/2024;4|p;01/13/2024;5|").source.length == 12


def test_a_given_step_gathers_the_readings_within_it(read):
    text = long(["2024-01-01 23:00", "2024-01-01 09:00", "2024-01-02 01:00", "2024-01-04 12:00"])
    read(text, step="1d", duplicates="mean").holds({"p": [1.5, 3, NAN, 4]})
    read(text, step="1d", duplicates="first").holds({"p": [2, 3, NAN, 4]})
    read(text, step="1mo", duplicates="last").holds({"p": [4]})
    read(long([0, 2, 4], "day"), step="1d").holds({"p": [1, NAN, 2, NAN, 3]})


def test_series_may_start_at_their_own_first_reading(read):
    text = "id,date,v|p,2024-01-01,|p,2024-01-02,1|p,2024-01-04,2|q,2025-06-07,3|q,2025-06-08,4|"
    table = read(text, align="first")
    table.holds({"p": [1, NAN, 2], "q": [3, 4, NAN]})
    assert table.source.attribute_names == ["0d", "1d", "2d"]


def test_the_id_is_the_fewest_columns_that_tell_readings_apart(read):
    rows = [
        f"2024-0{month}-01,{region},{state},{purpose},{month}|"
        for region, state in (("A", "X"), ("B", "X"), ("C", "Y"))
        for purpose in ("work", "fun")
        for month in (1, 4)
    ]
    table = read("Quarter,Region,State,Purpose,Trips|" + "".join(rows))
    table.holds({f"{region} / {purpose}": [1, 4] for region in "ABC" for purpose in ("fun", "work")})


def test_ids_that_look_the_same_are_one_sample(read):
    read("id,day,v|Zoë B,1,1|Zoe\u0308\u00a0B ,2,2|Zoë B,3,3|").holds({"Zoë B": [1, 2, 3]})


def test_date_and_clock_in_two_columns(read):
    read("id,Time,Date,v|p,23:30,2024-01-01,1|p,00:00,2024-01-02,2|").holds({"p": [1, 2]})
    read("id,date,hour,v|p,2024-01-01,23,1|p,2024-01-01,24,2|p,2024-01-02,1,3|").holds({"p": [1, 2, 3]})


def test_each_metric_of_a_host_is_a_sample(read):
    table = read("time,host,metric,value|1,a,cpu,1|1,a,disk,2|2,a,cpu,3|2,a,disk,4|1,b,cpu,5|1,b,disk,6|")
    table.holds({"a / cpu": [1, 3], "a / disk": [2, 4], "b / cpu": [5, NAN], "b / disk": [6, NAN]})


def test_choices_in_a_long_table(read):
    text = "id,day,v,w,ok|p,1,1,2,1|p,2,2,2,1|p,3,3,2,1|q,1,4,5,1|q,2,5,5,0|q,3,6,5,1|"
    table = read(text, weight="w", exclude=["ok", "2"], rows="1:")
    table.holds({"q": [4, 6]})
    assert table.source.weights(range(1)).tolist() == [5]
    read(text, values="v", rows="ok", attributes="2..3").holds({"p": [2, 3], "q": [NAN, 6]})
    read(text, fitted=(["1", "2"], ["v"])).holds({"p": [1, 2], "q": [4, 5]})


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (long([1, 2, 1]), {}, r"row 2 and row 4: p has two readings.*input\.duplicates"),
        ("id,test,day,v|p,a,1,1|p,b,1,2|p,a,2,2|", {}, r"add test to input\.id"),
        ("id,day,lat,a,b|p,1,45.5,1,2|p,2,45.5,3,4|", {}, r": a, b all hold numbers.*input\.values=b"),
        ("x,day,v|7,1,1|7,2,2|8,1,1|8,2,3|", {}, r"input\.layout=long input\.id=x"),
        ("gene,pos,v|a,1,1|a,2,2|b,1,1|b,2,3|", {}, r"input\.id=gene input\.time=pos"),
        ("id,day,target,price|p,1,1,5|p,2,2,6|", {}, "target, price all hold numbers"),
        (long(["2024-01-01", "2024-01-02", "2024-02-30"]), {}, "row 4, column time: '2024-02-30' is no time"),
        (long(["2024-01-01", "2024-01-02", "2424-01-03"]), {}, "to 2424-01-03 there are 146,100 steps"),
        (long([0, 0.37, 1.9, 2.45, 7.01]), {}, r"unevenly spaced.*input\.step"),
        (long(["2024-01-01", "2024-01-02"]), {"step": 1}, "does not suit the times"),
        ("id,day,v,w|p,1,1,2|p,2,2,3|", {"weight": "w"}, "w differs between the rows of p"),
        (long([1, 2]), {"values": "valu"}, "Did you mean value"),
        (long([1, 2]), {"sheet": "one"}, r"input\.sheet does not apply"),
    ],
)
def test_what_cannot_be_placed_is_named(read, text, keys, message):
    with pytest.raises(UserError, match=message):
        read(text, **keys)


def test_a_column_for_each_sample(read):
    text = "Date;Berri 1;Brébeuf (données);Parc|13/01/2012;35;;1|11/01/2012;83;;2|10/01/2012;9;;3|"
    table = read(text, saved_as="latin-1")
    table.holds({"Berri 1": [9, 83, NAN, 35], "Brébeuf (données)": [NAN] * 4, "Parc": [3, 2, NAN, 1]})
    read("day,a,Total|1,2,2|2,3,3|", values=":").holds({"a": [2, 3], "Total": [2, 3]})
    read("a,b|1,2|3,4|", layout="columns").holds({"a": [1, 3], "b": [2, 4]})


@pytest.mark.parametrize("groups", [",Jan,Jan,März,März", ",Jan,,März,"])
def test_two_header_rows_are_joined(read, groups):
    table = read(groups + "|[kWh],SA,WT,SA,WT|00:00-00:15,1,2,3,4|00:15-00:30,5,6,7,8|")
    table.holds({"Jan SA": [1, 5], "Jan WT": [2, 6], "März SA": [3, 7], "März WT": [4, 8]})


def test_a_file_for_each_sample(tmp_path):
    (tmp_path / "cpu.csv").write_text("timestamp,value\n2014-02-14 14:30:00,1\n2014-02-14 14:35:00,2\n")
    times = ["01:59", "02:05", "02:05", "02:14"]
    (tmp_path / "disk.csv").write_text(
        "timestamp,value\n" + "".join(f"2014-03-09 {time},{value}\n" for value, time in enumerate(times))
    )
    with pytest.raises(UserError, match=r"disk\.csv, row 3 and row 4"):
        opened(tmp_path / "*.csv", align="first", step="5min")
    table = opened(tmp_path / "*.csv", align="first", step="5min", duplicates="mean")
    table.holds({"cpu": [1, 2, NAN, NAN], "disk": [0, 1.5, NAN, 3]})


@pytest.mark.parametrize(
    "odd",
    [
        "date,kwh|2024-01-01,7|2024-01-03,8",
        "date,kwh\r|2024-01-01,7\r|2024-01-03,8\r|",
        "Export||KWH;Date|7;2024-01-01|8;2024-01-03|",
        "date,kwh|2024-01-01,7||2024-01-03,8|||",
        "date,kwh|2024-01-01,7|2024-01-02,n/a|2024-01-03,8|",
        "date,kwh|2024-01-01,7|2024-01-03,8|Total,15|",
    ],
)
def test_a_file_among_many_reads_as_it_would_alone(tmp_path, odd):
    expected = {f"m{file}": [file, 0.5, 2] for file in range(9)} | {"m5": [7, NAN, 8]}
    for file in range(9):
        text = odd if file == 5 else f"date,kwh|2024-01-01,{file}|2024-01-02,0.5|2024-01-03,2|"
        (tmp_path / f"m{file}.csv").write_bytes(text.replace("|", "\n").encode())
    opened(tmp_path / "*.csv").holds(expected)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("2024-01-01,3", r"m3.csv, row 2 and row 4: m3 has two readings"),
        ("soon,3", r"m3.csv, row 4, column date: 'soon'"),
        (",3", r"m3.csv, row 4, column date: the cell"),
        ("2024-01-03,high", r"m3.csv, row 4, column kwh: 'high'"),
    ],
)
def test_a_fault_among_many_files_is_named_by_file_and_row(tmp_path, last, message):
    for file in range(6):
        rows = ["date,kwh", "2024-01-01,1", "2024-01-02,2", last if file == 3 else "2024-01-03,3"]
        (tmp_path / f"m{file}.csv").write_text("\n".join(rows))
    with pytest.raises(UserError, match=message):
        opened(tmp_path / "*.csv")


def test_files_with_titles_of_their_own(tmp_path):
    for file in range(4):
        title = f"Station {'x' * file}\n" * (1 + (file == 2))
        (tmp_path / f"m{file}.csv").write_text(f"{title}date,kwh\n2024-01-01,{file}\n2024-01-02,0.5\n")
    opened(tmp_path / "*.csv").holds({f"m{file}": [file, 0.5] for file in range(4)})


@pytest.mark.parametrize("ids", [["P1", "P02", "P2", "P10"], ["P", "P2", "P10", "Q1"], ["-1", "-02", "-10"]])
def test_digits_in_ids_count_as_numbers(read, ids):
    assert read("id,day,value|" + "".join(f"{name},1,5|{name},2,6|" for name in ids[::-1])).ids == ids


def test_times_that_never_repeat(tmp_path):
    times = np.datetime64("2024-01-01T00:00:00") + np.arange(70_000)
    rows = (f"p,{time},{value}\n" for value, time in enumerate(times.astype(str)))
    (tmp_path / "a.csv").write_text("id,time,value\n" + "".join(rows))
    table = opened(tmp_path / "a.csv")
    table.holds({"p": np.arange(70_000)})
    np.testing.assert_array_equal(table.source.times, times)


@pytest.mark.parametrize(
    ("dates", "keys", "names"),
    [
        (["2024-01-15", "2024-02-15", "2024-04-15"], {}, ["01-15", "02-15", "03-15", "04-15"]),
        (["2024-01-15", "2024-02-15", "2024-04-15"], {"step": "1mo"}, ["01-15", "02-15", "03-15", "04-15"]),
        (["2024-01-31", "2024-02-29", "2024-04-30"], {}, ["01-31", "02-29", "03-31", "04-30"]),
        (["2024-01-30", "2024-02-29", "2024-04-30"], {}, ["01-30", "02-29", "03-30", "04-30"]),
        (["2024-01-02", "2024-02-01", "2024-04-03"], {}, ["01", "02", "03", "04"]),
        (["2024-01-01", "2024-02-01", "2024-04-01"], {}, ["01-01", "02-01", "03-01", "04-01"]),
    ],
)
def test_monthly_readings_show_their_dates_or_their_months(read, dates, keys, names):
    table = read(long(dates), **keys)
    table.holds({"p": [1, 2, NAN, 3]})
    assert table.source.attribute_names == [f"2024-{name}" for name in names]


IRREGULAR = "patient,day,value|" + "".join(
    f"p{patient},0,1|p{patient},{180 + patient},2|p{patient},{3000 + patient},3|" for patient in range(40)
)
APART = "id,date,v|" + "".join(
    f"p{year},{year}-01-0{day},{day}|" for year in range(1950, 2000) for day in (1, 2)
)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (IRREGULAR, {}),
        (IRREGULAR, {"align": "first"}),
        (APART, {}),
        (long(["2024-01-01", "2024-01-02", "2424-01-03"]), {"duplicates": "last"}),
        (long([0, 0.37, 1.9, 2.45, 7.01]), {}),
        (long([0, 3.7e-7, 1.9e-6, 2.45e-6, 7.01e-6]), {}),
        (long(["2024-01-01", "2024-01-02"]), {"step": 1}),
        (long([1, 2]), {"step": "1h"}),
        (long(["10:00", "10:30"]), {"step": "1mo"}),
        (long([1, 2, 1]), {}),
        (long([1, 2]), {"timezone": "UTC"}),
        (long(["01/02/2024", "01/03/2024"]), {}),
        ("id,test,day,v|p,a,1,1|p,b,1,2|p,a,2,2|", {}),
        ("id,day,v,ok|p,1,1,0|p,2,2,0|", {"rows": "ok", "values": "v"}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_each_piece_of_advice_on_times_leads_to_samples(read, text, keys):
    settings = {f"input.{key}": value for key, value in keys.items()}
    for table in follow_advice(lambda keys: read(text, **section(keys, "input")), settings):
        assert np.isfinite(table.values).any(axis=1).all()


def test_aligning_is_advised_where_it_helps(read):
    aligned, _ = follow_advice(lambda keys: read(APART, **section(keys, "input")))
    assert aligned.values.tolist() == [[1, 2]] * 50
