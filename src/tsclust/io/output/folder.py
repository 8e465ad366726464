"""Guards the output folder: one job at a time, and no earlier result lost by accident."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.atomic import make_writable_folder, sweep
from tsclust.io.background_flush import CacheFolder
from tsclust.io.input.sample_file import CONVERTED
from tsclust.io.output.checkpoint import Record, read_checkpoint
from tsclust.io.output.folder_lock import folder_lock
from tsclust.io.output.result import read_fingerprint
from tsclust.parallel.group import Group
from tsclust.parallel.memory import size_in_words
from tsclust.settings import OutputSettings

SUMMARY, LABELS, CENTROIDS, RESULT = "summary.json", "labels.csv", "centroids.csv", "result.h5"
CHECKPOINT = "checkpoint.h5"
REPORT, MODEL, REPRESENTATIVES = "report.html", "model.h5", "representatives.csv"
MIXES, MAP = "mixes.csv", "labels.nc"
# The files appear in this order.
OUTPUTS = (SUMMARY, LABELS, CENTROIDS, REPRESENTATIVES, MIXES, MAP, REPORT, MODEL, RESULT)

_ANOTHER_FOLDER = "Choose another ", Key("output.dir")


def result_in(path: Path) -> Path:
    """Return the result in a run's folder, or its model if only that was kept. A file stands for itself."""
    if not path.is_dir():
        return path
    return path / MODEL if (path / MODEL).exists() and not (path / RESULT).exists() else path / RESULT


class OutputFolder:
    """The folder `output.dir`. Its checks are collective.

    `names` are the files that the job writes, or removes as outdated. A prediction leaves a model alone.
    """

    def __init__(self, settings: OutputSettings, world: Group, is_prediction: bool = False) -> None:
        self.names = [name for name in OUTPUTS if name != MODEL or not is_prediction]
        self.path = Path(settings.dir).expanduser()
        self._overwrite, self._world = settings.overwrite, world
        self._takes_distances = settings.all_distances
        self.cache = CacheFolder(self.path)  # for the converted input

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
            present = [*self._present(), *self.path.glob(CHECKPOINT)]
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
            if not self._overwrite and (other := self._other_than(fingerprint)):
                raise UserError(
                    f"{other} comes from other data or settings. ",
                    *_ANOTHER_FOLDER,
                    ", or set ",
                    Remedy({"output.overwrite": True}),
                    " to replace it.",
                )

        self._world.on_root(check)

    def checkpoint(self, kind: type[Record], fingerprint: str, before_refine: str) -> Record | None:
        """Return this job's checkpoint, if any. Another job's is refused, or ignored under `overwrite`."""

        def read() -> Record | None:
            if (path := self.path / CHECKPOINT).exists():
                with suppress(UserError) if self._overwrite else nullcontext():
                    return read_checkpoint(path, kind, fingerprint, before_refine)
            return None

        return self._world.on_root(read)

    def _claim(self, stack: ExitStack) -> None:
        make_writable_folder(self.path, Key("output.dir"))
        stack.enter_context(folder_lock(self.path))
        stack.callback(self.cache.wait)
        for output in (self.path / name for name in (*self.names, CHECKPOINT, CONVERTED)):
            if output.is_dir():
                raise UserError(f"The folder {output} is in the way of a result. ", *_ANOTHER_FOLDER, ".")
            sweep(output)

    def _present(self) -> list[Path]:
        return [self.path / name for name in self.names if (self.path / name).exists()]

    def _other_than(self, fingerprint: str) -> Path | None:
        """Return a file in the folder that is not of the job with this fingerprint, if there is one."""
        present = self._present()
        if present and self._fingerprint() != fingerprint:
            return present[-1]
        model = self.path / MODEL  # A user may have saved a model of their own under this name.
        return model if model in present and read_fingerprint(model) != fingerprint else None

    def _fingerprint(self) -> str | None:
        if (self.path / RESULT).exists():
            return read_fingerprint(self.path / RESULT)
        # A job that died amid its renames has left the summary, which comes first.
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads((self.path / SUMMARY).read_bytes())["fingerprint"]
        return None
