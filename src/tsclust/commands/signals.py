"""Watches for the signals and the time limit that stop a job."""

import math
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from tsclust.io.atomic import remove_unfinished
from tsclust.parallel.group import Group
from tsclust.settings.job import seconds_in


def _signals_named(*names: str) -> list[signal.Signals]:
    """Return those of the signals that this system has. Windows has no SIGUSR1 or SIGHUP."""
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


CHECKPOINT_SIGNALS = _signals_named("SIGUSR1", "SIGTERM", "SIGINT")
ENDING_SIGNALS = _signals_named("SIGTERM", "SIGHUP", "SIGINT")
TIME_LIMIT = 255  # It stands for the time limit among the causes of a stop, and is no signal's number.
LONGEST_WAIT = 10**8  # seconds: `select` takes no infinity
ROOT_SECONDS = 0.5  # for the root to remove its files, before another rank's exit has it killed


def seconds_allowed(time_limit: str) -> float:
    """Return how long the job may work before it must begin to stop."""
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


class StopRequest:
    """Records on one rank that a signal has come, or that the time limit has passed."""

    def __init__(self, signals: Sequence[signal.Signals] = CHECKPOINT_SIGNALS) -> None:
        self._signals = signals
        self._signal = 0
        self._deadline = math.inf

    @property
    def cause(self) -> int:
        """The signal's number or `TIME_LIMIT`, and 0 while no stop is requested."""
        if not self._signal and time.monotonic() >= self._deadline:
            return TIME_LIMIT
        return self._signal

    def request(self, cause: int, _frame: object = None) -> None:
        """Request a stop. The first cause is kept."""
        self._signal = self._signal or cause

    @contextmanager
    def watching(self, seconds: float, on_request: Callable[[threading.Event], None]) -> Iterator[None]:
        """Call `on_request` on another thread when a signal comes or `seconds` have passed.

        Its argument is an event that is set once the body has ended. A Python signal handler alone would
        wait for the kernel or collective that is running.
        """
        listening, waking = socket.socketpair()  # Windows selects on sockets only.
        waking.setblocking(False)
        ended = threading.Event()
        self._deadline = time.monotonic() + min(seconds, LONGEST_WAIT)

        def watch() -> None:
            while select.select([listening], [], [], max(0.0, self._deadline - time.monotonic()))[0]:
                if not (number := listening.recv(1)):
                    return
                if number[0] in self._signals:
                    self.request(number[0])
                    break
            self.request(TIME_LIMIT)
            on_request(ended)

        earlier_wakeup = signal.set_wakeup_fd(waking.fileno(), warn_on_full_buffer=False)
        earlier_handlers = {number: signal.signal(number, self.request) for number in self._signals}
        watcher = threading.Thread(target=watch, name="tsclust-signals", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            for number, handler in earlier_handlers.items():
                # Launchers may deliver a signal twice, and the second must not change the exit status.
                is_spent = number == self.cause or signal.getsignal(number) is signal.SIG_IGN
                signal.signal(number, signal.SIG_IGN if is_spent else handler)
            signal.set_wakeup_fd(earlier_wakeup)
            waking.close()
            watcher.join()
            listening.close()


@contextmanager
def ending_cleanly(world: Group) -> Iterator[None]:
    """On SIGTERM, SIGHUP or Ctrl-C, remove the temporary files and end the process, whatever it is doing.

    A signal that is ignored, as under `nohup`, stays so. A run that saves checkpoints takes over within.
    """
    stop = StopRequest(
        [number for number in ENDING_SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    )

    def end(_ended: threading.Event) -> None:
        remove_unfinished()
        if not world.is_root:
            time.sleep(ROOT_SECONDS)
        elif stop.cause == signal.SIGINT:
            print("tsclust: error: Interrupted.", file=sys.stderr, flush=True)
        if os.isatty(1):
            os.write(1, b"\x1b[?25h")  # shows the cursor, which a progress bar hides
        os._exit(1 if stop.cause == signal.SIGINT else 128 + stop.cause)

    with stop.watching(math.inf, end):
        yield
