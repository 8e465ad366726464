"""Records where a search stands: which fits have finished, and the state of those under way."""

from dataclasses import dataclass, replace

from tsclust.clustering.lloyd import State
from tsclust.clustering.refinement import Trials

REFINING = -1  # in the place of a restart's number


@dataclass(frozen=True, eq=False)
class Attempt:
    """One restart of a stage, or the refinement of its best restart."""

    position: int  # of the stage, counted through all k
    restart: int
    state: State | None = None  # None before the first assignment
    trials: Trials | None = None  # while the state is that of a refinement's trial


@dataclass(frozen=True, eq=False)
class StageProgress:
    """The attempts of one stage. They may finish in any order, and give the same `best`."""

    begun: int = 0  # The restarts below this number have finished, unless they are `running`.
    running: tuple[Attempt, ...] = ()
    best: State | None = None
    best_restart: int = 0
    is_refined: bool = False
    is_done: bool = False

    def with_more_attempts(self, position: int, restarts: int, refines: bool, most: int) -> "StageProgress":
        """Begin attempts until `most` are running, as far as they can be.

        With none left, the stage is done.
        """
        new = range(self.begun, min(restarts, self.begun + most - len(self.running)))
        if new or self.running:
            attempts = (Attempt(position=position, restart=restart) for restart in new)
            return replace(self, begun=self.begun + len(new), running=(*self.running, *attempts))
        if refines and not self.is_refined:
            return replace(self, running=(Attempt(position=position, restart=REFINING),))
        return replace(self, is_done=True)

    def with_step(self, step: Attempt) -> "StageProgress":
        """Note the newest state of a running attempt."""
        running = tuple(step if each.restart == step.restart else each for each in self.running)
        return replace(self, running=running)

    def with_finished(self, restart: int) -> "StageProgress":
        """End a running attempt. It becomes the best by a lower inertia, or as the earlier of equals."""
        attempt = next(each for each in self.running if each.restart == restart)
        running = tuple(each for each in self.running if each is not attempt)
        ended = replace(self, running=running, is_refined=restart == REFINING)
        if attempt.state is None or attempt.trials is not None:  # The refinement found nothing better.
            return ended
        order = self.begun if restart == REFINING else restart
        if self.best is None or (attempt.state.inertia, order) < (self.best.inertia, self.best_restart):
            return replace(ended, best=attempt.state, best_restart=order)
        return ended


@dataclass(frozen=True, eq=False)
class Progress:
    """Where a search stands. It is the same on every rank, and is all that the search needs to go on."""

    stages: tuple[StageProgress, ...]  # by position; those that are left out have not begun
    latest: Attempt  # the attempt that made the newest step

    @property
    def state(self) -> State:
        assert self.latest.state is not None
        return self.latest.state

    @property
    def restart(self) -> int:
        return self.latest.restart
