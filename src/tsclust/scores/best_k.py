"""Chooses k from the scores of a sweep, and says why."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from tsclust.scores.sampling import FEWEST_MEMBERS
from tsclust.scores.scoring import Scores

STABLE = 0.75  # A cluster with this stability is valid, by the guide of Hennig (2007).
DISSOLVED = 0.5  # and one with no more than this is not
SHALLOW_VALLEY = 1.0  # Pieces of an even, long cloud seldom reach this, however stable they are.
DEEP_VALLEY = 3.0  # This valley needs no support from refits,
WIDE_GAP = 1.5  # and nor does this separation.
CONTINUOUS = 0.5  # Two clusters are one curve if their border has half the links of an even line.

Reason = Literal[
    "highest_silhouette",
    "highest_above_chance",
    "highest_without_strays",
    "highest_of_whole_groups",
    "highest_of_the_stable",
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
    plain = _without_added_strays(grouped, scores)
    whole = _without_cut_curves(plain, scores)
    lasting = _without_doubtful(whole, scores)
    steps: dict[Reason, list[int]] = {
        "highest_silhouette": list(scores),
        "highest_above_chance": grouped,
        "highest_without_strays": plain,
        "highest_of_whole_groups": whole,
        "highest_of_the_stable": lasting,
    }
    best = max(lasting, key=silhouette)
    reason = next(name for name, ks in steps.items() if max(ks, key=silhouette) == best)
    for k in sorted(k for k in whole if k > best):
        if (fewest := scores[k].fewest_members) is not None and fewest < FEWEST_MEMBERS:
            continue  # The separation passes over a few strays, so they would win as a further cluster.
        if why := _why_sound(scores[k]):
            best, reason = k, why
    return Choice(k=best, reason=reason, highest_silhouette_k=highest)


def _without_added_strays(ks: list[int], scores: Mapping[int, Scores]) -> list[int]:
    """Leave out each k that has no more clusters than a smaller k has, if those of strays do not count."""
    kept = []
    most = 0
    for k in sorted(ks):
        if (groups := k - (scores[k].stray_clusters or 0)) > most:
            kept.append(k)
            most = groups
    return kept


def _without_cut_curves(ks: list[int], scores: Mapping[int, Scores]) -> list[int]:
    """Leave out each k that cuts through a curve, if a smaller k has separated clusters that do not."""
    uncut = [k for k in ks if (scores[k].continuity or 0) < CONTINUOUS]
    first = min((k for k in uncut if scores[k].is_separated), default=math.inf)
    return [k for k in ks if k < first or k in uncut]


def _without_doubtful(ks: list[int], scores: Mapping[int, Scores]) -> list[int]:
    """Leave out each k whose clusters dissolve in refits, or that is in doubt beyond a firm, smaller k."""
    firm = min((k for k in ks if scores[k].is_separated and _is_stable(scores[k])), default=math.inf)
    lasting = [k for k in ks if scores[k].stability is None or (scores[k].stability or 0) > DISSOLVED]
    return [k for k in lasting if k <= firm or _is_stable(scores[k]) or _why_sound(scores[k])] or ks


def _is_stable(scores: Scores) -> bool:
    """Return whether there were refits, and every cluster came back in them."""
    known = [each for each in scores.cluster_stability or () if each is not None]
    return bool(known) and min(known) >= STABLE


def _why_sound(scores: Scores) -> Reason | None:
    """Return why all the clusters count as groups, if they do. Weak evidence needs the refits' support."""
    valley = scores.valley or 0
    is_stable = _is_stable(scores)
    is_supported = is_stable or scores.stability is None or (scores.separation or 0) > WIDE_GAP
    if valley >= DEEP_VALLEY or (scores.is_separated and is_supported):
        return "finer_and_separated"
    return "finer_and_stable" if is_stable and valley >= SHALLOW_VALLEY else None
