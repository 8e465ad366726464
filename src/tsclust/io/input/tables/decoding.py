"""Reads a text file, perhaps compressed, as UTF-8 in blocks of whole rows."""

import bz2
import codecs
import itertools
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.tables.encodings import detect_encoding
from tsclust.io.input.tables.table import Indivisible

FIRST_BLOCK = 2**23
BLOCK = 2**24  # larger ones are mapped afresh by the allocator each time, which costs more than it saves
LONGEST_ROW = 2**27  # bytes
OPENERS: dict[str, Any] = {".gz": igzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# These spell a line end with other bytes, or give a byte a meaning that depends on earlier lines.
INDIVISIBLE_ENCODINGS = ("utf-16", "utf-32", "utf-7", "iso2022", "hz")


class TextFile:
    """A file of text. Unless it is given, `encoding` stays None for as long as the text is ASCII."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.encoding = path, encoding
        self._is_given = encoding is not None
        self._has_old_line_ends = False

    def cuts(self) -> range:
        """Return the offsets at which a piece ends, if the file can be read from any row on."""
        encoding = codecs.lookup(self.encoding or "ascii").name
        is_plain = (
            not encoding.startswith(INDIVISIBLE_ENCODINGS) and b'\n"'.decode(encoding, "replace") == '\n"'
        )
        if not is_plain or self._has_old_line_ends or self.path.suffix.lower() in OPENERS:
            return range(0)
        with self._reading():  # The last span should have more than the remarks that close the table.
            return range(FIRST_BLOCK, self.path.stat().st_size - BLOCK // 4, BLOCK)

    def blocks(self, lead: bytes = b"", start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """Yield blocks that start with `lead` and end where a row does. Lines end in LF or CR LF.

        `start` and `stop` are the offsets of the last rows that start before two of the `cuts`.
        """
        rest = b""
        for count, (piece, is_last) in enumerate(self._decoded_pieces(start, stop)):
            if not count and not start:
                piece = piece.removeprefix(codecs.BOM_UTF8)
                self._has_old_line_ends = b"\r" in piece and b"\n" not in piece
            if self._has_old_line_ends:
                piece = piece.replace(b"\r", b"\n")
            if is_last and stop and (rest.count(b'"') + piece.count(b'"')) % 2:
                raise Indivisible
            if end := len(piece) if is_last else _last_row_end(piece, rest.count(b'"')):
                yield b"".join((lead, rest, memoryview(piece)[:end]))
                rest = b""
            rest += piece[end:]
            if len(rest) > LONGEST_ROW:
                raise UserError(f"{self.path} has a row of over {LONGEST_ROW >> 20} MB. Is it a table?")

    def pieces(self, start: int, stop: int | None, is_row: bool = False) -> Iterator[tuple[bytes, bool]]:
        """Yield the bytes as stored, from cut to cut, each piece with whether it is the last.

        The encoding is detected on the way. If `start` `is_row`, the first piece runs past the cut after it.
        """
        cuts = itertools.count(FIRST_BLOCK, BLOCK)
        ends = itertools.dropwhile(lambda cut: cut < start + (BLOCK if is_row and start else 1), cuts)
        ahead = b""  # the end of a line, which was read to tell the encoding
        with self._reading(), OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb") as file:
            if start:
                file.seek(start)
            for end in ends:
                size = min(end, stop or end) - start
                piece = ahead + file.read(size - len(ahead))
                ahead = b""
                start += size
                if not piece:
                    return
                if self.encoding is None and not piece.isascii():
                    ahead = file.readline(BLOCK)
                    self.encoding = self._detect(piece + ahead)
                is_last = start == stop or not (ahead or file.peek(1))
                yield piece, is_last
                if is_last:
                    return

    def undecodable(self) -> UserError:
        problem = f"{self.path} is not {self.encoding or 'a table in'} text. "
        if self._is_given:
            detected = Remedy({"input.encoding": None})
            return UserError(
                problem, "Correct ", Key("input.encoding"), ", or have it detected with ", detected, "."
            )
        return UserError(
            problem,
            "If it is text, name its encoding with ",
            Key("input.encoding"),
            ", such as cp1252 or utf-16.",
        )

    def _decoded_pieces(self, start: int, stop: int | None) -> Iterator[tuple[bytes, bool]]:
        """Yield the file as UTF-8 in pieces, each with whether it is the last."""
        decoder = None
        with self._reading():
            for piece, is_last in self.pieces(start, stop, is_row=True):
                if self.encoding and codecs.lookup(self.encoding).name not in ("utf-8", "utf-8-sig"):
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    piece = decoder.decode(piece, final=is_last).encode()
                yield piece, is_last

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise self.undecodable() from None
        except (OSError, EOFError, lzma.LZMAError, isal_zlib.error) as error:  # type: ignore[misc]
            raise UserError(f"{self.path} cannot be read: {error}. Copy or export it again.") from None

    def _detect(self, piece: bytes) -> str:
        encoding = detect_encoding(piece, self.path)
        if encoding is None:
            raise self.undecodable()
        return encoding


def _last_row_end(piece: bytes, quotes_before: int) -> int:
    """Return the position after the last line end outside quotes, or after any if a quote is stray."""
    end = last = piece.rfind(b"\n") + 1
    quotes = quotes_before + (piece.count(b'"', 0, end) if b'"' in piece else 0)
    for _ in range(100):
        if quotes % 2 == 0 or not end:
            break
        earlier = piece.rfind(b"\n", 0, max(piece.rfind(b'"', 0, end), 0)) + 1
        quotes -= piece.count(b'"', earlier, end)
        end = earlier
    return end if end and quotes % 2 == 0 else last
