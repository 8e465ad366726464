"""Joins the report's markup, style, scripts and content into one file that asks the network for nothing."""

import base64
import json
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from tsclust import __version__
from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.atomic import check_target, staged
from tsclust.io.output.own_files import REPORT, begins_as

ASSETS = Path(__file__).with_name("assets")
# They share one scope, in this order, and put users' text on the page only as text nodes.
SCRIPTS = (
    *("elements", "numbers", "axes", "chart", "download"),
    *("model", "curves", "profiles", "heatmap", "ids", "cards", "sizes", "ordering", "tree"),
    *("described", "places", "diagnostics", "heading", "controls", "report"),
)


def page(content: dict[str, Any]) -> bytes:
    """Return the page whose scripts draw `content`."""

    def joined(*names: str) -> str:
        return "\n".join((ASSETS / each).read_text(encoding="utf-8") for each in names)

    text = Template(joined("report.html")).substitute(
        version=__version__,
        style=joined("page.css", "charts.css", "report.css"),
        # Without a `<`, no text can end its element or begin a comment.
        content=json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
        script=joined(*(f"{name}.js" for name in SCRIPTS)),
    )
    return text.encode()


def packed(values: Array, kind: str = "f4") -> dict[str, Any]:
    """Return an array in base64, which keeps NaN and is a third the size of digits."""
    with np.errstate(over="ignore"):
        stored = values.astype(f"<{kind}").tobytes()
    return {"shape": values.shape, "kind": kind, "base64": base64.b64encode(stored).decode()}


def texts(ids: Array) -> list[str]:
    return [name.decode(errors="backslashreplace") for name in ids.tolist()]


def check_page(path: Path) -> None:
    """Refuse a path that holds anything but an earlier page, such as the data, settings or result."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file, such as {path / 'page.html'}.")
    check_target(path, overwrite=True)
    if path.exists() and not (path.is_file() and begins_as(path, REPORT)):
        raise UserError(f"{path} exists, and is no page of tsclust's. Give --html another name.")


def write_page(path: Path, content: bytes) -> None:
    with staged(path) as (aside,):
        aside.write_bytes(content)
