"""Describes each setting's field on the page, from the setting's declaration."""

from functools import cache
from typing import Any

from tsclust.errors import as_override
from tsclust.settings import declarations
from tsclust.settings.schema import SECTIONS

# The fields that the page shows from the start, by its part and with their labels. All others are folded
# away.
PARTS = {
    "input": {
        "input.path": "File or database",
        "input.layout": "Layout",
        "input.header": "Header row",
    },
    "preprocess": {
        "preprocess.missing": "Gaps",
        "preprocess.scale": "Scaling",
        "preprocess.transform": "Transform",
    },
    "cluster": {
        "cluster.k": "Number of clusters",
        "cluster.metric": "Metric",
        "cluster.min_size": "Least size",
        "cluster.max_size": "Greatest size",
        "cluster.shares": "Shares",
    },
    "output": {"output.dir": "Folder for the result"},
}


@cache
def field_of(key: str) -> dict[str, Any]:
    """Return a setting's label, help and default, and the words that it takes.

    A setting that takes only those words, or a mapping besides, `isChoice`.
    """
    declared = declarations()[key]
    section, _, name = key.partition(".")
    schema = _schemas(section)[name]
    options = [each for each in schema.get("anyOf", [schema]) if each.get("type") not in ("null", "object")]
    words = [_words(option) for option in options]
    part = next((part for part, labels in PARTS.items() if key in labels), "more")
    has_default = not declared.is_required() and declared.default not in (None, [], {})
    return {
        "key": key,
        "part": part,
        "label": PARTS.get(part, {}).get(key, key),
        "help": f"{declared.description} Takes {declared.title}.".replace("`", ""),
        "default": as_override(declared.default).strip('"') if has_default else "",
        "choices": [word for each in words for word in each],
        "isChoice": bool(words) and all(words),
    }


@cache
def _schemas(section: str) -> dict[str, Any]:
    return SECTIONS[section].model_json_schema()["properties"]


def _words(option: dict[str, Any]) -> list[str]:
    if option.get("type") == "boolean":
        return ["true", "false"]
    return list(map(str, option.get("enum", [option["const"]] if "const" in option else [])))
