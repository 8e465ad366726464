import subprocess
import sys

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest
import scipy.io

from tsclust.errors import UserError
from tsclust.io.input import axes as axes_module
from tsclust.io.input import inflating, tiles
from tsclust.parallel import threads

from inputs import NAN, opened

CUBE = np.arange(120.0).reshape(4, 5, 6)


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)
    return path


@pytest.mark.parametrize("kind", ["hdf5", "gzip", "npy", "fortran"])
@pytest.mark.parametrize(
    ("axes", "expected"),
    [
        (None, CUBE),
        (["channel", "sample", "time"], CUBE.transpose(1, 2, 0)),
        (["time", "sample", "sample"], CUBE.reshape(4, 30).T),
        (["sample", "time", "sample"], CUBE.transpose(0, 2, 1).reshape(24, 5)),
        (["sample", "sample", "sample"], CUBE.reshape(120, 1)),
    ],
)
def test_any_hyperslab_of_any_axes(tmp_path, monkeypatch, kind, axes, expected):
    monkeypatch.setattr(tiles, "TILE_VALUES", 12)
    monkeypatch.setattr(axes_module, "PAGE_VALUES", 5)
    monkeypatch.setattr(inflating, "SMALLEST_CHUNK", 1)
    monkeypatch.setattr(threads, "SMALLEST_PIECE", 1)
    np.save(tmp_path / "a.npy", np.asfortranarray(CUBE) if kind == "fortran" else CUBE)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        packed = {"chunks": (3, 2, 4), "compression": "gzip", "shuffle": True} if kind == "gzip" else {}
        file.create_dataset("x", data=CUBE, **packed)
    source = opened(tmp_path / ("a.h5" if kind in ("hdf5", "gzip") else "a.npy"), axes=axes).source
    random = np.random.default_rng(0)
    for _ in range(30):
        rows, steps = (range(*np.sort(random.integers(0, side + 1, 2))) for side in expected.shape[:2])
        few = np.sort(random.integers(0, len(expected), 3))
        np.testing.assert_array_equal(source.take(few), expected[few].reshape(3, -1))
        slab = source.read(rows, steps, threads.ThreadPool(2))
        assert slab.flags.c_contiguous and slab.shape == (len(rows), len(steps) * source.channels)
        assert (
            slab.ravel().tolist()
            == expected[rows.start : rows.stop, steps.start : steps.stop].ravel().tolist()
        )


@pytest.mark.parametrize("chunks", [(1, 3000), (40, 7), (9, 450)])
def test_each_chunk_is_unpacked_once(tmp_path, monkeypatch, chunks):
    monkeypatch.setattr(tiles, "TILE_VALUES", 1000)
    monkeypatch.setattr(inflating, "SMALLEST_CHUNK", 1)
    corners, inflated = [], inflating.Inflater._inflated
    monkeypatch.setattr(inflating.Inflater, "_inflated", lambda *at: corners.append(at[1]) or inflated(*at))
    random = np.random.default_rng(0)
    values, keep, steps = random.random((40, 3000)), random.random(3000) < 0.5, random.permutation(40)[:30]
    with h5py.File(save(tmp_path / "a.h5", keep=keep), "a") as file:
        file.create_dataset("samples", data=values.astype(">f8"), chunks=chunks, compression="gzip")
    table = opened(tmp_path / "a.h5", axes=["time", "sample"], rows="keep", attributes=steps.tolist())
    np.testing.assert_array_equal(table.values, values[steps].T[keep])
    assert 0 < len(corners) == len(set(corners))
    few = np.array([0, 700, 701, 1400])
    np.testing.assert_array_equal(table.source.take(few), values[steps].T[keep][few])


def test_a_chunk_that_skipped_gzip_is_read_and_a_damaged_one_refused(tmp_path):
    values = np.random.default_rng(0).random((100, 100))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        samples = file.create_dataset("samples", data=values, chunks=(50, 100), compression="gzip")
        samples.id.write_direct_chunk((50, 0), values[50:].tobytes(), filter_mask=1)
        offset = samples.id.get_chunk_info(0).byte_offset
    np.testing.assert_array_equal(opened(tmp_path / "a.h5").values, values)
    content = bytearray((tmp_path / "a.h5").read_bytes())
    content[offset + 9000] ^= 1
    (tmp_path / "b.h5").write_bytes(content)
    with pytest.raises(UserError, match="is damaged"):
        opened(tmp_path / "b.h5").source.read(range(100), range(100))


@pytest.mark.parametrize("kind", ["i2", "u8", "f8"])
def test_many_numbers_as_ids(tmp_path, kind):
    numbers = (np.arange(12_000) * (2 if kind == "i2" else 10**11 + 7)).astype(kind)
    path = save(tmp_path / "a.h5", samples=np.ones((12_000, 2)), number=numbers[:, None])
    assert opened(path, id="number").ids == [str(int(number)) for number in numbers]
    assert opened(path).ids == [str(row) for row in range(12_000)]


def test_chosen_rows_and_attributes_keep_their_ids_and_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_VALUES", 2)
    monkeypatch.setattr(axes_module, "PAGE_VALUES", 2)
    names = [b"a", b"b", b"c", b"e", b"f"]
    path = save(
        tmp_path / "a.h5",
        samples=CUBE[:, :, 0],
        attributes=names,
        keep=[True, False, True, True],
        w=[1, 2, 3, 4],
    )
    table = opened(path, rows="keep", attributes=["f", "0:3"], exclude="b", weight="w")
    table.holds({str(row): CUBE[row, [4, 0, 2], 0] for row in (0, 2, 3)})
    assert table.source.weights(range(1, 3)).tolist() == [3, 4]
    assert table.source.place(1, 0).endswith("row 2, attribute 4 (f)")
    assert not table.source.is_time_axis
    opened(path, rows="1:3", attributes=1).holds({"1": [36], "2": [66]})


