"""Tells a job that it must stop: by a signal, or because its time runs out."""

import math
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tsclust.settings.job import seconds_in

SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
TIME_LIMIT = signal.SIGALRM  # stands for it among the causes, which are signals
LONGEST_WAIT = 10**8  # seconds: `select` takes no infinity


def seconds_allowed(time_limit: str) -> float:
    """How long the job may work before it must set about stopping."""
    limit = _slurm_seconds_left() if time_limit == "auto" else seconds_in(time_limit)
    return limit - min(limit / 4, 10 + limit / 100, 60)


def _slurm_seconds_left() -> float:
    if not (job := os.environ.get("SLURM_JOB_ID")):
        return math.inf
    with suppress(OSError, ValueError, subprocess.SubprocessError):  # no squeue, or "UNLIMITED"
        if end := os.environ.get("SLURM_JOB_END_TIME"):  # from Slurm 23.02
            return max(0.0, float(end) - time.time())
        asked = subprocess.run(["squeue", "-h", "-j", job, "-o", "%L"], capture_output=True, timeout=10)
        return seconds_in(asked.stdout.decode().partition("\n")[0])
    return math.inf


class Alarm:
    """One rank's."""

    def __init__(self) -> None:
        self._signal, self._deadline = 0, math.inf

    @property
    def cause(self) -> int:
        """A signal's number or TIME_LIMIT; 0 until it rings."""
        return self._signal or TIME_LIMIT * (time.monotonic() >= self._deadline)

    def ring(self, cause: int, _frame: object = None) -> None:
        self._signal = self._signal or cause

    @contextmanager
    def set(self, seconds: float, on_ring: Callable[[threading.Event], None]) -> Iterator[None]:
        """`on_ring` runs on a thread of its own, with an event that is set once the body has ended.

        A Python signal handler alone would wait for the kernel or collective that is running.
        """
        listening, waking = os.pipe()
        os.set_blocking(waking, False)
        ended, self._deadline = threading.Event(), time.monotonic() + min(seconds, LONGEST_WAIT)

        def watch() -> None:
            while select.select([listening], [], [], max(0.0, self._deadline - time.monotonic()))[0]:
                if not (number := os.read(listening, 1)):
                    return
                if number[0] in SIGNALS:
                    self.ring(number[0])
                    break
            self.ring(TIME_LIMIT)
            on_ring(ended)

        earlier_pipe = signal.set_wakeup_fd(waking, warn_on_full_buffer=False)
        earlier_handlers = {number: signal.signal(number, self.ring) for number in SIGNALS}
        watcher = threading.Thread(target=watch, name="tsclust-alarm", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            signal.set_wakeup_fd(earlier_pipe)
            os.close(waking)
            watcher.join()
            os.close(listening)
            for number, handler in earlier_handlers.items():
                # Launchers may deliver a signal twice, and the second must not change the exit status.
                signal.signal(number, signal.SIG_IGN if number == self.cause else handler)
