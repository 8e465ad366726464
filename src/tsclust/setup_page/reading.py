"""What the page shows of the input: the table as it is written, and the samples as the engine reads them."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.errors import UserError
from tsclust.io.input.facts import gather_facts
from tsclust.io.input.formats import locate
from tsclust.io.input.opening import describe_reading, open_samples
from tsclust.io.input.source import Source
from tsclust.io.output.report_sample import outline, stride_of
from tsclust.parallel.group import Group
from tsclust.settings import InputSettings

DRAWN_SAMPLES, LISTED_ATTRIBUTES = 30, 2000


@dataclass
class Reading:
    """`entries` names each attribute as `input.exclude` takes it, and is None where that is not known.

    `view` is what the browser gets.
    """

    entries: list[Any] = field(default_factory=list)
    has_names: bool = False
    sample_count: int = 0
    view: dict[str, Any] = field(default_factory=dict)


def read_input(settings: InputSettings, folder: Path) -> Reading:
    """Read as much as can be read. The check of the job reports what stands in the way of the rest."""
    reading = Reading()
    value_columns = None
    with suppress(UserError):
        location = locate(settings)
        if not location.is_array and location.format != "ts":
            from tsclust.io.input.tables.preview import preview_table

            table = preview_table(settings, location)
            value_columns = table.roles.get("values", [])
            reading.view["table"] = table._asdict()
        source = open_samples(settings, folder, Group(), say=lambda _: None)
        reading.sample_count = source.sample_count
        reading.has_names = bool(source.attribute_names)
        reading.entries = _entries(source, value_columns)[:LISTED_ATTRIBUTES]
        reading.view |= _view_of(source, reading.entries)
    return reading


def _entries(source: Source, value_columns: list[str] | None) -> list[Any]:
    if source.attribute_names:
        return list(source.attribute_names)
    if value_columns is None:
        return source.steps.tolist()
    # A table without a header: its positions count the id columns too, so only the columns' names are safe.
    return list(value_columns) if len(value_columns) == source.length else [None] * source.length


def _view_of(source: Source, entries: list[Any]) -> dict[str, Any]:
    facts = gather_facts(source)
    columns = {"least": facts.least, "mean": facts.means, "greatest": facts.greatest, "spread": facts.spreads}
    attributes = []
    for step, entry in enumerate(entries):
        figures = {name: column[step * source.channels] for name, column in columns.items()}
        attributes.append(
            {name: f"{figure:.5g}" if np.isfinite(figure) else "" for name, figure in figures.items()}
            | {
                "name": str(step if entry is None else entry),
                "gaps": f"{facts.gaps[step * source.channels]:,}",
            }
        )
    view = {
        "account": [*describe_reading(source), f"Shape: {source.shape_in_words}"],
        "flaws": [f"{flaw}: {found.samples:,} samples" for flaw, found in facts.flaws.items()],
        "attributes": attributes,
        "attributeCount": source.length,
    }
    if source.is_time_axis:
        values = source.read(range(min(source.sample_count, DRAWN_SAMPLES)), range(source.length))
        curves = outline(values, source.channels, stride_of(source.length, True))[:, 0]
        view["curves"] = np.ma.masked_invalid(curves).tolist()
    return view
