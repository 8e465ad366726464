"""The settings under their Python names: their defaults, their help, and the wording of mistakes."""

import inspect
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tsclust.errors import UserError
from tsclust.settings import (
    ClusterSettings,
    ParallelSettings,
    PreprocessSettings,
    declarations,
    validate_section,
)
from tsclust.settings.schema import SECTIONS

Subject = TypeVar("Subject", bound=Callable[..., Any])

GIVEN = "given in Python"  # what the settings have for the path of an array
_RENAMED = {
    "cluster.k": "n_clusters",
    "cluster.restarts": "n_init",
    "cluster.seed": "random_state",
    "preprocess.transform": "transformation",  # `transform` is a method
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
_SECTIONS = {
    section: [
        (key.partition(".")[2], name, getattr(DEFAULT, name))
        for key, name in NAMES.items()
        if key.startswith(section)
    ]
    for section in SECTIONS
}

_REWORDINGS = {
    r"\. If the series of a table begin[^.]*input\.align[^.]*(\.\w[^.]*)*": "",
    r" with input\.exclude": "",
    r"Set input\.dtype=float64": "Pass float64",
    r"Leave the key out": "Leave it out",
    r"`(true|false)`": lambda word: word[1].title(),
    r"true or false": "True or False",
    r"income: 2": "'income': 2",
    r"`2\.\.12`|2\.\.12": "range(2, 13)",
    r"(?<=such as )`?([0-9.]+%)`?": r"'\1'",
    r"\b((?:cluster|preprocess|parallel)\.\w+)=([a-z]\w*)": r"\1='\2'",
    r"\b(cluster|preprocess|parallel)\.\w+": lambda key: NAMES.get(key[0], key[0]),
    r"`([a-z][\w+-]*)`": r"'\1'",
}


class Choices(NamedTuple):
    """The sections of the settings that bear on samples in memory."""

    preprocess: PreprocessSettings
    cluster: ClusterSettings
    parallel: ParallelSettings


def choices_of(parameters: Mapping[str, Any]) -> Choices:
    """Checks them. Those that are not given take their defaults."""
    return checked({section: _values_of(section, parameters) for section in Choices._fields})


def parallel_of(parameters: Mapping[str, Any]) -> ParallelSettings:
    return validate_section(ParallelSettings, _values_of("parallel", parameters))


def checked(sections: Mapping[str, Mapping[str, Any]]) -> Choices:
    return Choices(*(validate_section(SECTIONS[name], sections[name]) for name in Choices._fields))


def parameters_of(chosen: Choices) -> dict[str, Any]:
    """Those that differ from their defaults. Centroids that were given in Python are not kept."""
    return {
        NAMES[f"{section}.{key}"]: value
        for section, settings in chosen._asdict().items()
        for key, value in settings.model_dump(exclude_defaults=True).items()
        if value != GIVEN
    }


def _values_of(section: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _plain(parameters[name])
        for key, name, default in _SECTIONS[section]
        if parameters.get(name, default) is not default
    }


def _plain(value: Any) -> Any:
    """As YAML would have given it."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, range):
        return list(value[:10_000])  # any more are refused all the same
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if hasattr(value, "items"):
        return {_plain(key): _plain(entry) for key, entry in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _reworded(text: str) -> str:
    for pattern, replacement in _REWORDINGS.items():
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    return text


@contextmanager
def in_python_words() -> Iterator[None]:
    """Makes a mistake's message name parameters, where the engine names settings."""
    try:
        yield
    except UserError as mistake:
        raise type(mistake)(_reworded(str(mistake))) from None


def documented(subject: Subject) -> Subject:
    """Adds the help of its parameters to the docstring of a class or a function."""
    fields = {NAMES[key]: field for key, field in _DECLARED.items()}
    entries = [
        f"{name} : {fields[name].title}\n    {fields[name].description}"
        for name in inspect.signature(subject).parameters
        if name in fields
    ]
    subject.__doc__ = "\n".join(
        [f"{inspect.getdoc(subject)}\n\nParameters\n----------", *map(_reworded, entries)]
    )
    return subject
