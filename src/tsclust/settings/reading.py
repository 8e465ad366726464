"""Reads a settings file and `section.key=value` overrides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from tsclust.errors import UserError
from tsclust.settings.dialect import Loader
from tsclust.settings.schema import SECTIONS, Settings, check_key, validate_section

LARGEST_FILE = 1_000_000


def _parse(text: str | bytes, place: str) -> Any:
    try:
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        line = (
            f", line {error.problem_mark.line + 1}" if error.problem_mark and isinstance(text, bytes) else ""
        )
        raise UserError(f"{place}{line} cannot be read as YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError):
        # PyYAML lets the last four escape from values with an explicit tag, such as `!!int x`.
        raise UserError(
            f"{place} cannot be read as YAML. Settings are UTF-8 text; data is given as input.path=FILE."
        ) from None


def _read_file(path: str) -> dict[str, Any]:
    """The file's values by `section.key`."""
    try:
        with Path(path).open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UserError(f"The settings file {path} cannot be read: {error.strerror}.") from None
    if len(text) > LARGEST_FILE:
        raise UserError(f"{path} is over 1 MB, too large for settings. Give data as input.path={path}.")
    document = _parse(text, path) or {}
    if not isinstance(document, dict):
        raise UserError(
            f"{path} does not hold sections such as `input:` and `cluster:`. Give data as input.path={path}."
        )
    values = {}
    for name, section in document.items():
        if isinstance(section, dict):
            entries = {f"{name}.{key}": value for key, value in section.items()}
        elif name in SECTIONS and section is not None:
            raise UserError(f"{path}: `{name}:` takes indented lines of the form `key: value`.")
        else:
            entries = {} if name in SECTIONS else {str(name): section}
        for key, value in entries.items():
            if key in values:
                raise UserError(f"{path}: {key} is given twice; keep one.")
            values[key] = value
    return values


def read_sections(words: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The values that an optional file and the overrides after it give, by section. Only keys are checked."""
    has_file = bool(words) and ("=" not in words[0] or Path(words[0][:4000]).suffix in (".yaml", ".yml"))
    values = _read_file(words[0]) if has_file else {}
    overridden = set()
    for word in words[has_file:]:
        key, equals, text = word.partition("=")
        if not equals:
            raise UserError(f"{word} is no override. After the settings file, write section.key=value.")
        if key in overridden:
            raise UserError(f"{key} is given twice on the command line; keep one.")
        overridden.add(key)
        values[key] = _parse(text, f"The value of {key}")
    sections: dict[str, dict[str, Any]] = {name: {} for name in SECTIONS}
    for key, value in values.items():
        check_key(key)
        name, _, field = key.partition(".")
        sections[name][field] = value
    return sections


def load_settings(words: Sequence[str]) -> Settings:
    sections = read_sections(words)
    return Settings(**{name: validate_section(SECTIONS[name], sections[name]) for name in SECTIONS})
