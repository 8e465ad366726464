"""All sections together, and the messages for keys and values that do not fit them."""

import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from tsclust.errors import UserError, suggest
from tsclust.settings.cluster import ClusterSettings
from tsclust.settings.dialect import Dumper
from tsclust.settings.fields import Section
from tsclust.settings.input import InputSettings
from tsclust.settings.job import CheckpointSettings, OutputSettings, ParallelSettings
from tsclust.settings.preprocess import PreprocessSettings

SomeSection = TypeVar("SomeSection", bound=Section)


class Settings(Section):
    input: InputSettings
    preprocess: PreprocessSettings
    cluster: ClusterSettings
    parallel: ParallelSettings
    checkpoint: CheckpointSettings
    output: OutputSettings

    def as_yaml(self) -> str:
        return yaml.dump(self.model_dump(mode="json"), Dumper=Dumper, sort_keys=False, allow_unicode=True)


SECTIONS: dict[str, Any] = {name: field.annotation for name, field in Settings.model_fields.items()}


def declarations() -> dict[str, FieldInfo]:
    """Every `section.key`, with its default, what it takes (`title`) and its help (`description`)."""
    return {
        f"{name}.{key}": field
        for name, section in SECTIONS.items()
        for key, field in section.model_fields.items()
    }


def check_key(key: str) -> None:
    known = declarations()
    if key not in known:
        # A right word in the wrong section is a better guess than a similar spelling.
        misplaced = [name for name in known if name.partition(".")[2] == key.rpartition(".")[2].lower()]
        hint = f" Did you mean {misplaced[0]}?" if misplaced else suggest(key, known)
        raise UserError(f"{key[:200]} is not a setting.{hint or ' `tsclust run --help` lists them.'}")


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
    takes = str(section.model_fields[field].title).replace("`", "")
    if field not in values:
        raise UserError(f"{key} is required. Put it in the settings file or add {key}=...; it takes {takes}.")
    given = "an empty value" if values[field] is None else reprlib.repr(values[field])
    raise UserError(f"{key} takes {takes}, not {given}.")
