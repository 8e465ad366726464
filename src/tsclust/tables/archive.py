"""The `.ts` files of the UCR and UEA archives: a line a sample, with colons between channels and class."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.storage.naming import as_ids
from tsclust.storage.sample_file import SampleWriter
from tsclust.tables import cells
from tsclust.tables.decoding import TextFile

MOST_PADDING = 1000  # times the values, in a file of over a million with its padding


def write_archive(files: list[Path], encoding: str | None, dtype: str | None, writer: SampleWriter) -> str:
    """Shorter series are padded with NaN. Returns a note on what was read."""
    channels, length, held, classes = None, 0, 0, []
    for where, series, label in _lines(files, encoding):
        channels = channels or len(series)
        if len(series) != channels:
            raise UserError(f"{where} has {len(series)} channels, but the first sample has {channels}.")
        lengths = [text.count(",") + 1 for text in series]
        length, held = max(length, *lengths), held + sum(lengths)
        classes.append(label)
    if not channels:
        raise UserError(f"{files[0]} has no samples after a line @data. Is it a .ts file of time series?")
    if len(classes) * length * channels > max(MOST_PADDING * held, 10**6):
        raise UserError(f"{files[0]}: a series of {length:,} values is far longer than the rest. Shorten it.")
    size, lines = max(2**20 // (length * channels), 1), _lines(files, encoding)
    for start in range(0, len(classes), size):
        part = [line for _, line in zip(range(size), lines, strict=False)]
        samples = _padded(part, length, channels).astype(dtype or np.float64, copy=False)
        writer.write_rows("samples", start, samples if channels > 1 else samples[:, :, 0])
    if None not in classes:
        writer.write_rows("classes", 0, as_ids(np.array(classes, object), files[0]))
    return "UCR/UEA series" + ", with classes" * (None not in classes)


def _padded(lines: list[tuple[str, list[str], str | None]], length: int, channels: int) -> Array:
    split = pl.Series([text for _, series, _ in lines for text in series]).str.split(",")
    text, lengths = split.explode(), split.list.len().to_numpy()
    values, unread = cells.parse_numbers(text, "decimal", "unknown")
    if len(unread):
        where = lines[np.searchsorted(lengths.cumsum(), unread[0], side="right") // channels][0]
        raise UserError(f"{where}: {text[int(unread[0])][:40]!r} is not a number. Write ? for a gap.")
    padded = np.full((len(lengths), length), np.nan)
    padded[np.arange(length) < lengths[:, None]] = values
    return padded.reshape(-1, channels, length).transpose(0, 2, 1)


def _lines(files: list[Path], encoding: str | None) -> Iterator[tuple[str, list[str], str | None]]:
    """For each sample: its place, the text of each channel, and its class."""
    for path in files:
        tags: dict[str, list[str]] = {}
        lines = (line for block in TextFile(path, encoding).blocks() for line in io.BytesIO(block))
        for number, written in enumerate(lines, 1):
            line, where = written.decode(errors="replace").strip(), f"{path}, row {number}"
            if not line or line[0] in "#%":
                continue
            if "@data" in tags:
                is_labelled = ["true"] in (tags.get("@classlabel"), tags.get("@targetlabel"))
                series = line.split(":")
                if is_labelled and len(series) < 2:
                    raise UserError(
                        f"{where} lacks the colon and class that the header promises. Is it cut short?"
                    )
                yield (where, series[:-1], series[-1].strip()) if is_labelled else (where, series, None)
                continue
            tag, *words = line.lower().split()
            tags[tag] = words[:1]
            if not tag.startswith("@"):
                raise UserError(f"{where} is no @ line, and no line @data comes before it. Is it a .ts file?")
            if tags.get("@timestamps") == ["true"]:
                raise UserError(f"{where}: time stamps in .ts files are not read. Save it as a long table.")
