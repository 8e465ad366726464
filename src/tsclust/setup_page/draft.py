"""The job that is being set up. Each change is checked by the run's own checks."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tsclust.clustering.search import Progress
from tsclust.errors import Key, Remedy, Spelling, UserError, as_override
from tsclust.io.input.formats import locate
from tsclust.io.output.folder import OutputFolder
from tsclust.parallel.group import Group
from tsclust.passwords import query_without_passwords, without_passwords
from tsclust.pipeline.rehearsal import rehearse, with_changes
from tsclust.settings import (
    InputSettings,
    Settings,
    declarations,
    read_sections,
    settings_of,
    validate_section,
)
from tsclust.settings.reading import VERBATIM, override_value
from tsclust.settings.schema import SECTIONS, check_key
from tsclust.setup_page.exporting import command_text, portable, settings_text
from tsclust.setup_page.fields import field_of
from tsclust.setup_page.reading import Reading, read_input

ROLE_KEYS = ("id", "time", "values", "weight", "exclude")
BY_ATTRIBUTE = ("preprocess.attribute_weights", "preprocess.transform")
FIRST_K = "2..8"


class Draft:
    """`values` are the given settings by `section.key`. `problem` is what the run would stop at, if anything.

    Tables are converted into `folder`.
    """

    def __init__(self, words: list[str], folder: Path) -> None:
        self._folder = folder
        self._reading = Reading()
        self._read_with: InputSettings | None = None
        self._is_checked = False
        self.problem: UserError | None = None
        self.values: dict[str, Any] = {}
        self.load(words)

    def load(self, words: list[str]) -> None:
        """Start from a settings file and overrides, as the command takes them."""
        sections = read_sections(words)
        given = {
            f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()
        }
        self.values = {"cluster.k": FIRST_K}
        self._change(given)

    def type_in(self, key: str, text: str) -> None:
        """Set a key as if `key=text` stood on the command line. No text restores the default."""
        check_key(key)
        if text != self._text_of(key):  # The text that is shown may hide a password.
            self._change({key: override_value(key, text.strip()) if text.strip() else None})

    def follow(self, index: int) -> None:
        """Apply one of the remedies that the problem offers."""
        if self.problem is not None:
            self._change(self.problem.remedies[index])

    def give_role(self, column: str, role: str) -> None:
        """Name a table's column under one of `ROLE_KEYS`, and under no other.

        Any other role names it nowhere.
        """
        changes: dict[str, Any] = {}
        for name in ROLE_KEYS:
            given = self._listed(f"input.{name}")
            if name == role or column in given:
                columns = [each for each in given if each != column] + ([column] if name == role else [])
                changes[f"input.{name}"] = (columns[-1] if name == "weight" else columns) if columns else None
        if role not in ("", "values") and column in self._reading.entries:
            changes |= self._without_attribute(self._reading.entries.index(column))
        self._change(changes)

    def untick(self, attribute: int) -> None:
        """Leave out the attribute at that position among those that are read."""
        excluded = [*self._listed("input.exclude"), self._reading.entries[attribute]]
        self._change({"input.exclude": excluded} | self._without_attribute(attribute))

    def tick(self, index: int) -> None:
        """Remove one entry of `input.exclude`."""
        before, kept = self._reading, self._listed("input.exclude")
        del kept[index]
        self._change({"input.exclude": kept or None})
        self._read()
        if not before.has_names:  # Positions have moved.
            places = {entry: place for place, entry in enumerate(self._reading.entries)}
            self._change(self._renumbered([places.get(entry) for entry in before.entries]))

    def weigh(self, attribute: int, text: str) -> None:
        key = "preprocess.attribute_weights"
        weights = dict(self._mapping(key))
        weights.pop(self._weight_key(attribute), None)
        if text.strip() not in ("", "1"):
            weights[self._weight_key(attribute)] = override_value(key, text.strip())
        self._change({key: weights or None})

    def checked(self) -> Settings:
        """Return the settings, or raise the problem."""
        self._is_checked = False  # The input or the output folder may have changed.
        self._check()
        if self.problem is not None:
            raise self.problem
        return settings_of(self._sections())

    def view(self) -> dict[str, Any]:
        """Return all that the page shows."""
        self._check()
        weights, shared = self._mapping("preprocess.attribute_weights"), portable(self.values)
        steps = range(len(self._reading.entries))
        return self._reading.view | {
            "fields": [field_of(key) | {"text": self._text_of(key)} for key in declarations()],
            "givenRoles": {
                str(column): name for name in ROLE_KEYS for column in self._listed(f"input.{name}")
            },
            "weights": [as_override(weights.get(self._weight_key(step), 1)) for step in steps],
            "canUntick": [entry is not None for entry in self._reading.entries],
            "excluded": list(map(str, self._listed("input.exclude"))),
            "problem": self.problem and _problem_view(self.problem),
            "yaml": settings_text(shared),
            "command": command_text(shared),
        }

    def _change(self, changes: Mapping[str, Any]) -> None:
        self.values = {
            key: value for key, value in (self.values | dict(changes)).items() if value is not None
        }
        self._is_checked = False

    def _sections(self) -> Mapping[str, Mapping[str, Any]]:
        return with_changes({name: {} for name in SECTIONS}, self.values)

    def _read(self) -> None:
        settings = None
        with suppress(UserError):
            settings = validate_section(InputSettings, self._sections()["input"])
        if settings != self._read_with or not self._reading.entries:
            self._reading = Reading() if settings is None else read_input(settings, self._folder)
            self._read_with = settings

    def _check(self) -> None:
        if self._is_checked:
            return
        self._read()
        try:
            settings = settings_of(self._sections())
            _check_folder(settings, rehearse(settings, self._folder), self._reading)
            self.problem = None
        except UserError as mistake:
            self.problem = mistake.with_traceback(None)
        self._is_checked = True

    def _text_of(self, key: str) -> str:
        if key not in self.values:
            return ""
        value = self.values[key]
        if key == "input.query" and isinstance(value, str):
            return query_without_passwords(value)
        return without_passwords(value if key in VERBATIM and isinstance(value, str) else as_override(value))

    def _listed(self, key: str) -> list[Any]:
        value = self.values.get(key, [])
        return list(value) if isinstance(value, list | tuple) else [value]

    def _mapping(self, key: str) -> Mapping[Any, Any]:
        value = self.values.get(key)
        return value if isinstance(value, Mapping) else {}

    def _weight_key(self, attribute: int) -> Any:
        return self._reading.entries[attribute] if self._reading.has_names else attribute

    def _without_attribute(self, attribute: int) -> dict[str, Any]:
        """Return the settings by attribute as they must be once one attribute is gone."""
        if not self._reading.has_names:
            steps = range(len(self._reading.entries))
            return self._renumbered(
                [None if step == attribute else step - (step > attribute) for step in steps]
            )
        name = self._reading.entries[attribute]
        return {
            key: {entry: value for entry, value in mapping.items() if entry != name} or None
            for key in BY_ATTRIBUTE
            if (mapping := self._mapping(key))
        }

    def _renumbered(self, places: list[int | None]) -> dict[str, Any]:
        """Return the settings by attribute with each position moved to its place, or dropped for None."""
        moves: dict[Any, Any] = dict(enumerate(places))
        changes = {}
        for key in filter(self._mapping, BY_ATTRIBUTE):
            moved = {moves.get(entry, entry): value for entry, value in self._mapping(key).items()}
            moved.pop(None, None)
            changes[key] = moved or None
        return changes


def _check_folder(settings: Settings, fingerprint: str, reading: Reading) -> None:
    """Make the run's checks of `output.dir`, without creating it."""
    folder = OutputFolder(settings.output, Group())
    nearest = folder.nearest_path()
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UserError(
            Key("output.dir"),
            f": {folder.path} cannot be written. Choose another, such as ",
            Remedy({"output.dir": "~/tsclust-results"}),
            ".",
        )
    start = [] if settings.cluster.is_seeded else [Path(settings.cluster.init).expanduser()]
    folder.check_spares([*locate(settings.input).files, *start])
    folder.check_room(reading.sample_count, settings.cluster.ks[0])
    folder.check_replaceable(fingerprint)
    folder.checkpoint(Progress, fingerprint, before_refine="")


def _problem_view(problem: UserError) -> dict[str, Any]:
    remedies = [without_passwords(Spelling().remedy(remedy)) for remedy in problem.remedies]
    return {"message": str(problem), "key": problem.key, "remedies": remedies}
