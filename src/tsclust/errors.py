"""The mistakes that a user can mend, with the settings that they name as data."""

import difflib
import json
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tsclust.passwords import without_passwords


@dataclass(frozen=True)
class Key:
    """A setting that a message names, such as `cluster.k`."""

    name: str


@dataclass(frozen=True)
class Remedy:
    """Values, by `section.key`, that together get the user past the mistake. None leaves a key out."""

    values: Mapping[str, Any]


class Conditional:
    """Parts of a message that are shown for only one kind of input."""

    is_for_files: bool

    def __init__(self, *parts: "Part") -> None:
        self.parts = parts


class ForFiles(Conditional):
    """Parts of a message that apply only to samples that are read from a file."""

    is_for_files = True


class ForPython(Conditional):
    """Parts of a message that apply only to samples that Python holds."""

    is_for_files = False


@dataclass(frozen=True)
class Example:
    """A value of a setting, as it is typed on the command line."""

    text: str


Part = str | Key | Remedy | Example | Conditional


def with_examples(text: str) -> list[Part]:
    """Split a setting's help into parts. What stands in backticks is an example of a value."""
    return [Example(part) if index % 2 else part for index, part in enumerate(text.split("`"))]


class Spelling:
    """Writes the settings in a message as the command line takes them. The estimator has a subclass."""

    reads_files = True

    def key(self, name: str) -> str:
        return name

    def example(self, text: str) -> str:
        return text

    def remedy(self, values: Mapping[str, Any]) -> str:
        return " ".join(shlex.quote(f"{key}={as_override(value)}") for key, value in values.items())

    def text(self, parts: Iterable[Part]) -> str:
        return "".join(map(self._part, parts))

    def _part(self, part: Part) -> str:
        if isinstance(part, Key):
            return self.key(part.name)
        if isinstance(part, Remedy):
            return self.remedy(part.values)
        if isinstance(part, Example):
            return self.example(part.text)
        if isinstance(part, Conditional):
            return self.text(part.parts) if part.is_for_files == self.reads_files else ""
        return part


class UserError(ValueError):
    """Bad settings or input. The message names the place and says what to do; the exit status is 2.

    The arguments are the parts of the message, which are joined without spaces:

        UserError(Key("cluster.k"), " is 9, but there are 4 samples. Set ", Remedy({"cluster.k": 4}), ".")
    """

    spelling = Spelling()

    def __str__(self) -> str:
        return without_passwords(self.spelling.text(self.args))

    @property
    def key(self) -> str | None:
        """The first setting that the message names."""
        for part in _flattened(self.args):
            if isinstance(part, Key):
                return part.name
            if isinstance(part, Remedy):
                return next(iter(part.values))
        return None

    @property
    def remedies(self) -> list[Mapping[str, Any]]:
        """The alternatives that the message offers, the likeliest first."""
        return [part.values for part in _flattened(self.args) if isinstance(part, Remedy)]


def _flattened(parts: Iterable[Part]) -> list[Part]:
    return [
        each
        for part in parts
        for each in (_flattened(part.parts) if isinstance(part, Conditional) else [part])
    ]


def as_override(value: Any) -> str:
    """Write a value so that an override reads it back. Text is quoted only if it could be misread."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(as_override, value))}]"
    if isinstance(value, Mapping):
        return (
            "{" + ", ".join(f"{as_override(key)}: {as_override(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, str) and value.lower() not in ("true", "false", "null"):
        is_word = re.fullmatch(r"[^\W\d](?:[\w ./+-]*[\w+])?", value)
        is_amount = re.fullmatch(r"[0-9.]+(?:%|[a-df-zA-DF-Z][a-zA-Z]*)|[0-9]+\.\.[0-9]+", value)
        if is_word or is_amount:
            return value
    return getattr(value, "written", None) or json.dumps(value, ensure_ascii=False)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that is most like a mistyped one, or None if none is like it."""
    return next(iter(difflib.get_close_matches(word[:200], list(known), n=1)), None)


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known word, or an empty text."""
    return "" if (meant := nearest(word, known)) is None else f" Did you mean {meant}?"


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, with the middle of a long list left out."""
    words = [str(name)[:80] for name in names]
    return ", ".join(words if len(words) <= most else [*words[: most - 2], "...", words[-1]])
