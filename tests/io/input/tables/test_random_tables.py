"""Random tables with misleading names are read exactly, or refused with a remedy that reads them exactly."""

import numpy as np
import pytest

from tsclust.errors import UserError

from advice import section, with_remedy
from inputs import opened

NAMES = [
    *("T", "F", "KO", "KEY", "DAY", "DOW", "TS", "DT", "ALL", "SUM"),  # tickers
    *("NO", "ID", "DE", "SE", "NR", "MM", "AT"),  # countries and states
    *("kWh", "min", "mm", "h", "s", "user", "long", "index", "Total", "May", "no", "time"),
]
ID_NAMES = ["id", "station", "geo", "ticker", "Country Code", "name"]
TIME_FORMS = {
    "date": lambda step: str(np.datetime64("2024-01-25") + step),
    "year": lambda step: str(1995 + step),
    "day": str,
    "week": lambda step: f"wk{step + 1}",
    "timestamp": lambda step: f"2024-03-01 {step:02}:00",
}
LAYOUTS = ["wide", "attributes", "long", "columns", "files"]


def random_values(random, shape):
    """Return counts or measurements, where one sample starts late and others have gaps."""
    values = random.uniform(1, 10 ** random.integers(2, 5), shape).round(random.choice([0, 1, 2]))
    if random.random() < 0.5:
        values[1:][random.random((shape[0] - 1, shape[1])) < 0.1] = np.nan
        values[-1, : shape[1] * 3 // 4] = np.nan
        values[:, -1] = np.nan_to_num(values[:, -1], nan=7)
    return values


def write_table(random, layout, folder):
    """Write a table in a layout. Return its path, and the samples that it holds by id."""
    count, length = random.integers(3, 9), random.integers(4, 13)
    ids = random.choice(NAMES, count, replace=False).tolist()
    id_name, time_name = random.choice(ID_NAMES), random.choice(list(TIME_FORMS))
    value_name = random.choice([name for name in NAMES if name.lower() not in (id_name, time_name)])
    times = [TIME_FORMS[time_name](step) for step in range(length)]
    values = random_values(random, (count, length))
    gap = random.choice(["", "NA", ":"])
    cells = [[gap if np.isnan(value) else f"{value:.10g}" for value in row] for row in values]

    def save(name, header, rows):
        (folder / name).write_text("".join(",".join(row) + "\n" for row in [header, *rows]))
        return folder / name

    if layout in ("wide", "attributes"):
        others = [name for name in NAMES if name.lower() != id_name]
        names = times if layout == "wide" else random.choice(others, length, replace=False)
        path = save("a.csv", [id_name, *names], [[name, *row] for name, row in zip(ids, cells, strict=True)])
    elif layout == "long":
        rows = [[ids[sample], times[step], cells[sample][step]] for sample, step in np.ndindex(count, length)]
        order = random.permutation(len(rows)) if random.random() < 0.5 else range(len(rows))
        path = save("a.csv", [id_name, time_name, value_name], [rows[row] for row in order])
    elif layout == "columns":
        ids = [name + "2" if name.lower() == time_name else name for name in ids]
        path = save("a.csv", [time_name, *ids], zip(times, *cells, strict=True))
    else:
        ids = [f"{name}{number}" for number, name in enumerate(ids)]  # some file systems ignore letter case
        for name, row in zip(ids, cells, strict=True):
            save(f"{name}.csv", [time_name, value_name], zip(times, row, strict=True))
        path = folder / "*.csv"
    return path, dict(zip(ids, values, strict=True))


def is_read_exactly(path, expected, settings, questions):
    """Return whether the table is read exactly, after following a remedy for at most so many questions."""
    try:
        table = opened(path, **section(settings, "input"))
    except UserError as error:
        remedies = error.remedies if questions else []
        return any(
            is_read_exactly(path, expected, with_remedy(settings, each), questions - 1) for each in remedies
        )
    found = dict(zip(table.ids, table.values, strict=True))
    return found.keys() == expected.keys() and all(
        np.array_equal(found[name], values, equal_nan=True) for name, values in expected.items()
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", [*range(8), 647, 689, 690, 1210])
def test_a_random_table_is_read_exactly_or_a_remedy_reads_it(tmp_path, layout, seed):
    path, expected = write_table(np.random.default_rng([seed, LAYOUTS.index(layout)]), layout, tmp_path)
    assert is_read_exactly(path, expected, {}, questions=2), next(tmp_path.glob("*.csv")).read_text()
