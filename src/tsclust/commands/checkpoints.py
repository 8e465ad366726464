"""Saves a search as it goes, stops it at a signal or a time limit, and resumes it."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator

import numpy as np

from tsclust.clustering.progress import REFINING, Progress
from tsclust.clustering.search import Search
from tsclust.commands.signals import TIME_LIMIT, StopRequest, seconds_allowed
from tsclust.errors import UserError
from tsclust.io.atomic import remove_unfinished
from tsclust.io.output.checkpoint import write_checkpoint
from tsclust.io.output.folder import OutputFolder
from tsclust.io.output.own_files import CHECKPOINT
from tsclust.parallel.group import Group
from tsclust.settings.job import CheckpointSettings, seconds_in

STOPPED = 75  # the exit status; EX_TEMPFAIL in sysexits.h
GRACE_SECONDS = 3.0  # for the step in hand


class _Stopped(Exception):
    """Raised on all ranks at the same step."""


class Checkpoints:
    """The checkpoints of one job.

    Only the root saves. Its last `Progress` is all that a resume needs, so it can save at any moment. When
    the job is told to stop, it saves at once, in case a kill follows. The ranks then agree to stop after the
    step in hand. If they are reading or seeding, or the step is long, the job ends without them agreeing.
    """

    def __init__(self, settings: CheckpointSettings, folder: OutputFolder, world: Group) -> None:
        """Collective."""
        self._settings, self._folder, self._world = settings, folder, world
        self._path = folder.path / CHECKPOINT
        self.is_present = world.on_root(self._path.exists)
        self._stop, self._saving = StopRequest(), threading.Lock()
        self._fingerprint = ""
        self._check_input: Callable[[], None] = lambda: None
        self._latest: Progress | None = None
        self._saved: Progress | None = None
        self._saved_at = time.perf_counter()

    def guard(self, job: Callable[[], None]) -> int:
        """Run a job that iterates over `steps` and writes its result. Returns the exit status. Collective."""
        if not self._settings.is_on:
            job()
        else:
            seconds = self._world.on_root(lambda: seconds_allowed(self._settings.time_limit))
            try:
                with self._stop.watching(seconds, self._end_unless):
                    job()
                    self._world.barrier()  # The others heed signals until the root has written its last file.
            except _Stopped:
                return self._world.on_root(self._report)
            except RuntimeError:
                if self._stop.cause and self._world.size > 1:
                    self._end()  # MPI has lost a rank that ended a moment sooner
                raise
        if self._world.is_root:
            self._path.unlink(missing_ok=True)
        return 0

    def steps(
        self, search: Search, fingerprint: str, before_refine: str, check_input: Callable[[], None]
    ) -> Iterator[Progress]:
        """Return the search's steps, from the checkpoint on if there is one. Collective.

        `read_checkpoint` explains the two fingerprints.
        `check_input` raises a `UserError` if the input has changed. Nothing is saved from then on.
        """
        self._check_input = check_input
        self._fingerprint = fingerprint
        resumed = self._saved = self._latest = self._folder.checkpoint(Progress, fingerprint, before_refine)
        if resumed and self._world.is_root:
            print(f"Resuming from {self._where(resumed)}", flush=True)
        return self._watched(search.steps(resumed), is_repeat=resumed is not None)

    def _watched(self, steps: Iterator[Progress], is_repeat: bool) -> Iterator[Progress]:
        every = seconds_in(self._settings.every)
        for self._latest in steps:
            yield self._latest
            if time.perf_counter() - self._saved_at >= every:
                self._save()
            # A resumed search first repeats a step. To stop there, a short time limit would never get on.
            if not is_repeat and (cause := self._agreed_cause()):
                self._stop.request(cause)
                raise _Stopped
            is_repeat = False

    def _agreed_cause(self) -> int:
        return int(self._world.allreduce(np.array([self._stop.cause]), "max")[0])

    def _save(self) -> bool:
        """Save the latest progress, and return whether it is on disk.

        A failure leaves the checkpoint before.
        """
        with self._saving:
            progress, self._saved_at = self._latest, time.perf_counter()
            if self._world.is_root and progress is not self._saved:
                try:
                    self._check_input()
                    write_checkpoint(self._path, progress, self._fingerprint)
                except UserError:
                    return False
                except OSError as error:
                    print(f"tsclust: {self._path} could not be written: {error.strerror}.", file=sys.stderr)
                    return False
                self._saved = progress
            return True

    def _report(self) -> int:
        """Save, say how the job stands, and return the exit status."""
        is_saved, cause = self._save(), self._stop.cause
        why = "ahead of the time limit" if cause == TIME_LIMIT else f"by {signal.Signals(cause).name}"
        if self._saved is None:
            print(f"Stopped {why}, with no iteration saved. The same command starts again.", flush=True)
        else:
            print(f"Stopped {why}. The same command resumes from {self._where(self._saved)}.", flush=True)
        return STOPPED if is_saved else 1

    def _where(self, progress: Progress) -> str:
        where = f"{self._path}, at iteration {progress.state.iterations}"
        if progress.restart == REFINING:
            where += " of the refinement"
        elif progress.restart:
            where += f" of restart {progress.restart + 1:,}"
        if progress.latest.position:  # A sweep or a consensus makes several fits.
            where += f" of fit {progress.latest.position + 1:,}"
        return where

    def _end_unless(self, ended: threading.Event) -> None:
        """Save, and end the job if it does not stop soon.

        This runs on a thread, so it calls no collective.
        """
        self._save()
        if not ended.wait(GRACE_SECONDS):
            self._end()

    def _end(self) -> None:
        if sys.stdout.isatty():
            print("\x1b[?25h", file=sys.__stdout__)  # the cursor, which a progress bar hides
        status = self._report() if self._world.is_root else STOPPED
        remove_unfinished()
        self._world.abort(status)
