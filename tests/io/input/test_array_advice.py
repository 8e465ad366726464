"""Each remedy that a message about an array names gets the user further."""

import h5py
import netCDF4
import numpy as np
import pytest

from advice import follow_advice, section
from inputs import NAN, opened


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    np.save(folder / "a.npy", np.ones((3, 2)))
    np.save(folder / "b.npy", np.ones((3, 2, 2, 2)))
    with h5py.File(folder / "a.h5", "w") as file:
        file.update(load=np.ones((3, 2)), names=[b"p", b"q", b"r"], attributes=[b"u", b"v"], times=[1, NAN])
        file.update(weights=[1, 2, 3], classes=[0, 0, 0])
    with netCDF4.Dataset(folder / "a.nc", "w", format="NETCDF3_CLASSIC") as file:
        for name in ("time", "site"):
            file.createDimension(name, 2)
            file.createVariable(name, "i4", name)[:] = [1, 2]
        for name in ("rain", "wind"):
            file.createVariable(name, "f4", ("time", "site"))[:] = 1
    return folder


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("a.nc", {}, "holds rain, wind"),
        ("a.nc", {"values": "rain"}, "axis 0 is time"),
        ("a.nc", {"values": ["rain", "wind"]}, "name one dataset"),
        ("a.nc", {"values": "rian"}, "Did you mean rain"),
        ("a.h5", {"values": "zzz"}, "It has: "),
        ("a.h5", {"values": "names"}, "real numbers"),
        ("a.h5", {"id": ["names", "weights"]}, "name one dataset"),
        ("a.h5", {"id": "name"}, "Did you mean names"),
        ("a.h5", {"id": "attributes"}, "needs 3 entries"),
        ("a.h5", {"weight": "names"}, "does not hold numbers"),
        ("a.h5", {"time": "attributes"}, "does not hold numbers"),
        ("a.h5", {"time": "times"}, "has gaps"),
        ("a.h5", {"rows": "weights"}, "more than true and false"),
        ("a.h5", {"rows": "classes"}, "chooses none"),
        ("a.h5", {"exclude": ["u", "v"]}, "leaves no attribute"),
        ("a.h5", {"axes": ["time", "time"]}, "a role"),
        ("a.h5", {"layout": "long", "sheet": "one"}, "does not apply"),
        ("a.npy", {"rows": "active"}, "holds one array"),
        ("a.npy", {"rows": "5:9"}, "chooses none"),
        ("b.npy", {}, "its 4 axes"),
        ("*.npy", {}, "matches 2 npy files"),
    ],
)
def test_advice_leads_to_samples(folder, name, keys, message):
    settings = {f"input.{key}": value for key, value in {"path": str(folder / name), **keys}.items()}
    follow_advice(lambda given: opened(folder=folder, **section(given, "input")), settings, message)
