"""Recognises a database URL in `input.path`, and fills in its environment variables."""

import os
import re
from urllib.parse import quote

from tsclust.errors import Key, UserError
from tsclust.passwords import without_passwords

VARIABLE = r"\$\{(\w+)\}"
# PostgreSQL's client takes from these what the URL leaves out.
POSTGRESQL_VARIABLES = ("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE", "PGOPTIONS")


def is_url(path: str) -> bool:
    """Return whether the path starts with a scheme, such as `postgresql://`."""
    return bool(re.match(r"[\w+]+://", path))


def is_mistyped_url(path: str) -> bool:
    """Return whether a path that names no file seems to be meant for a database server."""
    has_scheme_or_key = re.match(
        r"(?i)\s*(jdbc:|postgres|mysql|mariadb|mssql|oracle)[\w+]*:|.*\bdbname=", path
    )
    return bool(has_scheme_or_key) or without_passwords(path) != path


def malformed_url() -> UserError:
    """Return the error for such a path. It does not repeat the path, whose password could be anywhere."""
    return UserError(
        Key("input.path"),
        " is no file, and no database URL of the form postgresql://USER@HOST:5432/NAME. For a password, put "
        "a colon and ${VARIABLE} after USER, and export that environment variable.",
    )


def expanded(url: str) -> str:
    """Return the URL with each `${NAME}` replaced by that environment variable, percent-encoded."""
    for name in re.findall(VARIABLE, url):
        if name not in os.environ:
            raise UserError(Key("input.path"), f": the environment variable {name} is not set. Export it.")
    return re.sub(VARIABLE, lambda name: quote(os.fsencode(os.environ[name[1]]), safe=""), url)


def server_identity(url: str) -> list[str | None]:
    """Return all that decides which database a URL reaches, without any password."""
    return [without_passwords(expanded(url)), *map(os.environ.get, POSTGRESQL_VARIABLES)]
