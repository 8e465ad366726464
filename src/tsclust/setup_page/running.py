"""Runs a job as the command does, in a process of its own, and keeps its last lines."""

import subprocess
import sys
import threading
from collections import deque
from pathlib import Path
from typing import Any

KEPT_LINES = 200


class Run:
    """A started job. `result_folder` is where it writes."""

    def __init__(self, settings_path: Path, result_folder: Path) -> None:
        self.result_folder = result_folder
        self._lines: deque[str] = deque(maxlen=KEPT_LINES)
        self._was_stopped = False
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-X", "utf8", "-m", "tsclust", "run", str(settings_path)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        self._reader = threading.Thread(target=self._read, name="tsclust-output", daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return self._reader.is_alive()

    def stop(self) -> None:
        """Ask the job to save a checkpoint and end, and wait until it has."""
        self._was_stopped = True
        self._process.terminate()
        self._reader.join()

    def view(self) -> dict[str, Any]:
        if self.is_running:
            state = "running"
        elif self._process.returncode == 0:
            state = "finished"
        else:
            state = "stopped" if self._was_stopped else "failed"
        return {"state": state, "lines": list(self._lines.copy())}

    def _read(self) -> None:
        with self._process:
            for line in self._process.stdout or ():
                self._lines.append(line.rstrip())
