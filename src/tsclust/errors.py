"""The mistakes that a user can mend."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Bad settings or input. The message names the place and says what to do; the exit status is 2."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to a mistyped one, or nothing."""
    nearest = difflib.get_close_matches(word[:200], list(known), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
