"""The output folder: one job at a time, and no earlier result lost by accident."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from tsclust.errors import UserError
from tsclust.io.atomic import make_writable_folder, sweep
from tsclust.io.input.sample_file import CONVERTED
from tsclust.io.output.checkpoint import Record, read_checkpoint
from tsclust.io.output.result import read_fingerprint
from tsclust.parallel.group import Group
from tsclust.parallel.memory import size_in_words
from tsclust.settings import OutputSettings

SUMMARY, LABELS, CENTROIDS, RESULT = "summary.json", "labels.csv", "centroids.csv", "result.h5"
REPORT = "report.html"
OUTPUTS = (SUMMARY, LABELS, CENTROIDS, REPORT, RESULT)  # in the order in which they appear
CHECKPOINT, LOCK = "checkpoint.h5", ".tsclust-lock"


class OutputFolder:
    """Its checks are collective."""

    def __init__(self, settings: OutputSettings, world: Group) -> None:
        self.path = Path(settings.dir).expanduser()
        self._overwrite, self._world = settings.overwrite, world
        self._takes_distances = settings.all_distances

    @contextmanager
    def claimed(self) -> Iterator["OutputFolder"]:
        """Hold the folder. The system frees the lock when its holder dies."""
        with ExitStack() as stack:
            self._world.on_root(lambda: self._claim(stack))
            yield self

    def check_spares(self, inputs: Iterable[Path]) -> None:
        """Refuse to replace a file that the job reads."""

        def check() -> None:
            present = [*self._present(), *self.path.glob(CHECKPOINT)]
            for path in inputs:
                if any(output.samefile(path) for output in present):
                    raise UserError(f"This job reads {path} and would replace it. Choose another output.dir.")

        self._world.on_root(check)

    def check_room(self, samples: int, k: int) -> None:
        """Refuse before the work what would fill the disk after it."""
        if self._takes_distances:
            size, free = 8 * samples * k, self._world.on_root(lambda: shutil.disk_usage(self.path).free)
            if size > free:
                raise UserError(
                    f"output.all_distances takes {size_in_words(size)} for {samples:,} samples x {k:,} "
                    f"clusters, but {self.path} has {size_in_words(free)} free. "
                    "Leave it out, or choose another output.dir."
                )

    def check_replaceable(self, fingerprint: str) -> None:
        """Refuse to replace what other data or settings gave, unless `output.overwrite` says so."""

        def check() -> None:
            if (present := self._present()) and not self._overwrite and self._fingerprint() != fingerprint:
                raise UserError(
                    f"{present[-1]} comes from other data or settings. "
                    "Choose another output.dir, or set output.overwrite=true to replace it."
                )

        self._world.on_root(check)

    def checkpoint(self, kind: type[Record], fingerprint: str) -> Record | None:
        """What there is to resume from. Any other checkpoint is refused, or under `overwrite` passed over."""

        def read() -> Record | None:
            if (path := self.path / CHECKPOINT).exists():
                with suppress(UserError) if self._overwrite else nullcontext():
                    return read_checkpoint(path, kind, fingerprint)
            return None

        return self._world.on_root(read)

    def _claim(self, stack: ExitStack) -> None:
        from filelock import FileLock, Timeout

        make_writable_folder(self.path, "output.dir:")
        try:
            stack.enter_context(FileLock(self.path / LOCK, timeout=1))
        except Timeout:
            raise UserError(
                f"Another job is writing to {self.path}. Wait, or choose another output.dir."
            ) from None
        for output in (self.path / name for name in (*OUTPUTS, CHECKPOINT, CONVERTED)):
            if output.is_dir():
                raise UserError(f"The folder {output} is in the way of a result. Choose another output.dir.")
            sweep(output)

    def _present(self) -> list[Path]:
        return [self.path / name for name in OUTPUTS if (self.path / name).exists()]

    def _fingerprint(self) -> str | None:
        if (self.path / RESULT).exists():
            return read_fingerprint(self.path / RESULT)
        # A job that died amid its renames has left the summary, which comes first.
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads((self.path / SUMMARY).read_text())["fingerprint"]
        return None
