"""Reads a text file, perhaps compressed, as UTF-8 in blocks of whole rows."""

import bz2
import codecs
import lzma
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.tables.encodings import detect_encoding

FIRST_BLOCK = 2**23
BLOCK = 2**24  # larger ones are mapped afresh by the allocator each time, which costs more than it saves
LONGEST_ROW = 2**27  # bytes
OPENERS: dict[str, Any] = {".gz": igzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class TextFile:
    """A file of text. Unless it is given, `encoding` stays None for as long as the text is ASCII."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.encoding = path, encoding
        self._is_given = encoding is not None

    def blocks(self, lead: bytes = b"") -> Iterator[bytes]:
        """Yield blocks that start with `lead` and end where a row does. Lines end in LF or CR LF."""
        rest = b""
        has_old_line_ends = None
        for piece, is_last in self._pieces():
            if has_old_line_ends is None:
                piece = piece.removeprefix(codecs.BOM_UTF8)
                has_old_line_ends = b"\r" in piece and b"\n" not in piece
            if has_old_line_ends:
                piece = piece.replace(b"\r", b"\n")
            if end := len(piece) if is_last else _last_row_end(piece, rest.count(b'"')):
                yield b"".join((lead, rest, memoryview(piece)[:end]))
                rest = b""
            rest += piece[end:]
            if len(rest) > LONGEST_ROW:
                raise UserError(f"{self.path} has a row of over {LONGEST_ROW >> 20} MB. Is it a table?")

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

    def _pieces(self) -> Iterator[tuple[bytes, bool]]:
        """Yield the file as UTF-8 in pieces, each with whether it is the last."""
        decoder = None
        size = FIRST_BLOCK
        try:
            with OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb") as file:
                while piece := file.read(size):
                    size = BLOCK
                    if self.encoding is None and not piece.isascii():
                        piece += file.readline(size)
                        self.encoding = self._detect(piece)
                    is_last = not file.peek(1)
                    if self.encoding and codecs.lookup(self.encoding).name not in ("utf-8", "utf-8-sig"):
                        decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                        piece = decoder.decode(piece, final=is_last).encode()
                    yield piece, is_last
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
