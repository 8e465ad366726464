"""Makes standard output and standard error safe to print to, under any locale and into any pipe."""

import errno
import io
import sys
from typing import Any, TextIO


class _PipeFile(io.FileIO):
    """Discards what is written once the reader has gone, as `head` does, so that the job still finishes."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second.
                raise
            return len(content)


def protect_streams() -> None:
    """Replace the process's own streams. Those that a caller has redirected are left alone."""
    if sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
        sys.stdout = _protected(sys.__stdout__)
    if sys.__stderr__ is not None and sys.stderr is sys.__stderr__:
        sys.stderr = _protected(sys.__stderr__)


def _protected(stream: TextIO) -> TextIO:
    stream.flush()
    if stream.isatty() and isinstance(stream, io.TextIOWrapper):  # A Windows console takes no plain bytes.
        stream.reconfigure(errors="backslashreplace")
        return stream
    return io.TextIOWrapper(
        io.BufferedWriter(_PipeFile(stream.fileno(), "w", closefd=False)),
        encoding=stream.encoding,
        errors="backslashreplace",
        line_buffering=True,
    )
