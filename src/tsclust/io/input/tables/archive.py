"""Reads the `.ts` files of the UCR and UEA archives: a line a sample, with colons between channels."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.input.divided_sample_file import DividedWriter
from tsclust.io.input.naming import as_ids
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.decoding import TextFile
from tsclust.io.input.tables.spill_buffer import SpillBuffer
from tsclust.io.input.tables.table import ahead
from tsclust.settings import InputSettings

MOST_PADDING = 1000  # times the values, in a file of over a million with its padding

PIECE_VALUES = 2**20

Line = tuple[str, list[str], str | None]  # a sample's place, the text of each channel, and its class


def write_archive(files: list[Path], settings: InputSettings, writer: DividedWriter) -> str:
    """Write the samples, with shorter series padded with NaN, and return a note on what was read."""
    pieces: SpillBuffer[tuple[Array, Array]] = SpillBuffer(writer.scratch)
    channels = length = held = 0
    classes = []
    for lines in ahead(_pieces(_lines(files, settings.encoding))):
        channels = channels or len(lines[0][1])
        values, lengths = _numbers(lines, channels, settings)
        pieces.add((values, lengths))
        length = max(length, int(lengths.max()))
        held += len(values)
        classes += [label for _, _, label in lines]
    if not channels:
        raise UserError(f"{files[0]} has no samples after a line @data. Is it a .ts file of time series?")
    if len(classes) * length * channels > max(MOST_PADDING * held, 10**6):
        raise UserError(f"{files[0]}: a series of {length:,} values is far longer than the rest. Shorten it.")
    for samples in _padded(pieces, length, channels):
        samples = samples.astype(settings.dtype or np.float64, copy=False)
        writer.add("samples", samples if channels > 1 else samples[:, :, 0])
    if None in classes:
        return "UCR/UEA series"
    writer.add("classes", as_ids(np.array(classes, object), files[0]))
    return "UCR/UEA series, with classes"


def _pieces(lines: Iterator[Line]) -> Iterator[list[Line]]:
    """Yield the lines in lists of about `PIECE_VALUES` values."""
    piece, letters = [], 0
    for line in lines:
        piece.append(line)
        if (letters := letters + sum(map(len, line[1]))) > 4 * PIECE_VALUES:
            yield piece
            piece, letters = [], 0
    if piece:
        yield piece


def _numbers(lines: list[Line], channels: int, settings: InputSettings) -> tuple[Array, Array]:
    """Return all the values end to end, and the length of each channel of each sample."""
    for where, series, _ in lines:
        if len(series) != channels:
            raise UserError(f"{where} has {len(series)} channels, but the first sample has {channels}.")
    split = pl.Series([text for _, series, _ in lines for text in series]).str.split(",")
    text = split.explode()
    lengths = split.list.len().to_numpy().astype(np.int64)
    values, unread = cells.parse_numbers(text, "decimal", "unknown", settings.gap_words)
    if len(unread):
        where = lines[np.searchsorted(lengths.cumsum(), unread[0], side="right") // channels][0]
        raise UserError(f"{where}: {text[int(unread[0])][:40]!r} is not a number. Write ? for a gap.")
    values[np.isin(values, settings.gap_numbers)] = np.nan
    return values, lengths


def _padded(pieces: SpillBuffer[tuple[Array, Array]], length: int, channels: int) -> Iterator[Array]:
    """Yield runs of samples, each of shape (samples, length, channels)."""
    size = max(PIECE_VALUES // (length * channels), 1) * channels
    for values, lengths in pieces:
        cuts = np.arange(size, len(lengths), size)
        for own, part in zip(
            np.split(lengths, cuts), np.split(values, lengths.cumsum()[cuts - 1]), strict=True
        ):
            padded = part
            if own.min() < length:
                padded = np.full((len(own), length), np.nan)
                padded[np.arange(length) < own[:, None]] = part
            yield padded.reshape(-1, channels, length).transpose(0, 2, 1)


def _lines(files: list[Path], encoding: str | None) -> Iterator[Line]:
    for path in files:
        tags: dict[str, list[str]] = {}
        lines = (line for block in TextFile(path, encoding).blocks() for line in io.BytesIO(block))
        for number, written in enumerate(lines, 1):
            line = written.decode(errors="replace").strip()
            where = f"{path}, row {number}"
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