def test_matching_reorders_attributes_and_channels_by_name(tmp_path):
    path = save(tmp_path / "a.h5", samples=CUBE[:, :2, :3], attributes=["u", "v"], channels=["x", "y", "z"])
    table = opened(path, fitted=(["v", "u"], ["z", "x"]))
    np.testing.assert_array_equal(table.values, CUBE[:, [1, 0]][:, :, [2, 0]])
    assert table.source.place(0, 1).endswith("attribute 1 (v), channel x")
    with pytest.raises(UserError, match=r"lacks the channels w"):
        opened(path, fitted=(None, ["x", "w"]))


@pytest.mark.parametrize(
    ("stored", "given", "expected"),
    [("i2", None, "f4"), ("?", None, "f4"), (">f8", None, "f8"), ("i4", None, "f8"), ("f8", "float32", "f4")],
)
def test_precision(tmp_path, stored, given, expected):
    values = np.eye(2).astype(stored)
    np.save(tmp_path / "a.npy", values)
    for path in (tmp_path / "a.npy", save(tmp_path / "a.h5", x=values)):
        np.testing.assert_array_equal(
            opened(path, dtype=given).values, np.eye(2, dtype=expected), strict=True
        )


def test_a_climate_grid_is_unpacked_as_netcdf_itself_does(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for name, values in {"time": [0, 6, 12], "lat": [50, 50.5], "lon": [7, 8]}.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f4", name)[:] = values
        file["time"].units = "hours since 2020-1-31 18:00:00"
        packed = file.createVariable("packed", "i2", ("time", "lat", "lon"), fill_value=-32767, zlib=True)
        packed.setncatts({"scale_factor": 0.01, "add_offset": 273.15, "valid_max": np.int16(900)})
        packed[:] = np.ma.masked_equal(272.0 + np.arange(12).reshape(3, 2, 2), 275)
        file.createVariable("partial", "f4", ("time", "lat", "lon"))[:2] = 1
        expected = {name: file[name][:].filled(NAN).reshape(3, 4).T for name in ("packed", "partial")}
    with pytest.raises(UserError, match="holds packed, partial"):
        opened(tmp_path / "a.nc")
    assert opened(tmp_path / "a.nc", values="packed").source.sample_count == 4
    ids = ["lat=50 lon=7", "lat=50 lon=8", "lat=50.5 lon=7", "lat=50.5 lon=8"]
    for name, values in expected.items():
        table = opened(tmp_path / "a.nc", values=name, axes=["time", "sample", "sample"])
        assert np.isnan(values).any()
        table.holds(dict(zip(ids, values, strict=True)))
    assert table.source.attribute_names == ["2020-01-31 18:00", "2020-02-01 00:00", "2020-02-01 06:00"]


def test_matlab_arrays_have_the_axes_that_matlab_shows(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:

        def add(name, values, kind):
            file.create_dataset(name, data=np.transpose(values)).attrs["MATLAB_class"] = np.bytes_(kind)
            return file[name].ref

        add("X", [[1.0, 2, 3], [4, 5, 6]], "double")
        add("numbers", [[7.0, 8.0]], "double")
        cells = [
            [add(f"#refs#/{name}", np.array([list(map(ord, name))], "u2"), "char")] for name in ("Zoë", "B")
        ]
        add("names", np.array(cells, h5py.ref_dtype), "cell")
    opened(tmp_path / "a.mat", id="names").holds({"Zoë": [1, 2, 3], "B": [4, 5, 6]})
    assert opened(tmp_path / "a.mat", id="numbers").ids == ["7", "8"]


@pytest.mark.parametrize("compression", [{"compression": "gzip"}, hdf5plugin.Blosc(), hdf5plugin.Zstd()])
def test_filters_and_table_readers_are_imported_only_when_needed(tmp_path, monkeypatch, compression):
    monkeypatch.delenv("HDF5_PLUGIN_PATH", raising=False)  # netCDF4 sets it
    hdf5plugin.register()  # in place of any of netCDF4's filters that were loaded from there
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("samples", data=np.ones((50, 40)), **compression)
    script = (
        "import sys; from tsclust.io.input.opening import *; "
        "source = open_samples(InputSettings(path='a.h5'), Path(), Group(), print); "
        "print(source.read(range(50), range(40)).sum()); "
        "print(*{'polars', 'sqlalchemy', 'netCDF4', 'cftime', 'hdf5plugin'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["2000.0"] + ["hdf5plugin"] * (not isinstance(compression, dict))


def test_other_formats_are_told_how_to_convert(tmp_path):
    scipy.io.savemat(tmp_path / "old.mat", {"x": CUBE})
    np.savez(tmp_path / "a.npz", CUBE)
    np.save(tmp_path / "objects.npy", np.array([None, 1]))
    np.save(tmp_path / "cut.npy", CUBE)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-8])
    for name, advice in {
        "old.mat": "-v7.3",
        "a.npz": "Unzip",
        "objects.npy": "no whole .npy file of numbers",
        "cut.npy": "no whole .npy file of numbers",
        "*.csv": "no file matches",
        "": "is a folder",
    }.items():
        with pytest.raises(UserError, match=advice):
            opened(tmp_path / name)
