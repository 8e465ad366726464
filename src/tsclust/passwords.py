"""Hides the passwords in connection strings and queries, wherever these are shown or stored."""

import re
from collections.abc import Callable

HIDDEN = "***"

# Each pattern has the group `secret`. Repeats are bounded where a long text could make them slow.
_VALUE = r"""(?P<secret>
      (?P<quote>\\'|''|'|")(?:(?!(?P=quote))(?:\\.|[^\\])){1,999}(?P=quote)+ # in quotes, which SQL doubles
    | \{(?:\}\}|[^}]){0,999}\}                                             # in ODBC's braces
    | [^;:&='"\n]{1,200}(?=;(?:[\w ]+=|['"\s]|$))                          # up to ODBC's semicolon
    | (?:\\.|(?![&;][\w%]+=|['"](?:[\s,)]|$))\S)+                       # up to the next key or closing quote
)"""
_PASSWORD_KEY = re.compile(
    rf"(?:password\d?|passwd|passphrase|(?:\b|_|%3B)pwd)(?:(?:\s|%20)*(?:=|%3D)|[\"']:)\s*{_VALUE}",
    re.IGNORECASE | re.VERBOSE,
)
_URL_KEY = re.compile(
    r"(?:[?&;_-]|%3B)(?:pass|pw|(?:access|auth|client)?(?:token|secret)|(?:api|access|secret|private)[_-]?key)"
    r"(?:=|%3D)(?P<secret>[^&\s]+)",
    re.IGNORECASE,
)
_AFTER_USER = [
    re.compile(r"://[^:/\s]{0,200}:(?P<secret>\S{0,999}|[^@\n]{0,999})@"),
    # Mistyped URLs: with too few or too many slashes, or with no scheme.
    re.compile(r"(?<=\w\w)(?::/|:/{3,9}|:\\{1,2}|//)[^:/\\\s]{1,200}:(?P<secret>\S{1,999})@"),
    re.compile(
        r"(?<![\w/\\.:+-])[\w.+-]{2,200}:(?![/\\]|\w+://)(?P<secret>\S{1,999})@(?=[\w.-]{1,255}(?::\d|/))"
    ),
]
_SQL_TEXT = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|\$(\w*)\$.*?(?:\$\1\$|\Z)|'(?:[^']|'')*'?|"[^"]*"?""", re.DOTALL
)
# The SQL that comes just before a password in quotes.
_SQL_LEAD = re.compile(
    r"""(?: \b(?:password|passwd|pwd)\s*(?:=>|:=|=)?
          | \bidentified\s+by
          | (?:decrypt|encrypt)\w{0,9}\s*\((?:[^(),]|\([^()]*\))+,
        )\s*[EN]?\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_LEAD = 200

Replace = Callable[[str], str]


def without_passwords(text: str) -> str:
    """Return a path or message with `***` for the password of each URL or connection string in it."""
    return _replace_in_text(text, lambda _: HIDDEN)


def query_without_passwords(query: str) -> str:
    """Return SQL with `***` for each password. A query that has none is returned unchanged."""
    return _replace_in_query(query, lambda _: HIDDEN)


def passwords_in(url: str, query: str) -> list[str]:
    """Return the passwords of a URL and a query, the longest first, to hide them in a server's reply."""
    found = set()

    def note(secret: str) -> str:
        found.add(secret.strip("'\"{}\\"))
        return HIDDEN

    _replace_in_text(url, note)
    _replace_in_query(query, note)
    return sorted(found - {"", HIDDEN}, key=len, reverse=True)


def _replace_in_text(text: str, replace: Replace) -> str:
    patterns = [*_AFTER_USER] if "@" in text else []
    if "://" in text:
        patterns.insert(0, _URL_KEY)
    for pattern in (_PASSWORD_KEY, *patterns):
        text = _replace_secrets(pattern, text, replace)
    return text


def _replace_in_query(query: str, replace: Replace) -> str:
    """Connection strings are looked for only within quotes and comments, since SQL has `:`, `@` and `=`."""

    def replaced(text: re.Match[str]) -> str:
        lead_start = max(text.start() - _LONGEST_LEAD, 0)
        if text[0].startswith("'") and len(text[0]) > 2 and _SQL_LEAD.search(query, lead_start, text.start()):
            return f"'{replace(text[0][1:-1])}'"
        return _replace_in_text(text[0], replace)

    return _SQL_TEXT.sub(replaced, query)


def _replace_secrets(pattern: re.Pattern[str], text: str, replace: Replace) -> str:
    def replaced(match: re.Match[str]) -> str:
        start, end = match.span("secret")
        return text[match.start() : start] + replace(match["secret"]) + text[end : match.end()]

    return pattern.sub(replaced, text)
