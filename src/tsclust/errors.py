"""The mistakes that a user can mend."""

import difflib
import re
from collections.abc import Iterable


class UserError(ValueError):
    """Bad settings or input. The message names the place and says what to do; the exit status is 2."""

    def __str__(self) -> str:
        return without_passwords(super().__str__())


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that a mistyped one is likest, if any is like it."""
    return next(iter(difflib.get_close_matches(word[:200], list(known), n=1)), None)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest word, or nothing."""
    return "" if (meant := nearest(word, known)) is None else f" Did you mean {meant}?"


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, with the middle of a long list left out."""
    words = [str(name)[:80] for name in names]
    return ", ".join(words if len(words) <= most else [*words[: most - 2], "...", words[-1]])


def without_passwords(text: str) -> str:
    """Hide the password of each URL, whether it follows the user's name or is a parameter."""
    if "://" not in text:
        return text
    text = re.sub(r"(?i)(\b|%3B|_)(password|passwd|pwd|token|secret)(=|%3D)[^&\s]*", r"\1\2\3***", text)
    return re.sub(r"(://[^:/\s]{0,200}:)(?:\S{0,999}@|[^@\n]{0,999}@)", r"\1***@", text)
