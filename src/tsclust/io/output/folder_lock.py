"""Keeps a second job out of an output folder, on file systems with and without locks."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tsclust.errors import Key, UserError
from tsclust.io.atomic import removed_on_signal

LOCK, LEASE = ".tsclust-lock", ".tsclust-lease"
LOCK_WAIT_SECONDS = 1.0  # for a job that is just ending
LEASE_SECONDS = 30.0  # A lease that nobody renews for this long is a dead job's.
RENEWALS_PER_LEASE = 10


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Hold the folder, or raise a `UserError` if another job does. A dead job holds nothing.

    The system frees a lock when its holder dies. Cray DVS, NFS without lockd and Lustre without `flock`
    refuse locks, each with its own error number. There the holder keeps renewing a lease instead.
    """
    from filelock import FileLock, SoftFileLease, Timeout

    with ExitStack() as stack:
        try:
            try:
                lock = FileLock(folder / LOCK, timeout=LOCK_WAIT_SECONDS, fallback_to_soft=False)
                stack.enter_context(lock)
            except (Timeout, PermissionError):  # The file system has locks, and this one is another's.
                raise
            except OSError:
                renewal = LEASE_SECONDS / RENEWALS_PER_LEASE
                lease = SoftFileLease(
                    folder / LEASE,
                    lease_duration=LEASE_SECONDS,
                    heartbeat_interval=renewal,
                    timeout=LEASE_SECONDS + 2 * renewal,
                )
                stack.enter_context(lease)
                stack.enter_context(removed_on_signal(folder / LEASE))
        except Timeout:
            advice = "Choose another ", Key("output.dir"), ", or wait."
            raise UserError(f"Another job is writing to {folder}. ", *advice) from None
        yield
