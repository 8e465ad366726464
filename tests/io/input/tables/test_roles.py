"""Which columns are the ids, the times and the values, when names mislead or the first rows do."""

import numpy as np
import polars as pl
import pytest

from tsclust.io.input.tables import decoding

from advice import follow_advice, section
from inputs import NAN, opened

DAYS = ["2024-01-02", "2024-01-03", "2024-01-04"]


def text_of(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "|" for row in rows)


@pytest.fixture
def advised(read, tmp_path_factory):
    """Follow each remedy for a text that is refused, and return what the remedies give."""

    def advised(text, match, name="table.csv", **keys):
        settings = {f"input.{key}": value for key, value in keys.items()}

        def attempt(given):
            return read(text, name, folder=tmp_path_factory.mktemp("results"), **section(given, "input"))

        return follow_advice(attempt, settings, match)

    return advised


@pytest.mark.parametrize(
    "series",
    [
        {"F": [12.1, 11.7, 11.6], "T": [17.2, 17.3, 17.1], "KO": [59.8, 59.9, 59.7]},
        {"T": [17, 18, 19], "DAY": [60.5, 61.5, 62.5], "KEY": [9.5, 9.25, 9.75], "DOW": [5.5, 5.1, 5.2]},
        {"DE": [12.1, 11.7, 11.6], "FR": [17.2, 17.3, 17.1], "NO": [59.8, 59.9, 59.7], "SE": [3, 4, 1]},
        {"ID": [40, 12, 77], "NO": [5, 9, 7], "SE": [3, 4, 1]},
        {"no": [5, 9, 7], "no2": [3, 4, 1], "o3": [8, 8, 2]},
        {"user": [0.5, 12.5, 3.25], "system": [3, 4, 1], "index": [101.5, 102, 103]},
        {"hours": [7, 5, 8], "km": [3, 4, 1], "Total": [50, 51, 49]},
    ],
)
def test_a_series_is_no_id_or_time_because_of_its_name(read, series):
    read(text_of({"Date": DAYS} | series)).holds(series)


@pytest.mark.parametrize("name", ["T", "NO", "user", "time", "index"])
def test_a_measurement_in_a_long_table_is_offered_whatever_its_name(advised, name):
    text = f"station,date,{name},RH|a,2024-01-01,3.5,80|a,2024-01-02,4.5,82|"
    text += "b,2024-01-01,20,30|b,2024-01-02,21,33|"
    one, both, _ = advised(text, f"{name}, RH all hold numbers")
    one.holds({"a": [80, 82], "b": [30, 33]})
    both.holds({"a": [[3.5, 80], [4.5, 82]], "b": [[20, 30], [21, 33]]})


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("patient,arm,day,v|1,x,1,5|2,y,1,6|3,y,2,7|1,x,2,9|", ["1", "2", "3"]),
        ("signup,customer_id,a,b|2024-01-01,10,1,2|2024-01-02,14,3,4|2024-01-03,12,5,1|", ["10", "14", "12"]),
        ("date,meter,kwh|2024-01-01,7,2|2024-01-02,7,4|2024-01-03,9,1|", ["7", "9"]),
        ("meter_no,day,v|0,1,5|0,2,6|1,1,7|1,2,9|", ["0", "1"]),
        ("sample,a,b|1.1,5,3|1.2,6,1|2.1,7,7|", ["1.1", "1.2", "2.1"]),
        ("Name,ID,BMI,Age|x,11,5,3|y,42,6,1|z,13,7,7|", ["11", "42", "13"]),
    ],
)
def test_numbers_are_ids_where_the_content_agrees(read, text, ids):
    assert read(text).ids == ids


@pytest.mark.parametrize("name", ["NO", "ID", "long", "DOW"])
def test_the_only_numbers_of_a_long_table_are_its_values(read, name):
    read(f"geo,day,{name}|a,1,30|a,2,41|b,1,7|b,2,65|").holds({"a": [30, 41], "b": [7, 65]})


def test_short_names_are_times_where_the_content_agrees(read):
    read("ID,T,V|a,0.5,1|a,1,2|b,0.5,3|b,1,4|").holds({"a": [1, 2], "b": [3, 4]})
    read("T,a,b|0,1,2|0.5,3,4|1,5,9|").holds({"a": [1, 3, 5], "b": [2, 4, 9]})
    read("T,P|21.5,1.5|19.2,3|25.1,5|").holds({"0": [21.5, 1.5], "1": [19.2, 3], "2": [25.1, 5]})
    read("site,day,T|a,1,3.5|a,2,4.5|b,1,7|b,2,6|").holds({"a": [3.5, 4.5], "b": [7, 6]})


