"""One round of greedy k-means++, which chooses several centroids from proposals that were drawn together.

Each centroid is the best of a few trials drawn by cost. Rejection sampling accepts a proposal as a trial with
the share of its cost that it still has, which gives exactly the distribution of a fresh draw.

A trial's gain is a sum over the ranks. To spare an Allreduce for each centroid, the ranks guess the winners
of many steps from the gains at the start of the round. One Allreduce then checks all the guesses, and the
steps after the first wrong one are taken again. The outcome is that of one step at a time.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.parallel.group import Group
from tsclust.simd.jit import inline, kernel

# The steps that are checked at once are at most so many, or one for every few proposals if that is more.
MOST_GUESSES, PROPOSALS_A_GUESS = 12, 8
BITS = 64  # A set of proposals has a bit for each, in int64 words.


class Proposals(NamedTuple):
    """Samples that may become centroids. Each costs its own row nothing, even if it had to be stretched."""

    rows: Array  # (proposals,): local, and negative on other ranks
    candidate_gains: CandidateGains
    fractions: Array  # (proposals,): uniform draws, which decide the rejections
    scales: Array  # (rows,): the factors that turn the local rows' costs into integer weights


class _Outcome(NamedTuple):
    """What the winners so far have left."""

    costs: Array  # (rows,): of the local rows, to the nearest centroid
    rejected: Array  # (words,): the set of proposals that can no longer be trials


class _Steps(NamedTuple):
    """The trials of consecutive steps."""

    known: Array  # the winners of the round's earlier steps
    trials: Array  # (steps, trials): the proposals' numbers
    gains: Array  # (steps, trials): by how much each lowers the inertia, in integer weights
    winners: Array  # (steps,)


@inline
def _gain(proposals: Proposals, index: int, costs: Array) -> int:
    """Return by how much a proposal would lower the costs of this rank's rows, in integer weights."""
    starts, rows, lower = proposals.candidate_gains
    own, scales = proposals.rows[index], proposals.scales
    gain = int(costs[own] * scales[own]) if own >= 0 else 0
    for pair in range(np.uint64(starts[index]), np.uint64(starts[index + 1])):
        row = np.uint32(rows[pair])
        gain += int(max(costs[row] - lower[pair], 0.0) * scales[row]) * (row != own)
    return gain


@inline
def _note_rejections(proposals: Proposals, costs: Array, row: int, lowered: float, rejected: Array) -> None:
    """Add to a set the proposals of a local row that are rejected once its cost is `lowered`."""
    for index in range(len(proposals.rows)):
        if proposals.rows[index] == row and lowered < costs[row] * proposals.fractions[index]:
            rejected[index // BITS] |= 1 << (index % BITS)


@kernel
def _note_own(proposals: Proposals, costs: Array, is_proposed: Array, rejects: Array, guesses: Array) -> None:
    """Fill this rank's part of the `guesses`, and the bits of its rows in `rejects`.

    `rejects`, (proposals, words), has for each proposal the set of those that are rejected if it wins.
    """
    starts, pair_rows, lower = proposals.candidate_gains
    for index in range(len(guesses)):
        guesses[index] = _gain(proposals, index, costs)
    for index, row in enumerate(proposals.rows):
        if row >= 0:
            is_proposed[row] = True
            _note_rejections(proposals, costs, row, 0.0, rejects[index])
    for index in range(len(rejects)):
        for pair in range(np.uint64(starts[index]), np.uint64(starts[index + 1])):
            if is_proposed[np.uint32(pair_rows[pair])]:
                _note_rejections(proposals, costs, pair_rows[pair], lower[pair], rejects[index])


@inline
def _accept(proposals: Proposals, chosen: int, rejects: Array, so_far: _Outcome) -> None:
    """Lower the costs to a new centroid."""
    costs, rejected = so_far
    starts, rows, lower = proposals.candidate_gains
    for pair in range(np.uint64(starts[chosen]), np.uint64(starts[chosen + 1])):
        costs[np.uint32(rows[pair])] = min(costs[np.uint32(rows[pair])], lower[pair])
    if proposals.rows[chosen] >= 0:
        costs[proposals.rows[chosen]] = 0
    for word in range(len(rejected)):
        rejected[word] |= rejects[chosen, word]


@kernel
def _take_steps(
    proposals: Proposals, rejects: Array, guesses: Array, start: int, so_far: _Outcome, steps: _Steps
) -> int:
    """Accept the known winners, and then fill `steps` from the proposal `start`. Return their number.

    A step's winner has the highest of the `guesses` or, if those are empty, of this rank's gains.
    """
    costs, rejected = so_far
    for winner in steps.known:
        _accept(proposals, winner, rejects, so_far)
    count = len(rejects)
    for step in range(len(steps.winners)):
        highest = -1
        for trial in range(steps.trials.shape[1]):
            while start < count and rejected[start // BITS] >> (start % BITS) & 1:
                start += 1
            if start == count:
                return step
            gain = _gain(proposals, start, costs)
            steps.trials[step, trial], steps.gains[step, trial] = start, gain
            if (score := guesses[start] if len(guesses) else gain) > highest:
                highest, steps.winners[step] = score, start
            start += 1
        _accept(proposals, steps.winners[step], rejects, so_far)
    return len(steps.winners)


def choose_proposals(
    proposals: Proposals, costs: Array, trial_count: int, most: int, group: Group
) -> tuple[list[int], Array]:
    """Return the numbers of up to `most` winning proposals, and the (rows,) costs that they leave.

    Collective.
    """
    count = len(proposals.rows)
    words = -(-count // BITS)
    shared = np.zeros(count * words + count, np.int64)
    rejects, guesses = shared[:-count].reshape(count, words), shared[-count:][: count * (group.size > 1)]
    _note_own(proposals, costs, np.zeros(len(costs), np.bool_), rejects, guesses)
    group.allreduce(shared)  # Only one rank sets a proposal's bit, so the sets can be added.
    most_steps = max(MOST_GUESSES, count // PROPOSALS_A_GUESS) if len(guesses) else count
    winners: list[int] = []
    start = 0
    while True:
        room = min(most - len(winners), most_steps)
        trials, gains = np.empty((2, room, trial_count), np.int64)
        known = np.array(winners, np.int64)
        steps = _Steps(known=known, trials=trials, gains=gains, winners=np.empty(room, np.int64))
        left = costs.copy()
        so_far = _Outcome(costs=left, rejected=np.zeros(words, np.int64))
        taken = _take_steps(proposals, rejects, guesses, start, so_far, steps)
        if taken == 0:
            return winners, left
        best = trials[np.arange(taken), group.allreduce(gains[:taken]).argmax(axis=1)]
        wrong = np.flatnonzero(best != steps.winners[:taken])
        kept = wrong[0] + 1 if len(wrong) else taken
        winners += best[:kept].tolist()
        if len(wrong) == 0 and (taken < room or len(winners) == most):
            return winners, left
        start = int(trials[kept - 1, -1]) + 1
        if len(guesses):
            guesses[trials[:taken]] = gains[:taken]
