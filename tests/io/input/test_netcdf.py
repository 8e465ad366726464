"""Compares the reading of netCDF files with that of netCDF4-python."""

import warnings

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io

from tsclust.errors import UserError
from tsclust.parallel import threads

from inputs import NAN, opened

CLASSIC_TYPES = ["i1", "i2", "i4", "f4", "f8"]
ALL_TYPES = [*CLASSIC_TYPES, "u1", "u2", "u4", "i8"]
FORMATS = {
    "NETCDF4": ALL_TYPES,
    "NETCDF4_CLASSIC": CLASSIC_TYPES,
    "NETCDF3_CLASSIC": CLASSIC_TYPES,
    "NETCDF3_64BIT_OFFSET": CLASSIC_TYPES,
    "NETCDF3_64BIT_DATA": ALL_TYPES,
}
UNITS = [
    "hours since 1992-10-8 15:15:42.5 -6:00",
    "days since 1-1-1 00:00:0.0",
    "Minutes Since 2020-02-28T23:00:00Z",
    "secs since 1970-01-01 00:00 +0530",
    "milliseconds since 2001-01-01",
    "d since 1850-01-01 12:00:00 UTC",
]
NUMBERS = [-128, -127, -100, -2, -1, 0, 1, 2, 7, 100, 127]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def set_attribute(variable, name, value):
    variable.setncatts({name: value})  # unlike assignment, this keeps the value's own type


def add_random_variable(file, name, dimensions, random):
    """Add a variable with marks, ranges and packing of any type, whether or not they fit it."""
    kind = pick(random, FORMATS[file.data_model])
    fill = pick(random, [None, None, False, np.array(pick(random, NUMBERS)).astype(kind)])
    variable = file.createVariable(name, kind, dimensions, fill_value=fill)
    variable.set_auto_maskandscale(False)
    shape = tuple(len(file.dimensions[dimension]) or 6 for dimension in dimensions)
    choices = np.append(np.array(NUMBERS).astype(kind), np.array(netCDF4.default_fillvals[kind], kind))
    variable[:] = random.choice(choices, shape)

    def numbers(count):
        wider = np.array([255, -0.1, 1e20, 2.5, 65535, NAN])
        own = np.sort(random.choice(NUMBERS, count)).astype(pick(random, [kind, "i4", "f4", "f8"]))
        return pick(random, [own, own, np.append(own[1:], random.choice(wider))])

    attributes = {
        "missing_value": numbers(pick(random, [1, 2])),
        "valid_range": numbers(2),
        "valid_min": numbers(1),
        "valid_max": numbers(1),
        "scale_factor": pick(random, [np.float32(0.1), np.float64(-0.3), np.float32(2)]),
        "add_offset": pick(random, [np.float32(273.15), np.float64(1e-3)]),
        "_Unsigned": pick(random, ["true", "True", "false"]),
    }
    for attribute, value in attributes.items():
        if random.random() < 0.35:
            if attribute == "_Unsigned" and file.data_model == "NETCDF4" and random.random() < 0.5:
                variable.setncattr_string(attribute, value)
            else:
                set_attribute(variable, attribute, value)


def add_random_times(file, random):
    kind = pick(random, ["i2", "i4", "f4", "f8"])
    times = file.createVariable("time", kind, "time")
    times[:] = np.cumsum(random.integers(1, 50, 6)) / (24 if kind[0] == "f" else 1)
    times.units = pick(random, UNITS)
    if "1-1-1" in times.units:
        times.add_offset = 730_000.0
    elif random.random() < 0.5:
        times.scale_factor = 0.25
    if calendar := pick(random, ["", "Gregorian", "STANDARD", "proleptic_gregorian"]):
        times.calendar = calendar


