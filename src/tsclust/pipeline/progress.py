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
    """Print the first step, one a second, and the last that was no trial of a refinement."""
    due = 0.0
    last = printed = ""
    for progress in steps:
        line = _line(progress, search)
        last = last if progress.latest.trials else line
        if time.perf_counter() >= due:
            print(line, flush=True)
            printed = line
            due = time.perf_counter() + LINE_SECONDS
        yield progress
    if last and last != printed:
        print(last, flush=True)


def _with_bar(steps: Iterator[Progress], search: Search) -> Iterator[Progress]:
    from rich import progress as bars

    columns = bars.BarColumn(16), bars.TimeElapsedColumn(), bars.TextColumn("{task.description}")
    with bars.Progress(*columns, refresh_per_second=5) as bar:
        task = bar.add_task("seeding", total=None)
        last = ""
        for progress in steps:
            line = _line(progress, search)
            last = last if progress.latest.trials else line
            bar.update(task, description=line, completed=search.share_done(progress), total=1)
            yield progress
        bar.update(task, description=last, completed=1, total=1)
