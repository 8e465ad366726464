"""Reads a settings file and `section.key=value` overrides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml

from tsclust.errors import Key, UserError, with_examples
from tsclust.passwords import without_passwords
from tsclust.settings.dialect import LARGEST_FILE, Loader, Refusal
from tsclust.settings.schema import SECTIONS, Settings, check_key, declarations, settings_of

# Paths, names and SQL are full of YAML's signs, as in *.csv or `run #2`. On the command line they are text.
VERBATIM = ("input.path", "input.sheet", "input.query", "cluster.init", "output.dir")
SUFFIXES = (".yaml", ".yml")
FILE_FORM = (
    "Write each setting as `key: value`, with a space after the colon, and indent them alike under their "
    "section. Put a value that holds a sign such as * : # or \\ in single quotes."
)
OVERRIDE_FORM = "Write section.key=value with no spaces, or quote the whole, as in 'cluster.k=[2, 4]'."
NOT_YAML = (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError)  # the last four, from tags


def _document(path: str) -> dict[Any, Any]:
    try:
        with Path(path).expanduser().open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UserError(
            f"The settings file {path} cannot be read: {error.strerror}. Check the path."
        ) from None
    is_named_so, as_data = path.lower().endswith(SUFFIXES), f"Give data as input.path={path}."
    if len(text) > LARGEST_FILE:
        advice = "Shorten its lists with ranges." if is_named_so else as_data
        raise UserError(f"{path} is over 1 MB, too large for settings. {advice}")
    try:
        document = yaml.load(text, Loader) or {}
    except Refusal as error:
        raise UserError(f"{path}{_line(error)}: {error.problem}.") from None
    except NOT_YAML as error:
        fault, advice = getattr(error, "problem", None) or "a value does not fit its tag", FILE_FORM
        if isinstance(error, yaml.reader.ReaderError):
            fault, advice = "it is no UTF-8 text", "Save it as UTF-8." if is_named_so else ""
        elif "'\\t'" in fault:
            fault, advice = "it has a tab", "Indent with spaces."
        elif "another document" in fault:
            fault, advice = "it has a second `---`", "Remove that line."
        advice = advice if is_named_so else f"{as_data} {advice}".strip()
        raise UserError(f"{path}{_line(error)} cannot be read as YAML: {fault[:200]}. {advice}") from None
    if not isinstance(document, dict):
        advice = FILE_FORM if is_named_so else as_data
        raise UserError(f"{path} does not hold sections such as `input:` and `cluster:`. {advice}")
    return document


def _line(error: Exception) -> str:
    return f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""


def _read_file(path: str) -> dict[str, Any]:
    """Return the file's values by `section.key`."""
    values = {}
    for name, section in _document(path).items():
        if isinstance(section, dict):
            entries = {f"{name}.{key}": value for key, value in section.items()}
        elif name in SECTIONS and section is not None:
            raise UserError(
                f"{path}: `{name}:` takes indented `key: value` lines, with a space after the colon."
            )
        else:
            entries = {} if name in SECTIONS else {str(name): section}
        for key, value in entries.items():
            if key in values:
                raise UserError(f"{path}: {key} is given twice; keep one.")
            _check_placed(key, path)
            values[key] = value
    return values


def _check_placed(key: str, path: str) -> None:
    last = key.rpartition(".")[2]
    if "." in key and last in SECTIONS:
        raise UserError(f"{path}: `{last}:` is a section. Start it at the left margin.")
    try:
        check_key(key)
    except UserError as error:
        advice = "" if "." in key else " Indent a key under its section."
        raise UserError(f"{path}: ", *error.args, advice) from None


def _read_overrides(words: Sequence[str]) -> dict[str, Any]:
    texts = {}
    for word in words:
        key, equals, text = word.partition("=")
        if not equals and word.lower().endswith(SUFFIXES):
            raise UserError(f"{word} is out of place. Give one settings file, before any section.key=value.")
        if not equals or not key:
            raise UserError(f"{without_passwords(word)[:200]} is no override. {OVERRIDE_FORM}")
        if (key := key.strip()) in texts:
            raise UserError(f"{key} is given twice on the command line; keep one.")
        check_key(key)
        texts[key] = text.strip()
    return {key: override_value(key, text) for key, text in texts.items()}


def override_value(key: str, text: str) -> Any:
    """Read what follows `key=` on the command line."""
    is_text = key in VERBATIM or text.endswith(":")  # an open range, such as 1000:
    if is_text and text.lower() not in ("", "~", "null") and text[0] not in "'\"":
        return text
    try:
        return yaml.load(text, Loader)
    except Refusal as error:
        raise UserError(f"The value of {key}: {error.problem}.") from None
    except NOT_YAML:
        raise UserError(
            "The value of ",
            Key(key),
            " cannot be read as YAML. It takes ",
            *with_examples(str(declarations()[key].title)),
            ". Close each bracket and quote, and put a name that holds signs in quotes.",
        ) from None


def _is_file(word: str) -> bool:
    key, equals, _ = word.partition("=")
    return key not in declarations() and (not equals or word.endswith(SUFFIXES))


def _as_choice(key: str, value: Any) -> Any:
    """Return `DTW` as `dtw`, for a key that takes only one of some words."""
    kind = declarations()[key].annotation
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    is_choice = get_origin(kind) is Literal and isinstance(value, str) and value.lower() in get_args(kind)
    return value.lower() if is_choice else value


def read_sections(words: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return the values of an optional file and the overrides after it, by section. Only keys are checked."""
    has_file = bool(words) and _is_file(words[0])
    values = (_read_file(words[0]) if has_file else {}) | _read_overrides(words[has_file:])
    sections: dict[str, dict[str, Any]] = {name: {} for name in SECTIONS}
    for key, value in values.items():
        name, _, field = key.partition(".")
        sections[name][field] = _as_choice(key, value)
    return sections


def load_settings(words: Sequence[str]) -> Settings:
    return settings_of(read_sections(words))
