import numpy as np
import pytest

from tsclust.errors import UserError

from inputs import NAN, opened

CUSTOMERS = (
    "customer_id,region,income,rooms,cars,active,share|"
    "10,north,52000,3,1,yes,2|11,south,48000,4,0,no,1|12,north,61000,2,2,yes,0.5|13,south,39000,5,1,yes,1|"
)


def test_ids_and_text_are_no_attributes(read):
    table = read(CUSTOMERS)
    assert table.ids == ["10", "11", "12", "13"]
    assert table.source.attribute_names == ["income", "rooms", "cars", "share"]
    assert not table.source.is_time_axis
    assert "left out: region, active" in table.said
    assert table.source.place(1, 1).endswith("table.csv, row 3 (id 11), attribute rooms")


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({"attributes": ["Cars", "income"]}, ["cars", "income"]),
        ({"attributes": "income..cars"}, ["income", "rooms", "cars"]),
        ({"attributes": ["3:5", 6]}, ["rooms", "cars", "share"]),
        ({"exclude": ["rooms", 6]}, ["income", "cars"]),
        ({"attributes": ":", "exclude": "rooms..cars"}, ["income", "share"]),
    ],
)
def test_attributes_are_chosen_by_name_position_or_range(read, keys, names):
    first = {"income": 52000, "rooms": 3, "cars": 1, "share": 2}
    table = read(CUSTOMERS, **keys)
    assert table.source.attribute_names == names
    assert table.values[0].tolist() == [first[name] for name in names]


def test_rows_and_weights(read):
    read(CUSTOMERS + "14,,oops,,,,|", rows="1:3", attributes="rooms").holds({"11": [4], "12": [2]})
    table = read(CUSTOMERS, rows="active", weight="share", id=[], exclude="customer_id", dtype="float32")
    table.holds({"0": [52000, 3, 1], "2": [61000, 2, 2], "3": [39000, 5, 1]})
    assert table.source.weights(range(3)).tolist() == [2, 0.5, 1]
    assert table.values.dtype == np.float32


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,latitude,a,b|p,45.1,1,2|q,46.2,3,4|", r"latitude may be no readings.*input\.exclude=latitude"),
        ("Vertrag,a,b|4711,1,2|1203,3,4|9921,1,1|", r"Vertrag may be no readings.*input\.id=Vertrag"),
        ("id,tariff,a|p,01,2|q,12,3|", "tariff may be no readings"),
        ("id,mass,a|p,5 kg,2|q,6 kg,3|", "'5 kg' is not a number"),
        ("1,0.5,0.1|2,0.2,0.9|3,0.7,0.3|", "column 0 may be no readings"),
        ("id,age,wk1,wk2,wk3|p,31,1,2,3|q,45,3,4,1|", "age may be no readings"),
        ("id,a,b|p,1,2|q,1,3|p,3,4|", r"row 2 and row 4 have the same id, p.*input\.time"),
        ("date,1,2,3|2024-01-01,5,3,4|2024-01-02,1,9,2|", r"input\.layout=columns.*input\.layout=wide"),
    ],
)
def test_a_doubtful_column_stops_the_run(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_doubt_can_be_settled_either_way(read):
    text = "id,latitude,a|p,45.5,1|q,46.5,3|"
    read(text, exclude="latitude").holds({"p": [1], "q": [3]})
    read(text, attributes=":").holds({"p": [45.5, 1], "q": [46.5, 3]})


def test_leading_columns_beside_a_run_of_weeks(read):
    table = read(
        "year,artist,track,time,date.entered,wk1,wk2,wk3,wk4|2000,A,One,4:22,2000-02-26,87,NA,72,NA|"
        '2000,A,"Two, too",3:15,2000-09-02,91,87,NA,NA|2000,B,One,3:53,2000-04-08,81,70,68,NA|'
    )
    table.holds({"A / One": [87, NAN, 72], "A / Two, too": [91, 87, NAN], "B / One": [81, 70, 68]})
    assert table.source.is_time_axis
    assert table.source.times.tolist() == [1, 2, 3]


def test_columns_are_placed_by_their_time(read):
    read("id,day10,day2,day1|p,3,2,1|").holds({"p": [1, 2, 3]})
    read("id,day 0,day -1,day 1|p,2,1,3|").holds({"p": [1, 2, 3]})
    read("id,Nov,Dec,Jan|p,3,2,1|").holds({"p": [3, 2, 1]})
    text = "id,2024-01-04,2024-01-01,2024-01-02|p,4,1,2|q,7,,5|"
    read(text, step="1d").holds({"p": [1, 2, NAN, 4], "q": [NAN, 5, NAN, 7]})
    read(text, align="first").holds({"p": [1, 2, NAN, 4], "q": [5, NAN, 7, NAN]})


def test_daily_profiles_are_named_by_meter_and_date(read):
    table = read("meter,date,h1,h2|m,2024-01-01,1,2|m,2024-01-02,3,4|n,2024-01-01,5,6|")
    table.holds({"m / 2024-01-01": [1, 2], "m / 2024-01-02": [3, 4], "n / 2024-01-01": [5, 6]})


def test_numbered_columns_are_a_time_axis_only_on_one_scale(read):
    assert read("id,x1,x2,x3|p,1,2,3|q,2,4,1|").source.is_time_axis
    assert not read("id,x1,x2,x3|p,1,2000,3|q,2,4000,1|").source.is_time_axis


def test_the_first_column_of_a_ucr_file_is_its_class(read):
    text = "1\t12\t18\t11|1\t12\tNaN\t9|2\t8\t5\tNaN|2\t3\t9\t4|"
    table = read(text, name="Loop_TRAIN.tsv")
    table.holds({"0": [12, 18, 11], "1": [12, NAN, 9], "2": [8, 5, NAN], "3": [3, 9, 4]})
    assert table.source.classes(range(4)).tolist() == [b"1", b"1", b"2", b"2"]
    with pytest.raises(UserError, match="column 0 may be no readings"):
        read(text, name="loop.tsv")


def test_the_parts_of_a_glob_are_joined_by_column_name(tmp_path):
    (tmp_path / "1.csv").write_text("id,a,b\np,1,2\nq,3,4\n")
    (tmp_path / "2.csv").write_text("B;ID;A\n6,5;r;5\n")
    table = opened(tmp_path / "*.csv")
    table.holds({"p": [1, 2], "q": [3, 4], "r": [5, 6.5]})
    assert {tmp_path / "1.csv", tmp_path / "2.csv"} < set(table.source.files)
    (tmp_path / "3.csv").write_text("id,a\ns,1\n")
    with pytest.raises(UserError, match=r"3\.csv has no column b"):
        opened(tmp_path / "*.csv")


def test_a_fitted_model_picks_its_attributes_from_a_changed_table(read):
    text = "latitude,Rooms,id,extra,income|45.1,3,p,oops,50|46.2,4,q,7,60|"
    read(text, fitted=(["income", "rooms"], None)).holds({"p": [50, 3], "q": [60, 4]})
    with pytest.raises(UserError, match="lacks the attributes cars"):
        read(text, fitted=(["income", "cars", "rooms"], None))
