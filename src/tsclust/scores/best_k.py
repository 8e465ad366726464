"""Chooses k from the scores of a sweep, and says why."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from tsclust.scores.sampling import FEWEST_MEMBERS
from tsclust.scores.scoring import Scores
from tsclust.scores.silhouette import SMALL_CLUSTER_ALLOWANCE

STABLE = 0.75  # A cluster with this stability is valid, by the guide of Hennig (2007).
DISSOLVED = 0.5  # and one with no more than this is not
NEARLY_SEPARATED = -0.1  # Pieces of an even, long cloud stay below this, however stable they are.
CONTINUOUS = 0.5  # Two clusters are one curve if their border has half the links of an even line.

Reason = Literal[
    "highest_silhouette",
    "highest_above_chance",
    "highest_of_the_stable",
    "highest_of_whole_groups",
    "finer_and_separated",
    "finer_and_stable",
    "no_groups",
]


class Choice(NamedTuple):
    """The best k of a sweep, with the rule that chose it."""

    k: int
    reason: Reason
    highest_silhouette_k: int

    @property
    def chosen_by(self) -> str:
        """Return the name of the score that decided."""
        if self.reason in ("highest_of_the_stable", "finer_and_stable"):
            return "stability"
        if self.reason == "highest_of_whole_groups":
            return "continuity"
        return "separation" if self.reason == "finer_and_separated" else "silhouette"


def best_k(scores: Mapping[int, Scores]) -> Choice:
    """Return the k of the highest silhouette among those that show groups, unless a larger k is as sound.

    The silhouette favours a few broad groups over the finer ones within them, so a larger k wins if all its
    clusters stand apart. If no k shows groups, then k=1 wins if it was tried.
    """

    def silhouette(k: int) -> float:
        return -1 if (score := scores[k].silhouette) is None else score

    highest = max(scores, key=silhouette)
    grouped = [k for k in scores if scores[k].shows_groups]
    if not grouped:
        return Choice(k=1 if 1 in scores else highest, reason="no_groups", highest_silhouette_k=highest)
    whole = _without_cut_curves(grouped, scores)
    lasting = [k for k in whole if scores[k].stability is None or (scores[k].stability or 0) > DISSOLVED]
    steps: dict[Reason, list[int]] = {
        "highest_silhouette": list(scores),
        "highest_above_chance": grouped,
        "highest_of_whole_groups": whole,
        "highest_of_the_stable": lasting or whole,
    }
    best = max(lasting or whole, key=silhouette)
    reason = next(name for name, ks in steps.items() if max(ks, key=silhouette) == best)
    for k in sorted(k for k in whole if k > best):
        if (fewest := scores[k].fewest_members) is not None and fewest < FEWEST_MEMBERS:
            continue  # The separation passes over a few strays, so they would win as a further cluster.
        if scores[k].is_separated:
            best, reason = k, "finer_and_separated"
        elif _is_stable_and_nearly_separated(k, scores[k]):
            best, reason = k, "finer_and_stable"
    return Choice(k=best, reason=reason, highest_silhouette_k=highest)


def _without_cut_curves(ks: list[int], scores: Mapping[int, Scores]) -> list[int]:
    """Leave out each k that cuts through a curve, if a smaller k has separated clusters that do not."""
    uncut = [k for k in ks if (scores[k].continuity or 0) < CONTINUOUS]
    first = min((k for k in uncut if scores[k].is_separated), default=math.inf)
    return [k for k in ks if k < first or k in uncut]


def _is_stable_and_nearly_separated(k: int, scores: Scores) -> bool:
    """Return whether the refits vouch for clusters whose few members leave their separation in doubt."""
    if scores.cluster_stability is None or scores.separation is None:
        return False
    weakest = min(each for each in scores.cluster_stability if each is not None)
    allowance = SMALL_CLUSTER_ALLOWANCE / math.sqrt(scores.silhouette_samples / k)
    excess = scores.separation + allowance - (scores.separation_by_chance or 0)
    return weakest >= STABLE and excess > NEARLY_SEPARATED
