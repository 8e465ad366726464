"""Shows a fit's progress from one rank: a bar on a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Iterator

from tsclust.clustering.search import Progress

LINE_SECONDS = 1.0


def shown(steps: Iterator[Progress], restarts: int, max_iter: int) -> Iterator[Progress]:
    """Pass the steps on, showing them."""
    return _with_bar(steps, restarts, max_iter) if sys.stdout.isatty() else _with_lines(steps, restarts)


def _words(progress: Progress, restarts: int) -> str:
    state = progress.state
    restart = f"restart {progress.restart + 1}/{restarts}  " * (restarts > 1)
    reassigned, inertia = state.history[-1]
    return f"{restart}iteration {state.iterations}  reassigned {reassigned:,}  inertia {inertia:.8g}"


def _with_lines(steps: Iterator[Progress], restarts: int) -> Iterator[Progress]:
    """The first step, each fit's last, and one a second between. `/history` in the result has them all."""
    due = 0.0
    for progress in steps:
        if progress.state.stop_reason or time.monotonic() >= due:
            print(_words(progress, restarts), flush=True)
            due = time.monotonic() + LINE_SECONDS
        yield progress


def _with_bar(steps: Iterator[Progress], restarts: int, max_iter: int) -> Iterator[Progress]:
    from rich import progress as bars

    columns = bars.BarColumn(16), bars.TimeElapsedColumn(), bars.TextColumn("{task.description}")
    with bars.Progress(*columns, refresh_per_second=5) as bar:
        task = bar.add_task("seeding", total=None)
        for progress in steps:
            done = progress.restart + (
                1 if progress.state.stop_reason else progress.state.iterations / max_iter
            )
            bar.update(task, description=_words(progress, restarts), completed=done, total=restarts)
            yield progress
