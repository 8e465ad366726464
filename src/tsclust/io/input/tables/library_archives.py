"""Reads the ARFF files of Weka and the UCR/UEA archives with SciPy, and Monash `.tsf` files with sktime.

Both libraries hold the whole file in memory.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, UserError, listing
from tsclust.io.input.divided_sample_file import DividedWriter
from tsclust.io.input.formats import Location
from tsclust.io.input.naming import as_ids, names_tell_time, stem_of, time_labels
from tsclust.io.input.tables.archive import MOST_PADDING
from tsclust.io.input.tables.job import Axes
from tsclust.settings import InputSettings

# The values of `@frequency` that are a fixed time, in seconds.
TSF_STEPS = {
    "4_seconds": 4,
    "minutely": 60,
    "10_minutes": 600,
    "half_hourly": 1800,
    "hourly": 3600,
    "daily": 86_400,
    "weekly": 604_800,
}


@dataclass(frozen=True, kw_only=True)
class _Archive:
    """What a file holds. `values` is (samples, time[, channels])."""

    values: Array
    note: str
    axes: Axes
    ids: Array | None = None
    classes: Array | None = None


def write_library_archive(
    location: Location, settings: InputSettings, writer: DividedWriter
) -> tuple[Axes, str]:
    """Write the samples of an ARFF or `.tsf` file. Return their axes, and a note on what was read."""
    (path,) = location.files
    needs_dates = isinstance(settings.period, str)
    archive = _read_arff(path) if location.format == "arff" else _read_tsf(path, needs_dates)
    archive.values[np.isin(archive.values, settings.gap_numbers)] = np.nan
    writer.add("samples", archive.values.astype(settings.dtype or np.float64, copy=False))
    for name, texts in {"ids": archive.ids, "classes": archive.classes}.items():
        if texts is not None:
            writer.add(name, as_ids(texts, path))
    return archive.axes, archive.note


@contextmanager
def _parsing(path: Path, library: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as failure:  # Both libraries raise many kinds, and sktime a plain `Exception`.
        reason = str(failure)[:200].rstrip(". ") or "it ends too soon"
        problem = f": {library} cannot read {path}: {reason}. Mend the file, or export it as CSV."
        raise UserError(Key("input.path"), problem) from None


def _read_arff(path: Path) -> _Archive:
    """Read the numeric attributes, or the channels of a relational one. A last nominal one is the class."""
    from scipy.io.arff import loadarff

    with _parsing(path, "SciPy"), path.open(encoding="utf-8-sig", errors="replace") as file:
        records, header = loadarff(file)
        kinds = dict(zip(header.names(), header.types(), strict=True))
        names = [name for name, kind in kinds.items() if kind == "relational"][:1]
        if is_relational := bool(names):
            values = np.array([channels.tolist() for channels in records[names[0]]], np.float64).swapaxes(
                1, 2
            )
        else:
            names = [name for name, kind in kinds.items() if kind == "numeric"]
            values = np.ascontiguousarray(np.array([records[name] for name in names], np.float64).T)
    if not values.size:
        raise UserError(Key("input.path"), f": {path} holds no numbers. Name another file.")
    last = header.names()[-1]
    has_classes = kinds[last] == "nominal"
    note = f"ARFF, with the classes in {last}" if has_classes else "ARFF"
    if left_out := [name for name in list(kinds)[: len(kinds) - has_classes] if name not in set(names)]:
        note += f"; left out: {listing(left_out, 8)}"
    is_numbered = is_relational or set(map(stem_of, names)) == {"att#"}  # as the archives name time steps
    return _Archive(
        values=values,
        note=note,
        axes=Axes(
            attributes=None if is_numbered else names, is_time_axis=is_numbered or names_tell_time(names)
        ),
        classes=records[last] if has_classes else None,
    )


def _read_tsf(path: Path, needs_dates: bool) -> _Archive:
    """Read the series. They keep their dates if they start together, or if the job `needs_dates`."""
    try:
        from sktime.datasets import load_tsf_to_dataframe
    except ImportError:
        problem = f": {path} is read by sktime. Install it with: pip install 'tsclust[tsf]'"
        raise UserError(Key("input.path"), problem) from None
    with _parsing(path, "sktime"):
        table, header = load_tsf_to_dataframe(str(path.absolute()), np.nan, return_type="default_tsf")
    series = [np.asarray(each, np.float64) for each in table.pop("series_value")]
    firsts, origin, step = np.zeros(len(series), np.int64), None, TSF_STEPS.get(header["frequency"])
    if "start_timestamp" in table:
        starts = table.pop("start_timestamp").to_numpy().astype("M8[s]")
        if step and (needs_dates or (starts == starts[0]).all()):
            origin = starts.min()
            firsts = ((starts - origin).astype(np.int64) + step // 2) // step
    values = _padded(series, firsts, path)
    times = None if origin is None or not step else origin + np.arange(values.shape[1]) * step
    return _Archive(
        values=values,
        note=f"Monash series, {'each from its own start' if times is None else 'by their dates'}",
        axes=Axes(attributes=None if times is None else time_labels(times), times=times),
        ids=table.iloc[:, 0].to_numpy(object) if table.shape[1] else None,
    )


def _padded(series: Sequence[Array], firsts: Array, path: Path) -> Array:
    """Return (series, time), with each series from its first step on, and NaN around it."""
    lengths = np.array(list(map(len, series)))
    length = int((firsts + lengths).max())
    if len(series) * length > max(MOST_PADDING * lengths.sum(), 10**6):
        raise UserError(
            f"{path}: the series span {length:,} steps, but most are far shorter. Split the file."
        )
    values = np.full((len(series), length), np.nan)
    for row, first, own in zip(values, firsts, series, strict=True):
        row[first : first + len(own)] = own
    return values
