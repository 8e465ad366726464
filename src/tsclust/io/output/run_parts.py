"""Carries the parts of a result beyond its fit and its labels over into a file that is saved anew."""

import io
from contextlib import suppress
from pathlib import Path

import h5py

from tsclust.errors import UserError
from tsclust.io.atomic import new_hdf5
from tsclust.io.output.result import open_result

SMALL_PARTS = ("report", "periods", "map")  # unlike `/all_distances`, these are held in memory


def read_small_parts(path: Path) -> bytes:
    """Return the image of an HDF5 file that holds a result's `SMALL_PARTS`."""
    stream = io.BytesIO()
    with open_result(path, "load") as file, h5py.File(stream, "w") as image:
        for name in filter(file.__contains__, SMALL_PARTS):
            file.copy(name, image)
        image.attrs["iterations"] = file.attrs["iterations"]
    return stream.getvalue()


def read_period_names(path: Path) -> list[str]:
    """Return the names of a result's periods. There are none without `input.period`."""
    with open_result(path, "load") as file:
        return file["periods/names"].asstr()[...].tolist() if "periods" in file else []


def add_parts(path: Path, small_parts: bytes, origin: Path | None, has_report: bool) -> None:
    """Add what a result lacks: from the image, and then from `origin` if that still holds the same fit."""
    omitted = set() if has_report else {"report"}
    with new_hdf5(path, is_begun=True) as file:
        if small_parts:
            with h5py.File(io.BytesIO(small_parts)) as image:
                _add_missing(image, file, omitted)
        if origin and _holds_same_fit(origin, file):
            with open_result(origin, "save") as source:
                _add_missing(source, file, omitted)


def _holds_same_fit(path: Path, file: h5py.File) -> bool:
    with suppress(UserError), open_result(path, "save") as other:
        is_same_job = other.attrs.get("fingerprint") == file.attrs["fingerprint"]
        return is_same_job and other["centroids"].shape == file["centroids"].shape
    return False


def _add_missing(source: h5py.File, file: h5py.File, omitted: set[str]) -> None:
    for name in source.keys() - file.keys() - omitted:
        source.copy(name, file)
    for name in source.attrs.keys() - file.attrs.keys():
        file.attrs[name] = source.attrs[name]
    file.attrs["iterations"] = source.attrs["iterations"]  # A prediction has no history to count them in.
