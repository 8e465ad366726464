"""Shows a fit's progress from one rank: a bar on a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Iterator

from tsclust.clustering.progress import Progress
from tsclust.clustering.search import Search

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
    """Print the first step, the last, and one a second."""
    due = 0.0
    unprinted = None
    for progress in steps:
        unprinted = _line(progress, search)
        if time.monotonic() >= due:
            print(unprinted, flush=True)
            unprinted = None
            due = time.monotonic() + LINE_SECONDS
        yield progress
    if unprinted:
        print(unprinted, flush=True)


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
        bar.update(task, completed=1, total=1)
