from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from tsclust.errors import UserError

from advice import follow_advice, section
from inputs import NAN, opened

CHANGES = [
    ("Europe/Berlin", "2024-10-27"),
    ("Europe/Berlin", "2024-03-31"),
    ("America/New_York", "2024-11-03"),
    ("America/New_York", "2024-03-10"),
    ("Australia/Adelaide", "2024-04-07"),
]


def around(zone, date, minutes=30):
    """Return the local times of the three days around a date, by the standard library."""
    start = datetime.fromisoformat(date).replace(tzinfo=ZoneInfo(zone)) - timedelta(days=1)
    end = (start + timedelta(days=3)).astimezone(UTC)
    times = (start.astimezone(UTC) + timedelta(minutes=minutes * step) for step in range(200))
    return [time.astimezone(ZoneInfo(zone)) for time in times if time < end]


def check_by_wall_clock(table, times, minutes=30):
    """Check a sample whose readings count from 0."""
    walls = [time.replace(tzinfo=None) for time in times]
    axis = [walls[0] + timedelta(minutes=minutes * step) for step in range(3 * 1440 // minutes)]
    means = [np.mean([at for at, wall in enumerate(walls) if wall == step] or NAN) for step in axis]
    table.holds({"p": means})
    assert table.source.times.tolist() == axis
    assert table.source.attribute_names == [f"{step:%Y-%m-%d %H:%M}" for step in axis]


def long(times):
    return "id,time,value|" + "".join(f"p,{time},{value}|" for value, time in enumerate(times))


def by_hour(times, number):
    """Return a table with a column of dates, and one of hours that `number` gives from a day's times."""
    rows = []
    for value, time in enumerate(times):
        day = [at for at, other in enumerate(times) if other.date() == time.date()]
        rows.append(f"p,{time.date()},{number(time, day.index(value))},{value}|")
    return "id,date,hour,value|" + "".join(rows)


@pytest.mark.parametrize(("zone", "date"), CHANGES)
@pytest.mark.parametrize(
    "spell",
    [
        lambda time: f"{time:%Y-%m-%d %H:%M}",
        lambda time: time.isoformat(),
        lambda time: f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        lambda time: int(time.timestamp()),
    ],
    ids=["local", "offsets", "utc", "unix"],
)
def test_the_short_day_has_a_gap_and_the_repeated_hour_is_averaged(read, zone, date, spell):
    times = around(zone, date)
    check_by_wall_clock(read(long(map(spell, times)), timezone=zone), times)


@pytest.mark.parametrize(("zone", "date"), CHANGES[:4])
@pytest.mark.parametrize(
    "number",
    [lambda _, at: at + 1, lambda _, at: at, lambda time, _: time.hour + 1, lambda time, _: time.hour],
    ids=["counted from 1", "counted from 0", "clock from 1", "clock from 0"],
)
def test_a_column_of_hours(read, zone, date, number):
    times = around(zone, date, 60)
    check_by_wall_clock(read(by_hour(times, number), timezone=zone), times, 60)


def test_a_clock_change_is_named_with_a_zone_that_fits(read):
    times = around("Europe/London", "2024-10-27")
    text = long(f"{time:%Y-%m-%d %H:%M}" for time in times)
    for keys in ({}, {"input.timezone": "Asia/Tokyo"}):
        tables = follow_advice(
            lambda keys: read(text, **section(keys, "input")), keys, "clock change.*London"
        )
        check_by_wall_clock(tables[0], times)
    times = around("America/New_York", "2024-11-03", 60)
    text = by_hour(times, lambda _, at: at + 1)
    for keys in ({}, {"input.timezone": "Europe/Berlin"}):
        (table,) = follow_advice(lambda keys: read(text, **section(keys, "input")), keys, "has 25 hours")
        check_by_wall_clock(table, times, 60)


@pytest.mark.parametrize("extra", ["2024-10-27 02:00", "2024-10-27 05:00"])
def test_a_zone_excuses_no_other_duplicate(read, extra):
    times = [f"{time:%Y-%m-%d %H:%M}" for time in around("Europe/Berlin", "2024-10-27")]
    with pytest.raises(UserError, match=f"two readings.*{extra}"):
        read(long([*times, extra]), timezone="Europe/Berlin")


@pytest.mark.parametrize("duplicates", ["mean", "sum", "first", "last"])
def test_the_repeated_hour_is_averaged_whatever_becomes_of_duplicates(read, duplicates):
    times = around("Europe/Berlin", "2024-10-27")
    keys = {"timezone": "Europe/Berlin", "duplicates": duplicates}
    check_by_wall_clock(read(long(f"{time:%Y-%m-%d %H:%M}" for time in times), **keys), times)
    columns = "time,p|" + "".join(f"{time.isoformat()},{value}|" for value, time in enumerate(times))
    check_by_wall_clock(read(columns, layout="columns", **keys), times)


@pytest.mark.parametrize("has_both_passes", [True, False])
@pytest.mark.parametrize(("step", "readings"), [("15min", 2), ("1h", 8), ("observed", 2)])
def test_a_steady_load_has_the_same_sum_in_the_repeated_hour(read, step, readings, has_both_passes):
    times = [time for time in around("Europe/Berlin", "2024-10-27", 15) if has_both_passes or not time.fold]
    text = "id,time,a,b|" + "".join(f"p,{time:%Y-%m-%d %H:%M},1,3|" for time in times) * 2
    table = read(text, timezone="Europe/Berlin", duplicates="sum", step=step, values=["a", "b"])
    assert (table.values == [readings, 3 * readings]).all()


@pytest.mark.parametrize("step", ["2h", "3h"])
def test_steps_longer_than_the_repeated_hour_keep_the_total(read, step):
    times = around("Europe/Berlin", "2024-10-27", 60)
    table = read(
        long(time.isoformat() for time in times), timezone="Europe/Berlin", step=step, duplicates="sum"
    )
    assert table.values.sum() == sum(range(len(times)))


def test_daily_sums_are_those_of_local_days(read):
    times = around("Europe/Berlin", "2024-10-27", 60)
    sums = {"p": [sum(range(24)), sum(range(24, 49)), sum(range(49, 73))]}
    read(long(time.isoformat() for time in times), step="1d", duplicates="sum").holds(sums)
    keys = {"step": "1d", "duplicates": "sum", "timezone": "europe/berlin"}
    read(by_hour(times, lambda _, at: at + 1), **keys).holds(sums)


@pytest.mark.parametrize(
    "offsets", [["+01:00"] * 3, ["+01:00", "+01:00", "+02:00"], ["+0530"] * 3, ["-03:30"] * 3, ["Z"] * 3]
)
@pytest.mark.parametrize("clock", ["00:00", "23:00"])
def test_dates_with_offsets_stay_local(read, offsets, clock):
    dates = ["2024-03-30", "2024-03-31", "2024-04-01"]
    table = read(long(f"{date}T{clock}:00{offset}" for date, offset in zip(dates, offsets, strict=True)))
    table.holds({"p": [0, 1, 2]})
    assert table.source.attribute_names == dates


def test_clock_times_are_shown_at_the_files_own_offset(read):
    table = read(long(f"2024-01-01T0{hour}:00+05:30" for hour in range(2)))
    assert table.source.attribute_names == ["2024-01-01 00:00", "2024-01-01 01:00"]


def test_a_typed_column_with_a_zone(tmp_path):
    times = around("Europe/Berlin", "2024-10-27")
    stored = pl.Series([time.astimezone(UTC) for time in times]).dt.convert_time_zone("Europe/Berlin")
    frame = pl.DataFrame({"id": "p", "time": stored, "value": np.arange(len(times), dtype=float)})
    frame.write_parquet(tmp_path / "a.parquet")
    check_by_wall_clock(opened(tmp_path / "a.parquet", timezone="Europe/Berlin"), times)
    frame.filter(pl.col("time").dt.time() == pl.time(0)).write_parquet(tmp_path / "b.parquet")
    assert opened(tmp_path / "b.parquet").source.attribute_names == ["2024-10-26", "2024-10-27", "2024-10-28"]


def test_a_wide_table_and_a_column_for_each_sample(read):
    times = around("Europe/Berlin", "2024-10-27")
    written = [time.isoformat() for time in times]
    wide = f"id,{','.join(written)}|p,{','.join(map(str, range(len(times))))}|"
    check_by_wall_clock(read(wide, timezone="Europe/Berlin"), times)
    columns = "time,p|" + "".join(f"{time},{value}|" for value, time in enumerate(written))
    check_by_wall_clock(read(columns, timezone="Europe/Berlin", layout="columns"), times)
