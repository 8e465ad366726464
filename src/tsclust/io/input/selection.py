"""Resolves the names, positions and ranges by which settings choose rows, columns and attributes."""

import re
import unicodedata
from collections.abc import Sequence

from tsclust.errors import Key, UserError, listing, suggest

_POSITION = r"[0-9]{1,18}"


def position_range(text: str | None) -> slice | None:
    """Return the slice for `start:stop`, where either may be left out, or None for any other text."""
    ends = re.fullmatch(rf" *({_POSITION})? *: *({_POSITION})? *", text or "")
    return ends and slice(int(ends[1] or 0), ends[2] and int(ends[2]))


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class NameIndex:
    """Finds names in a list."""

    def __init__(self, names: Sequence[str] | None) -> None:
        self._exact = {name: position for position, name in enumerate(names or ())}
        self._loose: dict[str, int | None] = {}
        for name, position in self._exact.items():
            plain = _plain(name)
            self._loose[plain] = None if plain in self._loose else position

    def find(self, name: str) -> int | None:
        """Return a name's position. Letter case and spacing count only where they tell two names apart."""
        return self._exact[name] if name in self._exact else self._loose.get(_plain(name))


class Names(NameIndex):
    """Looks up the `count` columns, attributes or channels (`noun`) of a file, which may lack names.

    `key` is always the setting that a name comes from, for messages.
    """

    def __init__(self, names: Sequence[str] | None, count: int, where: object, noun: str) -> None:
        super().__init__(names)
        self._count = count
        self._where = where
        self._noun = noun

    def position(self, name: str, key: str) -> int:
        if (position := self.find(name)) is None:
            known = f" It has: {listing(self._exact)}." if self._exact else " They have no names."
            hint = suggest(name, self._exact) or known
            if "," in name:
                hint += " Write several as a list in brackets: [a,b]."
            raise UserError(Key(key), f": {self._where} has no {self._noun} {name[:200]}.{hint}")
        return position

    def choose(self, entries: Sequence[int | str], key: str) -> list[int]:
        """Return the positions that the entries stand for, in their order, each once."""
        return list(dict.fromkeys(position for entry in entries for position in self._entry(entry, key)))

    def _entry(self, entry: int | str, key: str) -> Sequence[int]:
        if isinstance(entry, int):
            return [self._number(entry, key)]
        if (position := self.find(entry)) is not None:
            return [position]
        if ends := position_range(entry):
            positions = range(self._count)[ends]
        elif ".." in entry:
            names = [end.strip() for end in entry.split("..", 1)]
            by_name = all(self.find(end) is not None for end in names)
            first, last = (
                self._number(int(end), key)
                if re.fullmatch(_POSITION, end) and not by_name
                else self.position(end, key)
                for end in names
            )
            positions = range(min(first, last), max(first, last) + 1)
        else:
            return [self.position(entry, key)]
        if not positions:
            raise UserError(
                Key(key), f": {entry} holds none of the {self._count:,} {self._noun}s of {self._where}."
            )
        return positions

    def _number(self, number: int, key: str) -> int:
        named = self.find(str(number))
        if number >= self._count and named is None:
            raise UserError(
                Key(key),
                f": {self._where} has no {self._noun} {number}. They count from 0 to {self._count - 1}.",
            )
        if number < self._count and named not in (None, number):
            raise UserError(
                Key(key),
                f": {number} is both a position and the name of another {self._noun}. "
                f"Write {number}..{number} for the name, or {number}:{number + 1} for the position.",
            )
        return number if named is None else named
