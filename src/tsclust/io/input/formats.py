"""Finds the files that `input.path` names, and tells their format."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.database_url import is_mistyped_url, is_url, malformed_url
from tsclust.settings import InputSettings

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
SIGNATURES = {
    **dict.fromkeys((b"CDF\x01", b"CDF\x02", b"CDF\x05"), "netcdf3"),
    b"\x93NUMPY": "npy",
    b"PAR1": "parquet",
    b"SQLite format 3": "database",
}
SUFFIXES = {
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".nc", ".nc4", ".mat"), "hdf5"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    ".npy": "npy",
    ".parquet": "parquet",
    ".ts": "ts",
    ".tsf": "tsf",
    ".arff": "arff",
}
# Formats that are not read, by signature or suffix, and the way from each to one that is.
FOREIGN: dict[tuple[Any, ...], str] = {
    (b"MATLAB 5.0",): "is an older MATLAB file. In MATLAB, save it again with `save(NAME, '-v7.3')`",
    (b"\x0e\x03\x13\x01",): "is HDF4. Convert it with `h4toh5`",
    (b"GRIB",): "is GRIB. Convert it with `cdo -f nc4 copy OLD.grib NEW.nc`",
    (".npz",): "is an archive of arrays. Unzip it, and name one of its .npy files",
    (".zip", ".tar", ".tgz", ".7z", ".rar", ".zst"): "is an archive. Unpack it, and name the files inside",
    (".json", ".jsonl", ".ndjson", ".xml", ".feather", ".arrow", ".pkl", ".pickle", ".orc", ".avro",
     ".sav", ".dta", ".sas7bdat", ".rds", ".rdata", ".numbers", ".accdb", ".mdb", ".duckdb"):
        "has a format that is not read. Export it as CSV or Parquet, from its own program or with pandas",
}  # fmt: skip

_LAYOUT_KEYS = ("layout", "step", "align", "duplicates", "text_cells", "decimal", "dates", "timezone")
_TABLE_KEYS = (*_LAYOUT_KEYS, "values", "id", "time", "weight")
_DATASET_KEYS = ("axes", "values", "id", "time", "weight", "timezone")
# The keys that each format heeds, beside those that all do.
KEYS = {
    "hdf5": _DATASET_KEYS,
    "netcdf3": _DATASET_KEYS,
    "npy": ("axes",),
    "ts": ("encoding",),
    "tsf": (),
    "arff": (),
    "text": (*_TABLE_KEYS, "header", "encoding", "separator"),
    "excel": (*_TABLE_KEYS, "header", "sheet"),
    "parquet": _TABLE_KEYS,
    "database": (*_TABLE_KEYS, "query"),
}


@dataclass(frozen=True)
class Location:
    """The format and the files of an input. `files` is empty for a database server."""

    format: str
    files: list[Path]

    @property
    def is_array(self) -> bool:
        return self.format in ("hdf5", "netcdf3", "npy")


def locate(settings: InputSettings) -> Location:
    """Find the input, and refuse any key that does not apply to its format."""
    location = _locate(settings.path)
    others = {key for keys in KEYS.values() for key in keys} - set(KEYS[location.format])
    if unheeded := settings.given(*sorted(others)):
        raise UserError(
            Key(f"input.{unheeded[0]}"),
            f" does not apply to {settings.path}, which is {location.format} input. Leave it out, or set ",
            Remedy({f"input.{key}": InputSettings.model_fields[key].default for key in unheeded}),
            ".",
        )
    return location


def _path_error(problem: str, *advice: str | Remedy) -> UserError:
    return UserError(Key("input.path"), f": {problem}", *advice)


def _locate(pattern: str) -> Location:
    if embedded := re.match(r"sqlite(?:\+\w+)?:///([^?]+)", pattern):
        path = Path(embedded[1]).expanduser()
        if _format(path) != "database":
            raise _path_error(f"{path} is not an SQLite database.")
        return Location(format="database", files=[path])
    if re.match(r"(https?|s?ftp|s3|gs|file)://", pattern):
        raise _path_error(f"{pattern} is not fetched. Save the file, and give its path.")
    if is_url(pattern):
        return Location(format="database", files=[])
    files = _matching_files(os.path.expanduser(pattern))  # noqa: PTH111 (pathlib raises on an unknown user)
    location = Location(format=_format(files[0]), files=files)
    if len(files) > 1 and (location.is_array or location.format in ("database", "tsf", "arff")):
        problem = f"{pattern} matches {len(files):,} {location.format} files. Name one, as in "
        raise _path_error(problem, Remedy({"input.path": str(files[0])}), ".")
    if other := next((path for path in files[1:] if _format(path) != location.format), None):
        raise _path_error(f"{files[0]} and {other} differ in format. Narrow the pattern.")
    return location


def _matching_files(pattern: str) -> list[Path]:
    """Return the files that a glob matches. A path that exists, or is no glob, stands for itself."""
    if os.path.lexists(pattern):
        return [Path(pattern)]
    matches = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207 (it may be absolute)
    # Excel keeps a file ~$NAME beside each open workbook.
    if files := sorted(path for path in matches if path.is_file() and not path.name.startswith("~$")):
        return files
    if is_mistyped_url(pattern):
        raise malformed_url()
    if re.search(r"[*?\[]", pattern):
        raise _path_error(f"no file matches {pattern}. Check the pattern.")
    return [Path(pattern)]


def _format(path: Path) -> str:
    """Return the format of a file by its first bytes, or else by its suffix."""
    try:
        if path.is_dir():
            raise _path_error(f"{path} is a folder. Name its files, as in '{path / '*.csv'}'.")
        if path.exists() and not path.is_file():
            raise _path_error(f"{path} is a pipe or a device. Save its content as a file.")
        with path.open("rb") as file:
            start = file.read(4096 + len(HDF5_SIGNATURE))
    except OSError as error:
        raise _path_error(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if not start:
        raise _path_error(f"{path} is empty. Export or copy it again.")
    if any(start.startswith(HDF5_SIGNATURE, offset) for offset in (0, 512, 1024, 2048, 4096)):
        return "hdf5"
    suffix = path.suffix.lower()
    for marks, advice in FOREIGN.items():
        if start.startswith(marks) if isinstance(marks[0], bytes) else suffix in marks:
            raise _path_error(f"{path} {advice}.")
    signed = (name for signature, name in SIGNATURES.items() if start.startswith(signature))
    return next(signed, SUFFIXES.get(suffix, "text"))
