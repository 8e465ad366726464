"""Guards the output folder: one job at a time, and no earlier result lost by accident."""

import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.atomic import make_writable_folder, sweep
from tsclust.io.background_flush import CacheFolder
from tsclust.io.input.periods import Periods
from tsclust.io.input.sample_file import CONVERTED, read_mark
from tsclust.io.input.source import Source
from tsclust.io.output.checkpoint import Record, read_checkpoint
from tsclust.io.output.folder_lock import folder_lock
from tsclust.io.output.own_files import (
    CHECKPOINT,
    MAP,
    MIXES,
    MODEL,
    OUTPUTS,
    REPORT,
    RESULT,
    UNDER_CSV,
    fingerprint_in,
    own_files,
)
from tsclust.parallel.group import Group
from tsclust.parallel.memory import size_in_words
from tsclust.settings import OutputSettings

_ANOTHER_FOLDER = "Choose another ", Key("output.dir")


def result_in(path: Path) -> Path:
    """Return the result in a run's folder, or its model if only that was kept. A file stands for itself."""
    if not path.is_dir():
        return path
    return path / MODEL if (path / MODEL).exists() and not (path / RESULT).exists() else path / RESULT


class OutputFolder:
    """The folder `output.dir`. Its checks are collective.

    A job replaces, or removes as outdated, only the files of the folder's last run, and a prediction leaves
    a model alone. Under `output.overwrite`, any other file that is in the way is given a new name.
    """

    def __init__(self, settings: OutputSettings, world: Group, is_prediction: bool = False) -> None:
        self._names = [name for name in OUTPUTS if name != MODEL or not is_prediction]
        self._is_wanted = dict.fromkeys(UNDER_CSV, settings.csv) | {
            REPORT: settings.report,
            MIXES: False,
            MAP: False,
        }
        self.renamed: dict[str, str] = {}  # on the root, the new names of the files that were in the way
        self.path = Path(settings.dir).expanduser()
        self._overwrite, self._world = settings.overwrite, world
        self._takes_distances = settings.all_distances
        self.cache = CacheFolder(self.path)  # for the converted input

    @property
    def written(self) -> list[str]:
        """The names of the files that the job writes."""
        return [name for name in self._names if self._is_wanted.get(name, True)]

    def expect(self, source: Source) -> None:
        """Add the files that only some inputs give to those that the job writes."""
        self._is_wanted |= {MIXES: isinstance(source, Periods), MAP: source.is_map}

    @contextmanager
    def claimed(self) -> Iterator["OutputFolder"]:
        """Hold the folder, and clear it of what a killed job left."""
        with ExitStack() as stack:
            self._world.on_root(lambda: self._claim(stack))
            yield self

    def nearest_path(self) -> Path:
        """Return the folder or, if that is yet to be made, the nearest path above it that exists."""
        return next(path for path in (self.path, *self.path.absolute().parents) if os.path.lexists(path))

    def check_spares(self, inputs: Iterable[Path]) -> None:
        """Refuse to replace a file that the job reads."""

        def check() -> None:
            names = *self._earlier(), *self._in_the_way()
            present = [*(self.path / name for name in names), *self.path.glob(CHECKPOINT)]
            for path in inputs:
                if any(output.samefile(path) for output in present):
                    raise UserError(f"This job reads {path} and would replace it. ", *_ANOTHER_FOLDER, ".")

        self._world.on_root(check)

    def check_room(self, samples: int, k: int) -> None:
        """Refuse before the work what would fill the disk after it."""
        if self._takes_distances:
            size, free = (
                8 * samples * k,
                self._world.on_root(lambda: shutil.disk_usage(self.nearest_path()).free),
            )
            if size > free:
                raise UserError(
                    Key("output.all_distances"),
                    f" takes {size_in_words(size)} for {samples:,} samples x {k:,} clusters, "
                    f"but {self.path} has {size_in_words(free)} free. ",
                    *_ANOTHER_FOLDER,
                    ", or set ",
                    Remedy({"output.all_distances": False}),
                    ".",
                )

    def check_replaceable(self, fingerprint: str) -> None:
        """Refuse to replace what other data or settings gave, unless `output.overwrite` says so."""

        def check() -> None:
            if self._overwrite:
                return
            overwriting = *_ANOTHER_FOLDER, ", or set ", Remedy({"output.overwrite": True})
            if (earlier := self._earlier()) and fingerprint_in(self.path) != fingerprint:
                other = self.path / earlier[-1]
                raise UserError(
                    f"{other} comes from other data or settings. ", *overwriting, " to replace it."
                )
            if names := self._in_the_way():
                raise UserError(
                    f"{self.path / names[-1]} is in the way, and is not as a run in that folder wrote it. ",
                    *overwriting,
                    f" to have it renamed {self._spare_name(names[-1])}.",
                )

        self._world.on_root(check)

    def checkpoint(self, kind: type[Record], fingerprint: str, before_refine: str) -> Record | None:
        """Return this job's checkpoint, if any. Another job's is refused, or ignored under `overwrite`."""

        def read() -> Record | None:
            path = self.path / CHECKPOINT
            if self._overwrite and path.exists() and read_mark(path, "tsclust_version") is None:
                self._rename(CHECKPOINT)
            if path.exists():
                with suppress(UserError) if self._overwrite else nullcontext():
                    return read_checkpoint(path, kind, fingerprint, before_refine)
            return None

        return self._world.on_root(read)

    def make_way(self) -> list[Path]:
        """Rename the files that are in the way, and return those of the last run that nothing will replace.

        Only the root calls it.
        """
        outdated = [self.path / name for name in self._earlier() if name not in self.written]
        for name in self._in_the_way():
            self._rename(name)
        return outdated

    def _claim(self, stack: ExitStack) -> None:
        make_writable_folder(self.path, Key("output.dir"))
        stack.enter_context(folder_lock(self.path))
        stack.callback(self.cache.wait)
        for output in (self.path / name for name in (*self._names, CHECKPOINT, CONVERTED)):
            if output.is_dir():
                raise UserError(f"The folder {output} is in the way of a result. ", *_ANOTHER_FOLDER, ".")
            sweep(output)

    def _earlier(self) -> list[str]:
        """Return the last run's files that this job would replace or remove."""
        own = own_files(self.path)
        return [name for name in self._names if name in own]

    def _in_the_way(self) -> list[str]:
        """Return the names that this job writes, and that other files than the last run's have."""
        own = own_files(self.path)
        return [name for name in self.written if name not in own and (self.path / name).exists()]

    def _spare_name(self, name: str) -> str:
        stem, suffix = name.split(".")
        names = (f"{stem}.kept{number}.{suffix}" for number in itertools.chain([""], itertools.count(2)))
        return next(spare for spare in names if not os.path.lexists(self.path / spare))

    def _rename(self, name: str) -> None:
        self.renamed[name] = self._spare_name(name)
        (self.path / name).rename(self.path / self.renamed[name])
