"""All sections together, and the messages for keys and values that do not fit them."""

import reprlib
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from tsclust.errors import Key, UserError, nearest, with_examples
from tsclust.passwords import without_passwords
from tsclust.settings.cluster import ClusterSettings
from tsclust.settings.dialect import Dumper
from tsclust.settings.fields import Section
from tsclust.settings.input import InputSettings
from tsclust.settings.job import CheckpointSettings, OutputSettings, ParallelSettings
from tsclust.settings.preprocess import PreprocessSettings

SomeSection = TypeVar("SomeSection", bound=Section)
_BRIEF = reprlib.Repr()
_BRIEF.maxlevel = 2


class Settings(Section):
    input: InputSettings
    preprocess: PreprocessSettings
    cluster: ClusterSettings
    parallel: ParallelSettings
    checkpoint: CheckpointSettings
    output: OutputSettings

    def with_period_defaults(self) -> "Settings":
        """Return these settings with the treatment of gaps that periods get, where none is given."""
        if self.input.period is None:
            return self
        given = self.preprocess.model_fields_set
        defaults = {key: value for key, value in PERIOD_DEFAULTS.items() if key not in given}
        return self.model_copy(update={"preprocess": self.preprocess.model_copy(update=defaults)})

    def as_yaml(self) -> str:
        """Return every setting as YAML, without passwords."""
        return yaml.dump(self.model_dump(mode="json"), Dumper=Dumper, sort_keys=False, allow_unicode=True)


SECTIONS: dict[str, Any] = {name: field.annotation for name, field in Settings.model_fields.items()}
# Any year of readings has partial periods, outages and clock changes, so these need no setting.
PERIOD_DEFAULTS = {"missing": "interpolate", "edges": "hold", "max_missing": "10%"}
# These `input` keys give the time steps their meaning. An array heeds only those of periods.
PERIOD_KEYS = ("period", "zero_periods")
TIME_KEYS = ("align", "step", "timezone", *PERIOD_KEYS)

# What people try first. These are only suggested.
OTHER_NAMES = {
    name: key
    for key, names in {
        "input.path": ("input", "file", "data"),
        "cluster.k": ("n_clusters", "clusters"),
        "cluster.metric": ("distance",),
        "cluster.restarts": ("n_init",),
        "cluster.seed": ("random_state",),
        "output.dir": ("output", "output.path", "output.file", "folder"),
    }.items()
    for name in names
}


@cache
def declarations() -> dict[str, FieldInfo]:
    """Return every `section.key`, with its default, what it takes (`title`) and its help (`description`)."""
    return {
        f"{name}.{key}": field
        for name, section in SECTIONS.items()
        for key, field in section.model_fields.items()
    }


def nearest_key(word: str) -> str | None:
    """Guess the key that was meant.

    A right word in the wrong section counts for more than a similar spelling.
    """
    known, word = declarations(), word[:200].strip().lower().replace("-", "_")
    last = word.rpartition(".")[2]
    if other := OTHER_NAMES.get(word, OTHER_NAMES.get(last)):
        return other
    return next((key for key in known if key.partition(".")[2] == last), nearest(word, known))


def check_key(key: str) -> None:
    if key not in declarations():
        meant = nearest_key(key)
        hint = f"Did you mean {meant}?" if meant else "`tsclust run --help` lists them."
        raise UserError(f"{without_passwords(key)[:200]} is not a setting. {hint}")


def validate_section(section: type[SomeSection], values: Mapping[str, Any]) -> SomeSection:
    """Check one section's values. A rule across keys is a model validator that raises `UserError`."""
    try:
        return section.model_validate(values)
    except ValidationError as failure:
        error = failure.errors()[0]
    if isinstance(cause := error.get("ctx", {}).get("error"), UserError):
        raise cause
    name = next(name for name, known in SECTIONS.items() if known is section)
    field = str(error["loc"][0])
    key = f"{name}.{field}"
    check_key(key)
    takes = with_examples(str(section.model_fields[field].title))
    if field not in values:
        raise UserError(
            Key(key),
            " is required. Put it in the settings file or add ",
            Key(key),
            "=...; it takes ",
            *takes,
            ".",
        )
    given = values[field]
    # A password is hidden before the value is shortened, since a part of a URL would not be recognised.
    has_password = without_passwords(str(given)) != str(given)
    shown = "an empty value" if given is None else "the value given" if has_password else _BRIEF.repr(given)
    lacks_space = isinstance(given, dict) and any(":" in str(name) and given[name] is None for name in given)
    advice = " Put a space after each colon." if lacks_space else ""
    raise UserError(Key(key), " takes ", *takes, f", not {shown}.{advice}")


def read_stored(config: str) -> dict[str, Any]:
    """Return the values, by section, that `Settings.as_yaml` wrote.

    PyYAML's C parser is ten times as fast.
    """
    return yaml.load(config, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def settings_of(sections: Mapping[str, Mapping[str, Any]]) -> Settings:
    checked = {name: validate_section(section, sections[name]) for name, section in SECTIONS.items()}
    return Settings(**checked).with_period_defaults()
