"""Writes a job as a settings file and as a command. Both name the input absolutely, and hold no password."""

import glob
import os
import re
from collections.abc import Mapping
from typing import Any

import yaml

from tsclust.errors import Spelling
from tsclust.io.input.database_url import VARIABLE, is_url
from tsclust.passwords import HIDDEN, query_without_passwords, without_passwords
from tsclust.settings import declarations
from tsclust.settings.cluster import SEEDINGS
from tsclust.settings.dialect import Dumper

PASSWORD = "${DATABASE_PASSWORD}"


def portable(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values, by `section.key`, with an absolute input and no password."""
    changed = dict(values)
    if isinstance(path := values.get("input.path"), str):
        changed["input.path"] = portable_path(path)
    if isinstance(query := values.get("input.query"), str):
        changed["input.query"] = query_without_passwords(query)
    if isinstance(start := values.get("cluster.init"), str) and start not in SEEDINGS:
        changed["cluster.init"] = os.path.abspath(os.path.expanduser(start))  # noqa: PTH100, PTH111
    return changed


def settings_text(values: Mapping[str, Any]) -> str:
    sections: dict[str, dict[str, Any]] = {}
    for key in filter(values.__contains__, declarations()):
        name, _, field = key.partition(".")
        sections.setdefault(name, {})[field] = values[key]
    return yaml.dump(sections, Dumper=Dumper, sort_keys=False, allow_unicode=True)


def command_text(values: Mapping[str, Any]) -> str:
    overrides = Spelling().remedy({key: values[key] for key in declarations() if key in values})
    return f"mpirun -n 64 python -m tsclust run {overrides}"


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
