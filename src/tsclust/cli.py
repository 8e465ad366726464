"""The command line: chooses a command and runs it on every rank."""

import argparse
import gc
import importlib
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from tsclust import __version__
from tsclust.commands.streams import protect_streams
from tsclust.errors import UserError, listing, suggest

if TYPE_CHECKING:
    from tsclust.parallel.group import Group

# Each is a module of `tsclust.commands` with `configure(parser)` and `main(arguments, world) -> status`.
# Only the chosen one is imported: every rank pays for every import.
COMMANDS = {
    "run": "cluster the samples (the default)",
    "predict": "assign new samples with a result's preprocessing and centroids",
    "inspect": "show how the input is read, its gaps, and the memory a run needs",
    "setup": "serve a page on which to set up a run, and start it",
    "convert": "write any input as an HDF5 sample file",
    "generate": "write seeded synthetic samples",
    "report": "rebuild report.html from a result",
    "scale": "run or submit a scaling study, and tabulate and plot it",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    return (
        "usage: tsclust [COMMAND] [SETTINGS.yaml] [section.key=value ...]\n\n"
        f"Clusters time series and wide sample tables.\n\ncommands:\n{commands}\n\n"
        "`tsclust COMMAND --help` says more; `tsclust run --help` lists every setting."
    )


def _unknown_words(word: str, takes_settings: bool) -> str:
    from tsclust.settings.schema import nearest_key

    option = word.partition("=")[0]
    if takes_settings and (key := nearest_key(option.lstrip("-"))):
        return f"{option} is not understood. A setting has no dashes: write {key}=VALUE"
    return f"{option} is not understood"


@contextmanager
def _importing() -> Iterator[None]:
    """End the process at once on Ctrl-C: a library that is loading turns it into other errors."""

    def end(_number: int, _frame: object) -> None:
        os.write(2, b"tsclust: error: Interrupted.\n")
        os._exit(1)

    is_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_default:
        signal.signal(signal.SIGINT, end)
    try:
        yield
    finally:
        if is_default:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _imported(name: str) -> Any:
    """Import a module, and exempt all that is loaded from garbage collection.

    Modules live as long as the process. Searching them for garbage would take a fifth of a small job's time.
    """
    if name not in sys.modules:
        gc.disable()
        try:
            with _importing():
                importlib.import_module(name)
        finally:
            gc.freeze()
            gc.enable()
    return sys.modules[name]


def _dispatch(words: Sequence[str], world: "Group") -> int:
    if not words or words[0] in ("-h", "--help", "--version"):
        if world.is_root:
            print(f"tsclust {__version__}" if "--version" in words else _overview())
        return 0 if words else 2
    is_named = words[0] in COMMANDS
    if not is_named and words[0].isalpha() and not world.on_root(Path(words[0][:200]).is_file):
        hint = suggest(words[0], COMMANDS) or f" Choose from {listing(COMMANDS)}, or see `tsclust --help`."
        raise UserError(f"{words[0]} is not a command.{hint}")
    name = words[0] if is_named else "run"
    command = _imported(f"tsclust.commands.{name}")
    parser = _Parser(
        prog=f"tsclust {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.configure(parser)
    if "-h" in words or "--help" in words:
        if world.is_root:
            parser.print_help()
        return 0
    arguments, unknown = parser.parse_known_intermixed_args(words[1:] if is_named else words)
    if unknown:
        parser.error(_unknown_words(unknown[0], takes_settings="settings" in arguments))
    with _imported("tsclust.commands.signals").ending_cleanly(world):
        return command.main(arguments, world)


def main(words: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return the exit status."""
    protect_streams()
    # No kernel uses BLAS. Left alone, NumPy's would start a thread for every core in every rank.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with _importing():
        from tsclust.parallel.launch import run_job

    return run_job(lambda world: _dispatch(sys.argv[1:] if words is None else words, world))
