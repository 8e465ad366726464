"""Builds the set-up page: a preview of the data, and a form with a field for each declared setting."""

import glob
import os
import re
from typing import Any

import numpy as np

from tsclust.io.input.database_url import VARIABLE, is_url
from tsclust.io.input.facts import Facts
from tsclust.io.input.source import Source
from tsclust.io.output.report_sample import outline, stride_of
from tsclust.io.output.result import Attributes
from tsclust.passwords import HIDDEN, query_without_passwords, without_passwords
from tsclust.preprocess.fitting import MIXED_RATIO
from tsclust.report.page import packed, page, texts
from tsclust.report.results import axis_of
from tsclust.settings.schema import SECTIONS

PREVIEWED_SAMPLES = 40
LISTED_ATTRIBUTES = 2000
TABLE_ROWS, TABLE_COLUMNS = 6, 60
PASSWORD = "${DATABASE_PASSWORD}"


def setup_page(
    source: Source,
    attributes: Attributes,
    facts: Facts,
    findings: list[str],
    given: dict[str, dict[str, Any]],
) -> bytes:
    """Return the page's HTML. `given` are the user's settings by section, from which the form starts."""
    count = min(source.sample_count, PREVIEWED_SAMPLES)
    channels = source.channels
    stride = stride_of(source.length, True)
    listed = min(source.length, LISTED_ATTRIBUTES)
    rows = [source.read(range(row, row + 1), range(source.length)) for row in range(count)]
    figures = {
        "least": facts.least,
        "means": facts.means,
        "greatest": facts.greatest,
        "spreads": facts.spreads,
    }
    settings = {f"{name}.{key}": value for name, section in given.items() for key, value in section.items()}
    settings["input.path"] = portable_path(str(settings["input.path"]))
    if query := settings.get("input.query"):
        settings["input.query"] = query_without_passwords(str(query))
    content = {
        "samples": source.sample_count,
        "length": source.length,
        "extent": source.shape_in_words,
        "findings": [without_passwords(line) for line in findings],
        "flaws": list(facts.flaws),
        "axis": axis_of(attributes, stride, channels),
        "ids": texts(source.ids(range(count))),
        "curves": packed(np.concatenate([outline(row, channels, stride) for row in rows])),
        "cells": [list(map(str, row[0, :TABLE_COLUMNS])) for row in rows[:TABLE_ROWS]],
        "names": source.attribute_names and source.attribute_names[:listed],
        "positions": source.steps[:listed].tolist(),
        "channelNames": source.channel_names,
        "facts": {
            name: packed(figure.reshape(-1, channels)[:listed])
            for name, figure in (figures | {"gaps": facts.gaps}).items()
        },
        "mixedRatio": MIXED_RATIO,
        "declared": {
            f"{name}.{key}": schema
            for name, section in SECTIONS.items()
            for key, schema in section.model_json_schema()["properties"].items()
        },
        "given": settings,
        "password": PASSWORD,
    }
    return page("setup", ["writing.js", "fields.js", "attributes.js", "advice.js"], content)


def portable_path(path: str) -> str:
    """Return an `input.path` that is valid from any folder, with a variable for any password."""
    start, file = re.fullmatch(r"(sqlite(?:\+\w+)?:///)?(.*)", path, re.DOTALL).groups("")  # type: ignore[union-attr]
    if not start and is_url(path):
        masked = re.sub(VARIABLE, HIDDEN, path)
        has_password = without_passwords(masked) != masked
        return without_passwords(path).replace(HIDDEN, PASSWORD) if has_password else path
    if file.startswith("~"):
        return path
    folder = os.getcwd()  # noqa: PTH109, as pathlib would tidy a pattern
    is_pattern = not start and not os.path.lexists(file)
    return start + os.path.join(glob.escape(folder) if is_pattern else folder, file)  # noqa: PTH118