def as_netcdf_reads(variable):
    """Return the values with NaN for gaps, or None where netCDF4-python fails on its own fill value."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return np.ma.filled(variable[:].astype(float), NAN)
        except TypeError:
            return None


@pytest.mark.parametrize("kind", FORMATS)
def test_random_files_are_read_as_netcdf4_python_reads_them(tmp_path, kind):
    compared = 0
    for seed in range(40):
        random = np.random.default_rng([seed, len(kind)])
        path = tmp_path / f"{seed}.nc"
        with netCDF4.Dataset(path, "w", format=kind) as file:
            file.createDimension("time", pick(random, [6, None]))
            file.createDimension("site", 9)
            add_random_times(file, random)
            for name, dimensions in {"x": ("time", "site"), "w": ("site",), "code": ("site",)}.items():
                add_random_variable(file, name, dimensions, random)
        with netCDF4.Dataset(path) as file:
            values, weights, codes = (as_netcdf_reads(file[name]) for name in ("x", "w", "code"))
            dates = netCDF4.num2date(
                file["time"][:], file["time"].units, getattr(file["time"], "calendar", "standard")
            )
        if values is None or weights is None or codes is None:
            continue
        table = opened(path, values="x", weight="w", id="code", axes=["time", "sample"])
        np.testing.assert_array_equal(table.values, values.T, f"seed {seed}")
        np.testing.assert_array_equal(table.source.weights(range(9)), weights, f"seed {seed}")
        np.testing.assert_allclose(
            np.array(table.ids, float)[~np.isnan(codes)], codes[~np.isnan(codes)], 1e-7
        )
        np.testing.assert_array_equal(
            table.source.times, np.array([date.isoformat() for date in dates], "M8[us]")
        )
        compared += 1
    assert compared > 30


def write(path, kind, stored, attributes, form="NETCDF4"):
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.createDimension("site", 1)
        file.createDimension("step", len(stored))
        variable = file.createVariable("x", kind, ("site", "step"))
        variable[:] = stored
        variable.setncatts(attributes)
    return path


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize(
    ("kind", "stored", "attributes", "expected"),
    [
        ("i2", [0, 1, -1], {"missing_value": 1e20}, [0, 1, -1]),
        ("i2", [0, 10, 900], {"scale_factor": 0.5, "valid_range": [0.5, 30.5]}, [0, 5, 450]),
        ("i1", [0, 5, 100], {"valid_range": np.int16([0, 255])}, [0, 5, 100]),
        ("i1", [-1, -2, 3], {"_Unsigned": "true", "missing_value": np.int8(-1)}, [NAN, 254, 3]),
        ("i2", [0, 10, 900], {"valid_range": [1.0, 30.0], "valid_max": 5}, [NAN, 10, NAN]),
    ],
)
def test_a_mark_applies_only_if_the_stored_type_holds_it(tmp_path, form, kind, stored, attributes, expected):
    table = opened(write(tmp_path / "a.nc", kind, stored, attributes, form))
    table.holds({"0": expected})
    assert ("is not applied" in table.said) == (not np.isnan(expected).any())


def test_a_mark_in_a_plain_hdf5_file_is_rounded_to_the_floats_that_it_marks(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=np.float32([[1, -999.9]])).attrs["missing_value"] = -999.9
    opened(tmp_path / "a.h5").holds({"0": [1, NAN]})


def test_gap_values_are_compared_with_the_values_as_they_are_shown(tmp_path):
    packed = write(tmp_path / "a.nc", "i2", [-9999, -9998, 0], {"scale_factor": 0.1}, "NETCDF3_CLASSIC")
    opened(packed, gap_values=[-999.9, 0.04, 1e20, "n/a"]).holds({"0": [NAN, -9998 * 0.1, 0]})
    for kind, mark in [("f8", -9999), ("f4", -999.9), ("f2", -99.9), ("i2", -9999), (">f4", 9.96921e36)]:
        values = np.array([[1, mark], [0, 2]], kind)
        np.save(tmp_path / "a.npy", values)
        with h5py.File(tmp_path / f"{kind}.h5", "w") as file:
            file["x"] = values
        for path in (tmp_path / "a.npy", tmp_path / f"{kind}.h5"):
            opened(path, gap_values=[mark, 0.5]).holds({"0": [1, NAN], "1": [0, 2]})


@pytest.mark.parametrize(
    ("units", "calendar", "names"),
    [
        ("hours since 2020-1-1 00:00 -6:00", "Gregorian", ["2020-01-01 06:00", "2020-01-02 06:00"]),
        ("nanoseconds since 2020-01-01", "standard", None),
        ("days since 2020-1-1", "360_day", ["0", "24"]),
        ("months since 2020-1-1", "standard", ["0", "24"]),
    ],
)
def test_times_are_dates_only_on_the_real_calendar(tmp_path, units, calendar, names):
    with netCDF4.Dataset(write(tmp_path / "a.nc", "f4", [1, 2], {}), "a") as file:
        step = file.createVariable("step", "i8", "step")
        step[:] = [0, 24 if names else 86_400 * 10**9]
        step.setncatts({"units": units, "calendar": calendar})
    assert opened(tmp_path / "a.nc").source.attribute_names == (names or ["2020-01-01", "2020-01-02"])


def test_netcdf3_of_another_writer_by_hyperslab_with_names_as_letters(tmp_path, monkeypatch):
    monkeypatch.setattr("tsclust.io.input.tiles.TILE_VALUES", 4)
    monkeypatch.setattr("tsclust.io.input.axes.PAGE_VALUES", 2)
    monkeypatch.setattr(threads, "SMALLEST_PIECE", 1)
    values = np.arange(15).reshape(3, 5)
    with scipy.io.netcdf_file(tmp_path / "a.nc", "w") as file:
        for name, size in {"site": None, "step": 5, "letter": 3}.items():
            file.createDimension(name, size)
        file.createVariable("x", "h", ("site", "step"))[:] = values
        file.createVariable("site", "c", ("site", "letter"))[:] = np.array(["ab", "c", "def"], "S3")[
            :, None
        ].view("S1")
    table = opened(tmp_path / "a.nc")
    table.holds(dict(zip(["ab", "c", "def"], values, strict=True)))
    np.testing.assert_array_equal(
        table.source.read(range(1, 3), range(2, 4), threads.ThreadPool(2)), values[1:, 2:4]
    )
    assert table.source.ids(range(0)).tolist() == []


@pytest.mark.parametrize("form", [form for form in FORMATS if form.startswith("NETCDF3")])
@pytest.mark.parametrize("lost", [1, 9, 60])
def test_a_cut_netcdf3_file_is_refused_and_not_read_as_zeros(tmp_path, form, lost):
    path = write(tmp_path / "a.nc", "f4", [1.1, 2.1, 3.1], {"units": "m", "valid_min": 0.0}, form)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(UserError, match="write it again"):
        opened(path)