@pytest.mark.parametrize("name", ["paperless_no", "has_phone", "promo_code"])
def test_yes_and_no_are_an_attribute(read, name):
    read(f"customer,{name},bill|p,0,5|q,1,6|r,1,2|").holds({"p": [0, 5], "q": [1, 6], "r": [1, 2]})
    read(f"{name},bill|0,5|1,6|1,2|").holds({"0": [0, 5], "1": [1, 6], "2": [1, 2]})


def test_only_a_file_like_those_of_the_ucr_archive_starts_with_classes(read, advised):
    text = "1,0.5,3|2,0.25,4|1,0.75,9|2,0.5,1|"
    without, whole = advised(text, "column 0 may be no readings", name="customers_train.csv")
    assert without.values[0].tolist() == [0.5, 3]
    assert whole.values[0].tolist() == [1, 0.5, 3]
    assert read(text, name="Gun_TRAIN.csv").source.classes(range(2)).tolist() == [b"1", b"2"]
    read("0.5,1|0.25,3|", name="SALES_TEST.tsv").holds({"0": [0.5, 1], "1": [0.25, 3]})


@pytest.mark.parametrize("keys", [{}, {"header": 1}])
def test_names_under_the_heading_time_are_ids(read, keys):
    table = read("time,0,10,20|GEN001C,0.1,0.5,0.9|GEN003C,0.9,0.5,0.1|GEN002C,0.2,0.6,0.8|", **keys)
    table.holds({"GEN001C": [0.1, 0.5, 0.9], "GEN003C": [0.9, 0.5, 0.1], "GEN002C": [0.2, 0.6, 0.8]})
    assert table.source.times.tolist() == [0, 10, 20]
    read("day,1,3,7|actin,1,2,3|tubulin,4,5,7|", **keys).holds({"actin": [1, 2, 3], "tubulin": [4, 5, 7]})


@pytest.mark.parametrize("header", ["geo,2017,2018,2019", "geo,1990,2000,2005", "land,2019,2017,2018"])
def test_a_header_of_years_is_no_sample(read, header):
    table = read(header + "|A,1,2,:|B,3,4,:|C,9,11,:|")
    assert table.ids == ["A", "B", "C"]
    assert sorted(table.values[2][~np.isnan(table.values[2])]) == [9, 11]


@pytest.mark.parametrize("header", ["dose,1,5,25", "nm,1007,1003,1012", "0,7,30"])
def test_whole_numbers_above_fractions_may_be_a_header(advised, header):
    rows = ["a,0.1,0.5,0.9", "b,0.2,0.6,0.8", "c,0.3,0.4,0.7"]
    text = "|".join([header, *(row if header.count(",") == 3 else row[2:] for row in rows)])
    with_header, without = advised(text, "row 1 may be a header")
    assert (len(with_header.ids), len(without.ids)) == (3, 4)


@pytest.mark.parametrize("keys", [{}, {"attributes": "2017..2019"}])
@pytest.mark.parametrize("placeholder", [":", "withheld"])
@pytest.mark.parametrize("head_bytes", [2**23, 3000])
def test_a_column_whose_numbers_come_late_is_kept(read, monkeypatch, keys, placeholder, head_bytes):
    monkeypatch.setattr(decoding, "FIRST_BLOCK", head_bytes)
    rows = [f"c{row},{row}.5,1,{placeholder if row < 398 else 4.5}|" for row in range(400)]
    table = read("geo,2017,2018,2019|" + "".join(rows), header=1, text_cells="gap", **keys)
    table.holds({f"c{row}": [row + 0.5, 1, NAN if row < 398 else 4.5] for row in range(400)})


def test_late_numbers_are_asked_about_where_they_make_a_doubt(advised, monkeypatch):
    monkeypatch.setattr(decoding, "FIRST_BLOCK", 500)
    long = "id,day,a,b|" + "".join(f"p,{day},1,{day if day > 97 else ''}|" for day in range(100))
    assert advised(long, "a, b all hold numbers")[0].values.tolist() == [[98, 99]]
    wide = "id,dose,wk1,wk2|" + "".join(f"p{row},{1 + (row > 97)},{row},2|" for row in range(100))
    assert advised(wide, "dose may be no readings")[1].values[-1].tolist() == [2, 99, 2]


