"""Chooses the encoding of a text file from chardet's ranking, or asks where that is close."""

import codecs
import io
import itertools
import re
from pathlib import Path

from tsclust.errors import Key, Part, Remedy, UserError

WESTERN = "cp1252"
# The candidates, each with the weight of chardet's confidence in it. A table has few words, and on those
# the ranking alone often takes a Western name for Hungarian, or a currency sign for a Cyrillic letter.
PRIORS = {
    **dict.fromkeys(("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", WESTERN), 1.0),
    "cp1254": 0.9,
    **dict.fromkeys(("cp1250", "cp1257"), 0.42),
    **dict.fromkeys(("mac-roman", "cp850"), 0.2),
    "iso8859-2": 0.3,
    **dict.fromkeys(("cp1251", "koi8-r", "cp866", "cp1253", "cp1255", "cp1256", "cp874"), 0.05),
    **dict.fromkeys(("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"), 0.05),
}
CLOSE = 0.8  # of the best score: a rival above this leaves the choice open
STUDIED_LINES = 5000
# Cells with a lone sign (£5) or a unit (m³, µg, °C) are in no language, and would mislead the ranking.
_WORDLESS = re.compile(
    rb"^[^A-Za-z\x80-\xff]*[\x80-\xff][^A-Za-z\x80-\xff]*$|m\xb3(?![a-z\x80-\xff])|\xb5g/|\xb0[CF]\b"
)


def detect_encoding(piece: bytes, path: Path) -> str | None:
    """Return the encoding of some whole lines of a file, or None if no candidate fits them."""
    import chardet

    # Cells of ASCII say nothing about the encoding, and would drown those that do.
    lines = b"".join(
        itertools.islice((line for line in io.BytesIO(piece) if not line.isascii()), STUDIED_LINES)
    )
    distinct = dict.fromkeys(re.split(rb'[,;\t\r\n"]', lines))
    words = b"".join(cell + b"\n" for cell in distinct if not cell.isascii() and not _is_wordless(cell))
    if b"\0" in piece[:1000]:  # UTF-16 cannot be cut into cells as bytes
        words = lines
    ranking = chardet.detect_all(
        words,
        ignore_threshold=True,
        include_encodings=PRIORS,
        compat_names=False,
        no_match_encoding=None,
        empty_input_encoding=WESTERN,
    )
    scores = {
        codecs.lookup(name).name: found["confidence"] * PRIORS.get(name, 0.05)
        for found in ranking
        if (name := found["encoding"])
    }
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or best == WESTERN:
        return best
    readings: dict[str, str] = {}
    for name in sorted(scores, key=scores.__getitem__, reverse=True):
        if scores[name] >= CLOSE * scores[best]:
            readings.setdefault(words.decode(name, errors="replace"), name)
    if len(readings) > 1:
        raise _unsure(path, readings)
    return best


def _is_wordless(cell: bytes) -> bool:
    """Return whether a cell has only such signs. In UTF-8 they do tell the encoding."""
    return bool(_WORDLESS.search(cell)) and b"\xc2" not in cell


def _unsure(path: Path, readings: dict[str, str]) -> UserError:
    """`readings` maps each way to read the same bytes to its encoding."""
    choices: list[Part] = []
    for text, name in list(readings.items())[:3]:
        choices += [
            ", or " if choices else ": ",
            Remedy({"input.encoding": name}),
            f" for {', '.join(text[:60].splitlines())}",
        ]
    return UserError(
        f"{path} has too few words to tell its encoding. Decide with ", Key("input.encoding"), *choices, "."
    )
