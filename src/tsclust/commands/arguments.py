"""The SETTINGS argument that several commands share."""

import argparse
import textwrap

from pydantic.fields import FieldInfo

from tsclust.settings import declarations


def default_of(field: FieldInfo) -> str:
    """A setting's default, as one would write it."""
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
