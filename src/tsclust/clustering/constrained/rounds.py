"""A *round* lets each price move within a range. Most samples make the same choice at any such duals, and
are only counted. The costs of the others are gathered on every rank.
"""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.constrained.buyers import Buyers
from tsclust.clustering.constrained.hashing import distinct
from tsclust.clustering.constrained.lots import Lots, deal, joined, merged, undecided
from tsclust.metrics.base import TABLE_ENTRIES, Metric
from tsclust.parallel.block import BATCH_VALUES
from tsclust.parallel.group import Group

POLLED = 256  # one lot in so many tells how many offers there are


class Round(NamedTuple):
    """All ranks' lots and the sizes without them; this rank's buyers in the lots, and the lots' numbers."""

    lots: Lots
    fixed: Array
    places: Array
    numbers: Array
    earlier: Array  # (lots,): the samples on the ranks before this one

    def label(self, buyers: Buyers, flows: Array, labels: Array) -> None:
        """Complete the labels. A lot's samples take its offers in the order of their global rows."""
        rows, numbers = buyers.rows.take(self.places), self.numbers
        if len(buyers.rows) < len(buyers.members):
            labels[buyers.members] = labels.take(buyers.rows).take(buyers.places)
            numbers = np.full(len(buyers.rows), -1, np.int32)
            numbers[self.places] = self.numbers
            rows, numbers = buyers.members, numbers.take(buyers.places)
        deal(self.lots, flows, self.lots.starts.copy(), self.earlier, rows, numbers, labels)


def hold_round(
    metric: Metric, centroids: Array, buyers: Buyers, bounds: tuple[Array, Array], room: int, labels: Array
) -> Round | None:
    """Label the buyers whose choice is the same within the bounds, and gather the others. Collective.

    None if they have more than about `room` offers.
    """
    k, group, next_poll = len(centroids), metric.block.grid.sample_group, room
    step = max(64, min(TABLE_ENTRIES // k, BATCH_VALUES // metric.block.width))
    fixed, parts, places = (
        np.zeros(k + 1, np.int64),
        [Lots.single(len(buyers.idle), k)],
        [np.empty(0, np.int32)],
    )
    for start in range(0, len(buyers.rows), step):  # the last of `fixed` counts the offers
        rows, weights, amounts = (
            each[start : start + step] for each in (buyers.rows, buyers.weights, buyers.amounts)
        )
        found = metric.candidates(centroids, rows, weights, *bounds)
        open_places, lots = undecided(found, weights, amounts, bounds, fixed)
        labels[slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows] = found.labels
        parts.append(lots)
        places.append(open_places + start)
        fixed[k] += len(lots.costs)
        if fixed[k] > next_poll:
            if _polled_offers(joined(parts), Group()) > room:
                break
            next_poll = fixed[k] * 5 // 4
    lots = joined(parts)
    if POLLED * group.allreduce(fixed)[k] > room and _polled_offers(lots, group) > room:
        return None
    lots, numbers, earlier = merged(group.allgather(lots), group.rank)
    return Round(lots, fixed[:k], np.concatenate(places), numbers[1:], earlier)


def _polled_offers(lots: Lots, group: Group) -> int:
    """About how many the distinct lots have. It does not depend on which ranks hold them. Collective."""
    polled = np.flatnonzero(lots.signatures & np.uint64(POLLED - 1) == POLLED - 1)
    own = lots.signatures[polled], lots.starts[polled + 1] - lots.starts[polled]
    signatures, counts = map(np.concatenate, zip(*group.allgather(own), strict=True))
    return POLLED * int(counts[distinct(signatures)[1]].sum())