def test_late_numbers_in_a_parquet_column_of_text(tmp_path):
    late = ["pending"] * 20 + ["1", "2", "3"]
    pl.DataFrame({"id": range(23), "a": [0.5] * 23, "b": late}).write_parquet(tmp_path / "a.parquet")
    assert opened(tmp_path / "a.parquet", text_cells="gap").values[-3:, 1].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("first", "ids", "names"),
    [
        ("date", DAYS, ["0.0", "0.5", "1.0", "1.5"]),
        ("date", DAYS, ["00:00", "06:00", "12:00", "18:00"]),
        ("week", [1, 2, 3], ["Mon", "Tue", "Wed", "Thu"]),
        ("Year", [2001, 2002, 2003], ["Jan", "Feb", "Mar"]),
        ("Year", [2001, 2002, 2003], ["Q1", "Q2", "Q3", "Q4"]),
        (
            "Jahr",
            [2001, 2002, 2003],
            ["Jan", "Feb", "Mär", "Apr", "Mai", "Jun", "Jul", "Aug", "Sep", "Okt", "Nov", "Dez"],
        ),
    ],
)
def test_a_row_whose_columns_divide_its_period_is_a_sample(read, first, ids, names):
    values = np.random.default_rng(0).random((3, len(names)))
    table = read(text_of({first: ids} | dict(zip(names, values.T, strict=True))))
    table.holds(dict(zip(map(str, ids), values, strict=True)))
    assert table.source.is_time_axis


def test_a_station_and_a_year_name_a_row_of_months(read):
    table = read("station,year,Jan,Feb|a,2001,1,2|a,2002,3,4|b,2001,5,7|")
    table.holds({"a / 2001": [1, 2], "a / 2002": [3, 4], "b / 2001": [5, 7]})


@pytest.mark.parametrize("name", ["weekday", "day_of_week", "is_weekend", "month"])
def test_a_part_of_the_date_is_no_series(read, name):
    table = read(text_of({"date": DAYS, name: [1, 1, 0], "a": [1, 2, 3], "b": [4, 5, 9]}))
    table.holds({"a": [1, 2, 3], "b": [4, 5, 9]})
    assert f"1 column of numbers left out (times or parts of the date): {name}" in table.said


@pytest.mark.parametrize("names", ["year,month", "yyyy,mm"])
def test_a_year_and_a_month_make_one_time(read, names):
    read(f"{names},tmax,tmin|2019,12,8,3|2020,01,7,2|").holds({"tmax": [8, 7], "tmin": [3, 2]})


@pytest.mark.parametrize("counts", [True, False])
def test_names_with_blanks_come_before_row_numbers(read, counts):
    rows = ["province,country,wk1,wk2", ",Chad,1,2", "Ontario,Canada,3,4", "Quebec,Canada,5,9", ",Peru,0,1"]
    if counts:
        rows = [f"{number},{row}" for number, row in zip(["", 0, 1, 2, 3], rows, strict=True)]
    table = read("|".join(rows))
    table.holds({"Chad": [1, 2], "Ontario / Canada": [3, 4], "Quebec / Canada": [5, 9], "Peru": [0, 1]})


def test_a_repeated_name_matters_only_among_the_values(read, advised):
    read("country,note,note,2000,2001|A,x,y,1,2|B,x,z,2,3|").holds({"A": [1, 2], "B": [2, 3]})
    read("Census|country,note,note,a,b|A,x,y,1,2|B,x,z,2,3|").holds({"A": [1, 2], "B": [2, 3]})
    read("id,a,a,b|p,1,2,3|", attributes="b").holds({"p": [3]})
    first, both = advised("id,a,a|p,1,2|", "both named a")
    first.holds({"p": [1]})
    both.holds({"p": [1, 2]})


