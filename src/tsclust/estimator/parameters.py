"""The settings as parameters of the estimator: their names, their defaults and their help."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
import yaml

from tsclust.errors import Spelling, UserError, with_examples
from tsclust.settings import (
    CheckpointSettings,
    InputSettings,
    OutputSettings,
    Settings,
    declarations,
    validate_section,
)
from tsclust.settings.dialect import Loader
from tsclust.settings.schema import SECTIONS

Subject = TypeVar("Subject", bound=Callable[..., Any])

GIVEN = "given in Python"  # The settings have this in place of the path of an array.
_RENAMED = {
    "cluster.k": "n_clusters",
    "cluster.restarts": "n_init",
    "cluster.seed": "random_state",
    "preprocess.transform": "transformation",  # `transform` is a method.
}
_DECLARED = {
    key: field
    for key, field in declarations().items()
    if key.startswith(("cluster.", "preprocess.")) or key in ("parallel.threads", "parallel.device")
}
NAMES = {key: _RENAMED.get(key, key.partition(".")[2]) for key in _DECLARED}
# None stands for an empty mapping, which as a default would be shared.
DEFAULT = SimpleNamespace(
    **{NAMES[key]: None if field.default == {} else field.default for key, field in _DECLARED.items()}
)
# The parameter of each key, for the sections that bear on samples in memory.
_PARAMETERS = {
    section: {key.partition(".")[2]: name for key, name in NAMES.items() if key.startswith(section)}
    for section in ("preprocess", "cluster", "parallel")
}
_FILE_SECTIONS = {
    "input": InputSettings.model_validate({"path": GIVEN}),
    "checkpoint": CheckpointSettings(),
    "output": OutputSettings(),
}


class PythonSpelling(Spelling):
    """Writes the settings in a message as the estimator takes them."""

    def __init__(self, reads_files: bool = False) -> None:
        self.reads_files = reads_files

    def key(self, name: str) -> str:
        if self.reads_files and name.startswith("input."):  # It is a keyword of `read`.
            return name.removeprefix("input.")
        return NAMES.get(name, name)

    def remedy(self, values: Mapping[str, Any]) -> str:
        return ", ".join(f"{self.key(key)}={value!r}" for key, value in values.items())

    def example(self, text: str) -> str:
        first, dots, last = text.partition("..")
        if dots and first.isdigit() and last.isdigit():
            return f"range({first}, {int(last) + 1})"
        if text in NAMES:
            return NAMES[text]
        return repr(yaml.load(text, Loader))


@contextmanager
def python_spelling(reads_files: bool = False) -> Iterator[None]:
    """Make a mistake that is raised in the body name parameters, where the command would name settings."""
    try:
        yield
    except UserError as mistake:
        mistake.spelling = PythonSpelling(reads_files)
        raise


def settings_from(parameters: Mapping[str, Any]) -> Settings:
    """Check the parameters, and return them as settings. Those that are not given take their defaults."""
    return checked({section: _values_of(section, parameters) for section in _PARAMETERS})


def section_from(section: str, parameters: Mapping[str, Any]) -> Any:
    """Check and return one section of the settings."""
    return validate_section(SECTIONS[section], _values_of(section, parameters))


def checked(sections: Mapping[str, Mapping[str, Any]]) -> Settings:
    """Return the settings for samples in memory, from values by section."""
    given = {name: validate_section(SECTIONS[name], sections.get(name, {})) for name in _PARAMETERS}
    return Settings.model_validate(_FILE_SECTIONS | given)


def parameters_of(settings: Settings) -> dict[str, Any]:
    """Return the parameters that differ from their defaults. Centroids that Python gave are not kept."""
    return {
        names[key]: value
        for section, names in _PARAMETERS.items()
        for key, value in getattr(settings, section).model_dump(exclude_defaults=True).items()
        if value != GIVEN
    }


def _values_of(section: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: plain(parameters[name])
        for key, name in _PARAMETERS[section].items()
        if name in parameters and parameters[name] is not getattr(DEFAULT, name)
    }


def plain(value: Any) -> Any:
    """Return a value in the types that YAML would have given."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, range):
        return list(value[:10_000])  # A longer one is refused all the same.
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if hasattr(value, "items"):
        return {plain(key): plain(entry) for key, entry in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def documented(subject: Subject) -> Subject:
    """Add the help of its parameters to the docstring of a class or a function."""
    fields = {NAMES[key]: field for key, field in _DECLARED.items()}
    lines = [str(inspect.getdoc(subject)), "", "Parameters", "----------"]
    for name in inspect.signature(subject).parameters:
        if field := fields.get(name):
            takes = PythonSpelling().text(with_examples(str(field.title)))
            lines += [f"{name} : {takes}", f"    {field.description}"]
    subject.__doc__ = "\n".join(lines)
    return subject
