"""Reads a text file, perhaps compressed, as UTF-8 in blocks of whole rows."""

import bz2
import codecs
import io
import itertools
import lzma
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from tsclust.errors import UserError

FIRST_BLOCK = 2**23
BLOCK = 2**24  # larger ones are mapped afresh by the allocator each time, which costs more than it saves
LONGEST_ROW = 2**27  # bytes
# Without the Central European and Baltic code pages, for which Western names are too often mistaken.
LIKELY_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1252", "mac-roman", "cp850", "cp1254", "cp1251", "koi8-r", "cp866", "cp1253", "cp1255", "cp1256",
    "cp874", "gb18030", "big5", "cp932", "euc-jp", "cp949",
)  # fmt: skip
OPENERS: dict[str, Any] = {".gz": igzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class TextFile:
    """`encoding` stays None for as long as the text is ASCII, unless it is given."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.encoding = path, encoding

    def blocks(self, lead: bytes = b"") -> Iterator[bytes]:
        """Each block starts with `lead`, and ends where a row does. Lines end in LF or CR LF."""
        rest, has_old_line_ends = b"", None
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
        return UserError(
            f"{self.path} is not {self.encoding or 'a table in'} text. "
            "If it is text, name its encoding with input.encoding, such as cp1250, gbk or utf-16."
        )

    def _pieces(self) -> Iterator[tuple[bytes, bool]]:
        """Each with whether it is the last."""
        decoder, size = None, FIRST_BLOCK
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
        import chardet

        # Lines of ASCII say nothing about the encoding, and would drown those that do.
        telling = b"".join(itertools.islice((line for line in io.BytesIO(piece) if not line.isascii()), 1000))
        found = chardet.detect(
            telling, include_encodings=LIKELY_ENCODINGS, compat_names=False, no_match_encoding=None
        )
        if not found["encoding"]:
            raise self.undecodable()
        return codecs.lookup(found["encoding"]).name


def _last_row_end(piece: bytes, quotes_before: int) -> int:
    """The position after the last line end outside quotes; after the very last, if a stray quote hides it."""
    end = last = piece.rfind(b"\n") + 1
    quotes = quotes_before + (piece.count(b'"', 0, end) if b'"' in piece else 0)
    for _ in range(100):
        if quotes % 2 == 0 or not end:
            break
        earlier = piece.rfind(b"\n", 0, max(piece.rfind(b'"', 0, end), 0)) + 1
        quotes -= piece.count(b'"', earlier, end)
        end = earlier
    return end if end and quotes % 2 == 0 else last
