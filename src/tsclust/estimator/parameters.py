"""The settings under their Python names: their defaults, their help, and the wording of mistakes."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from tsclust.errors import UserError
from tsclust.settings import (
    ClusterSettings,
    ParallelSettings,
    PreprocessSettings,
    declarations,
    validate_section,
)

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

_REWORDINGS = {
    r"\. If the series of a table begin[^.]*input\.align[^.]*(\.\w[^.]*)*": "",
    r" with input\.exclude": "",
    r"Set input\.dtype=float64": "Pass float64",
    r"Leave the key out": "Leave it out",
    r"`(true|false)`": lambda word: word[1].title(),
    r"true or false": "True or False",
    r"`2\.\.12`|2\.\.12": "range(2, 13)",
    r"`?\b([0-9.]+%)`?": r"'\1'",
    r"(?<=\w)=([a-z]\w*)": r"='\1'",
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
    sections: dict[str, dict[str, Any]] = {section: {} for section in Choices._fields}
    for key, name in NAMES.items():
        if (value := parameters.get(name, default := getattr(DEFAULT, name))) is not default:
            section, _, field = key.partition(".")
            sections[section][field] = _plain(value)
    return Choices(*map(validate_section, Choices.__annotations__.values(), sections.values()))


def parameters_of(sections: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Those of stored settings that shape the model. How a job was run stays with that job."""
    values = {f"{name}.{key}": value for name in Choices._fields[:2] for key, value in sections[name].items()}
    return {NAMES[key]: None if value == {} else value for key, value in values.items()}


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


def help_on(names: Iterable[str]) -> str:
    """A docstring's entries for these parameters."""
    fields = {NAMES[key]: field for key, field in _DECLARED.items()}
    indent = " " * 4
    return "\n".join(
        f"{name} : {_reworded(str(fields[name].title))}\n"
        + textwrap.fill(
            _reworded(str(fields[name].description)), 100, initial_indent=indent, subsequent_indent=indent
        )
        for name in names
    )
