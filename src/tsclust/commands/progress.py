"""Shows a fit's progress from one rank: a bar on a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Iterator

from tsclust.clustering.search import Progress, Search

LINE_SECONDS = 1.0


def with_progress(steps: Iterator[Progress], search: Search) -> Iterator[Progress]:
    """Pass the steps on, showing them."""
    return _with_bar(steps, search) if sys.stdout.isatty() else _with_lines(steps, search)


def _line(progress: Progress, search: Search) -> str:
    state = progress.state
    stage = search.stage_words(progress)
    reassigned, inertia = state.history[-1]
    return f"{stage}  iteration {state.iterations}  reassigned {reassigned:,}  inertia {inertia:.8g}".lstrip()


def _with_lines(steps: Iterator[Progress], search: Search) -> Iterator[Progress]:
    """Print the first step, the last, and one a second. `/history` in the result has them all."""
    due = 0.0
    for progress in steps:
        if search.share_done(progress) == 1 or time.monotonic() >= due:
            print(_line(progress, search), flush=True)
            due = time.monotonic() + LINE_SECONDS
        yield progress


def _with_bar(steps: Iterator[Progress], search: Search) -> Iterator[Progress]:
    from rich import progress as bars

    columns = bars.BarColumn(16), bars.TimeElapsedColumn(), bars.TextColumn("{task.description}")
    with bars.Progress(*columns, refresh_per_second=5) as bar:
        task = bar.add_task("seeding", total=None)
        for progress in steps:
            bar.update(
                task, description=_line(progress, search), completed=search.share_done(progress), total=1
            )
            yield progress