def test_the_header_rows_that_pandas_writes_for_several_levels(read):
    rows = "Date,,,,|2024-01-02,1,2,3,4|2024-01-03,5,6,7,9|"
    text = "Price,Close,Close,Volume,Volume|Ticker,AA,BB,AA,BB|" + rows
    read(text, values=["Close AA", "Close BB"], time="Date").holds({"Close AA": [1, 5], "Close BB": [2, 6]})
    table = read("Price,Close,High,Low,Open|Ticker,AA,AA,AA,AA|" + rows)
    table.holds({"Close": [1, 5], "High": [2, 6], "Low": [3, 7], "Open": [4, 9]})
    table = read("Site,N,N,S,S|Kind,x,x,x,y|Depth,a,b,a,a|" + rows)
    table.holds({"N x a": [1, 5], "N x b": [2, 6], "S x a": [3, 7], "S y a": [4, 9]})


@pytest.mark.parametrize(
    ("text", "keys", "match"),
    [
        ("id,latitude,a,b|p,45.1,1,2|q,46.2,3,4|", {}, "may be no readings"),
        ("id,zip,lat,a|p,1234,1.5,2|q,4321,3.5,4|", {"exclude": "lat"}, "may be no readings"),
        ("Vertrag,a,b|4711,1,2|1203,3,4|9921,1,1|", {}, "may be no readings"),
        ("id,a,b|p,1,2|q,1,3|p,3,4|", {}, "the same id"),
        ("id,lot,a,b|p,x,1,2|q,x,1,3|p,y,3,4|", {"id": "id"}, "the same id"),
        ("date,1,2,3|2024-01-01,5,3,4|2024-01-02,1,9,2|", {}, "layout is unclear"),
        ("x,day,v|7,1,1|7,2,2|8,1,1|8,2,3|", {}, "layout is unclear"),
        ("gene,pos,v|a,1,1|a,2,2|b,1,1|b,2,3|", {}, "has a row for each"),
        ("x,y,v|7,1,1|7,2,2|8,1,5|8,2,3|", {"layout": "long"}, "clearly the time"),
        ("x,day,v|7,1,1|7,2,2|8,1,5|8,2,3|", {"layout": "long"}, "clearly the id"),
        ("id,day,week,v|p,1,3,1|p,2,4,2|q,1,3,5|q,2,4,7|", {}, "may each be the time"),
        ("x,y,day,v|a,c,1,1|a,c,1,2|a,d,1,3|b,c,2,4|", {}, "may each name the samples"),
        ("id,a,b|p,1,2|", {"layout": "wide", "time": "a"}, "does not apply"),
        ("id,a,b|p,1,2|", {"header": 9}, "no row 9"),
        ("id,a,b|p,1,2|", {"step": "1"}, "needs times"),
        ("id,a,b|p,1,2|", {"rows": "5:"}, "chooses no row"),
        ("id,a,b|" + "x" * 300 + ",1,2|", {}, "over 256 bytes"),
    ],
)
def test_each_remedy_gets_further(advised, text, keys, match):
    advised(text, match, **keys)


def test_parts_of_unequal_precision_are_read_with_either_remedy(tmp_path):
    for name, dtype in (("a", pl.Float32), ("b", pl.Float64)):
        frame = pl.DataFrame({"id": [name], "x": [0.5], "y": [2.0]}).cast({"x": dtype, "y": dtype})
        frame.write_parquet(tmp_path / f"{name}.parquet")
    tables = follow_advice(lambda given: opened(tmp_path / "*.parquet", **section(given, "input")).values)
    assert [values.dtype for values in tables] == [np.float64, np.float32]


def test_an_empty_column_that_is_named_like_an_id_is_left_out(read):
    read("id,name,income,rooms|a,,1.5,2|b,,2.5,3|").holds({"a": [1.5, 2], "b": [2.5, 3]})


def test_a_series_named_like_a_part_of_the_date_is_asked_about(advised):
    dates = [*DAYS, "2024-01-05"]
    text = text_of({"date": dates, "weekday": [1, 2, 3, 4], "KO": [5.5, 6.5, 7, 8], "DAY": [3, 21, 9, 14]})
    assert [table.ids for table in advised(text, "DAY may be parts of the date")] == [["KO"], ["KO", "DAY"]]


def test_scattered_numbers_under_id_are_asked_about_only_among_their_like(advised, read):
    table = {"team": ["early", "mid", "late"], "ID": [52, 17, 39], "rent": [20, 61, 33], "area": [41, 30, 8]}
    found = advised(text_of(table), "team and ID may each name")
    assert [each.values.shape for each in found] == [(3, 2), (3, 3)]
    assert read(text_of(table | {"ID": [5200, 1700, 3900]})).ids == ["5200", "1700", "3900"]
