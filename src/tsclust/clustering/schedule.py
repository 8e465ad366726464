"""Spreads tasks of unknown length over teams of ranks, in rounds, between which all ranks meet.

A meeting tells every rank how all tasks stand, so that the job can save, stop or add tasks. The tasks that
have not begun are then dealt anew. Rounds get shorter toward the end, so that the teams finish together.
"""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

from tsclust.clustering.teams import Teams, deal
from tsclust.errors import UserError

Step = TypeVar("Step")
Name = TypeVar("Name", bound=Hashable)

FIRST_SECONDS = 0.03
LONGEST_SECONDS = 0.5
FEWEST_STEPS = 3  # Teams wait for the step in hand, so a round lasts this many of the longest steps.


class Task(NamedTuple, Generic[Step]):
    """`steps` is collective over a team, and yields the same picklable steps on each of its ranks."""

    work: float
    steps: Callable[[], Iterator[Step]]


class Report(NamedTuple, Generic[Name, Step]):
    """What a team did on one task in one round."""

    name: Name
    team: int
    step: Step | None  # the last, if it made any
    is_finished: bool
    has_failed: bool  # It raised a `UserError`.
    longest_step: float  # in seconds


class Schedule(Generic[Name, Step]):
    """A task stays with the team that began it."""

    def __init__(self, teams: Teams) -> None:
        self._teams = teams
        self._in_hand: dict[int, Name] = {}  # each team's unfinished task
        self._own_steps: Iterator[Step] | None = None
        self._seconds = FIRST_SECONDS
        self._is_first = True

    def run_round(self, tasks: Mapping[Name, Task[Step]]) -> list[Report[Name, Step]]:
        """Work for a while, and return all teams' reports.

        `tasks` are all the unfinished ones. Collective.
        """
        deadline = time.perf_counter() + self._seconds
        own = []
        for name in self._own_queue(tasks):
            own.append(self._work_on(name, tasks[name], deadline))
            if not own[-1].is_finished:
                break
        reports = self._teams.exchange(own)
        self._in_hand = {report.team: report.name for report in reports if not report.is_finished}
        self._seconds = self._next_seconds(tasks, reports)
        self._is_first = False
        return reports

    def _own_queue(self, tasks: Mapping[Name, Task[Step]]) -> list[Name]:
        """Deal the tasks that no team has in hand, and return this team's tasks in their order."""
        in_hand, team = self._in_hand, self._teams.index
        taken = set(in_hand.values())
        waiting = [name for name in tasks if name not in taken]
        loads = [tasks[in_hand[each]].work / 2 if each in in_hand else 0 for each in range(self._teams.count)]
        dealt = [waiting[index] for index in deal([tasks[name].work for name in waiting], loads)[team]]
        return [in_hand[team], *dealt] if team in in_hand else dealt

    def _work_on(self, name: Name, task: Task[Step], deadline: float) -> Report[Name, Step]:
        """Make at least one step of a task, and go on until it ends or the deadline has passed."""
        steps, self._own_steps = self._own_steps or task.steps(), None
        last = None
        has_failed = False
        longest = 0.0
        before = time.perf_counter()
        try:
            for step in steps:
                last = step
                now = time.perf_counter()
                longest = max(longest, now - before)
                before = now
                if self._teams.grid.world.any(now >= deadline):
                    self._own_steps = steps
                    break
        except UserError:
            has_failed = True
        return Report(
            name=name,
            team=self._teams.index,
            step=last,
            is_finished=self._own_steps is None,
            has_failed=has_failed,
            longest_step=longest,
        )

    def _next_seconds(self, tasks: Mapping[Name, Task[Step]], reports: list[Report[Name, Step]]) -> float:
        """Return about half the time that the remaining tasks would take, at the last round's pace."""
        done = sum(tasks[report.name].work for report in reports if report.is_finished)
        left = sum(task.work for task in tasks.values()) - done
        growth = left / (2 * done) if left < 4 * done else 2
        # The steps of the first round also load the kernels.
        longest = 0 if self._is_first else max(report.longest_step for report in reports)
        return max(min(self._seconds * growth, LONGEST_SECONDS), FEWEST_STEPS * longest, FIRST_SECONDS / 3)
