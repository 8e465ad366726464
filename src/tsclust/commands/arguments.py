"""The arguments that several commands share: SETTINGS and RESULT.h5."""

import argparse
import textwrap
from pathlib import Path

from pydantic.fields import FieldInfo

from tsclust.errors import UserError
from tsclust.io.output.folder import result_in
from tsclust.settings import declarations
from tsclust.settings.reading import SUFFIXES


def default_of(field: FieldInfo) -> str:
    """Return a setting's default, as one would write it."""
    if field.is_required():
        return "required"
    if field.default is None or field.default == []:
        return "not set"
    return str(field.default).lower() if isinstance(field.default, bool) else str(field.default)


def add_settings(parser: argparse.ArgumentParser, *sections: str) -> None:
    """Take a settings file and overrides. The help lists the keys of the given sections, or of all."""
    parser.add_argument(
        "settings", nargs="*", metavar="SETTINGS", help="a YAML file, then section.key=value overrides"
    )
    lines = ["settings:"]
    for key, field in declarations().items():
        if not sections or key.partition(".")[0] in sections:
            lines.append(f"  {key} ({default_of(field)})")
            lines += textwrap.wrap(
                f"{field.description} Takes {field.title}.",
                90,
                initial_indent=" " * 6,
                subsequent_indent=" " * 6,
            )
    parser.epilog = "\n".join(lines).replace("%(", "%%(")


def add_result(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "result", metavar="RESULT.h5", help="the result.h5 or model.h5 of a run, or its folder"
    )


def result_path(word: str) -> Path:
    path = Path(word).expanduser()
    if not path.is_dir() and (
        word.partition("=")[0] in declarations() or word.endswith((*SUFFIXES, ".html"))
    ):
        raise UserError(f"{word} is no result. First name the result.h5 of a run, or its folder.")
    return result_in(path)
