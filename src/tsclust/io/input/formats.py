"""Finds the files that `input.path` names, and tells their format."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tsclust.errors import UserError
from tsclust.io.input.database_url import is_mistyped_url, is_url, malformed_url
from tsclust.settings import InputSettings

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
SIGNATURES = {b"\x93NUMPY": "npy", b"PAR1": "parquet", b"SQLite format 3": "database"}
SUFFIXES = {
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".nc", ".nc4", ".mat"), "hdf5"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    ".npy": "npy",
    ".parquet": "parquet",
    ".ts": "ts",
}
# Formats that are not read, by signature or suffix, and the way from each to one that is.
FOREIGN: dict[tuple[Any, ...], str] = {
    (b"CDF\x01", b"CDF\x02", b"CDF\x05"): "is netCDF-3. Convert it with `nccopy -k nc4 OLD.nc NEW.nc`",
    (b"MATLAB 5.0",): "is an older MATLAB file. In MATLAB, save it again with `save(NAME, '-v7.3')`",
    (b"\x0e\x03\x13\x01",): "is HDF4. Convert it with `h4toh5`",
    (b"GRIB",): "is GRIB. Convert it with `cdo -f nc4 copy OLD.grib NEW.nc`",
    (".npz",): "is an archive of arrays. Unzip it, and name one of its .npy files",
    (".zip", ".tar", ".tgz", ".7z", ".rar", ".zst"): "is an archive. Unpack it, and name the files inside",
    (".json", ".jsonl", ".ndjson", ".xml", ".arff", ".feather", ".arrow", ".pkl", ".pickle", ".orc", ".avro",
     ".sav", ".dta", ".sas7bdat", ".rds", ".rdata", ".numbers", ".accdb", ".mdb", ".duckdb", ".tsf"):
        "has a format that is not read. Export it as CSV or Parquet, from its own program or with pandas",
}  # fmt: skip

_LAYOUT_KEYS = ("layout", "step", "align", "duplicates", "text_cells", "decimal", "dates", "timezone")
_TABLE_KEYS = (*_LAYOUT_KEYS, "values", "id", "time", "weight")
# The keys that each format heeds, beside those that all do.
KEYS = {
    "hdf5": ("axes", "values", "id", "time", "weight"),
    "npy": ("axes",),
    "ts": ("encoding",),
    "text": (*_TABLE_KEYS, "header", "encoding", "separator"),
    "excel": (*_TABLE_KEYS, "header", "sheet"),
    "parquet": _TABLE_KEYS,
    "database": (*_TABLE_KEYS, "query"),
}


@dataclass(frozen=True)
class Location:
    """`files` is empty for a database server."""

    format: str
    files: list[Path]

    @property
    def is_array(self) -> bool:
        return self.format in ("hdf5", "npy")


def locate(settings: InputSettings) -> Location:
    location = _locate(settings.path)
    others = {key for keys in KEYS.values() for key in keys} - set(KEYS[location.format])
    if unheeded := settings.given(*sorted(others)):
        raise UserError(
            f"input.{unheeded[0]} does not apply to {settings.path}, which is {location.format} input. "
            "Leave it out."
        )
    return location


def _locate(pattern: str) -> Location:
    if embedded := re.match(r"sqlite(?:\+\w+)?:///([^?]+)", pattern):
        path = Path(embedded[1]).expanduser()
        if _format(path) != "database":
            raise UserError(f"input.path: {path} is not an SQLite database.")
        return Location("database", [path])
    if re.match(r"(https?|s?ftp|s3|gs|file)://", pattern):
        raise UserError(f"input.path: {pattern} is not fetched. Save the file, and give its path.")
    if is_url(pattern):
        return Location("database", [])
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (pathlib raises on an unknown user)
    if not os.path.lexists(pattern) and is_mistyped_url(pattern) and not glob.glob(pattern):  # noqa: PTH207
        raise malformed_url()
    files = [Path(pattern)]
    if not os.path.lexists(pattern) and re.search(r"[*?\[]", pattern):
        matches = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207 (it may be absolute)
        # Excel keeps a file ~$NAME beside each open workbook.
        files = sorted(path for path in matches if path.is_file() and not path.name.startswith("~$"))
        if not files:
            raise UserError(f"input.path: no file matches {pattern}. Check the pattern.")
    location = Location(_format(files[0]), files)
    if len(files) > 1 and (location.is_array or location.format == "database"):
        raise UserError(f"input.path: {pattern} matches {len(files):,} {location.format} files. Name one.")
    if other := next((path for path in files[1:] if _format(path) != location.format), None):
        raise UserError(f"input.path: {files[0]} and {other} differ in format. Narrow the pattern.")
    return location


def _format(path: Path) -> str:
    try:
        if path.is_dir():
            raise UserError(f"input.path: {path} is a folder. Name its files, as in '{path / '*.csv'}'.")
        if path.exists() and not path.is_file():
            raise UserError(f"input.path: {path} is a pipe or a device. Save its content as a file.")
        with path.open("rb") as file:
            start = file.read(4096 + len(HDF5_SIGNATURE))
    except OSError as error:
        raise UserError(f"input.path: {path} cannot be read: {error.strerror}. Check the path.") from None
    if not start:
        raise UserError(f"input.path: {path} is empty. Export or copy it again.")
    if any(start.startswith(HDF5_SIGNATURE, offset) for offset in (0, 512, 1024, 2048, 4096)):
        return "hdf5"
    suffix = path.suffix.lower()
    for marks, advice in FOREIGN.items():
        if start.startswith(marks) if isinstance(marks[0], bytes) else suffix in marks:
            raise UserError(f"input.path: {path} {advice}.")
    signed = (name for signature, name in SIGNATURES.items() if start.startswith(signature))
    return next(signed, SUFFIXES.get(suffix, "text"))
