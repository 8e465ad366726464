"""The interface of an assigner, which finds the nearest centroids, and its plain form without pruning."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.candidate_gains import CandidateGains
from tsclust.metrics.distance import Distance
from tsclust.metrics.resident_labels import ResidentLabels

PRUNING_STAGES = ("previous_centroid", "carried_bounds", "lb_keogh", "computed")


class Candidates(NamedTuple):
    """The centroids that may be the cheapest for some rows. A row's pairs come in the centroids' order."""

    labels: Array  # (rows,) int32: the only candidate of each row that is in no pair
    places: Array  # (pairs,) int32: each pair's place among the rows
    clusters: Array  # (pairs,) int32
    costs: Array  # (pairs,) float64, unweighted


class Assigner:
    """Finds the nearest centroids by computing every cost.

    A subclass gives the same answers sooner, and may keep bounds from one call to the next, whichever
    centroids those have. Methods are local, except that ranks which share rows call them together.
    """

    def __init__(self, distance: Distance) -> None:
        self.distance = distance
        self.pair_counts: Counter[str] = Counter()  # the pairs that each of the PRUNING_STAGES dealt with

    def assign(self, centroids: Array) -> Array:
        """Return each row's nearest centroid, the first of equals, as int32. A later call may reuse it."""
        labels = np.empty(self.distance.block.count, np.int32)
        for rows in self.distance.runs(len(centroids)):
            labels[rows] = self.distance.table(centroids, rows).argmin(axis=0)
        return labels

    def costs(self, centroids: Array, labels: Array) -> Array:
        """Return the distance's `costs`, which the last assignment may already have found."""
        return self.distance.costs(centroids, labels)

    def resident_labels(self, k: int) -> ResidentLabels | None:
        """Return labels that stay on a device, where the fit's centroid rule reads them, if it has such."""
        return None

    def inertia_terms(self, centroids: Array) -> Array:
        """Return numbers whose exact sum is this rank's inertia. The last assignment was to these centroids.

        An assigner with `resident_labels` returns only a few.
        """
        return self.distance.block.weighted(self.costs(centroids, self.assign(centroids)))

    def candidate_gains(self, centroids: Array, limits: Array) -> CandidateGains:
        """List at least the pairs that cost less than their row's limit, for seeding."""
        distance, k = self.distance, len(centroids)

        def gains_of(rows: slice) -> CandidateGains:
            return CandidateGains.in_table(distance.table(centroids, rows, limits[rows]), limits[rows])

        if len(runs := list(distance.runs(k))) <= 1:
            return gains_of(slice(None))
        return CandidateGains.in_parts([gains_of(rows).as_part(rows.start) for rows in runs], k)

    def candidates(
        self, centroids: Array, rows: Array, weights: Array, lowest: Array, highest: Array
    ) -> Candidates:
        """List at least the centroids that can give a row its least weight x cost + dual, for size limits.

        Each cluster's dual may be anywhere from `lowest` to `highest`, both (k,). `rows` are local,
        ascending, int32 and few enough for one table. A row has the same positive weight in every call.
        """
        distance, block = self.distance, self.distance.block
        if rows[-1] - rows[0] < len(rows):
            table = distance.table(centroids, slice(int(rows[0]), int(rows[-1]) + 1))
        else:
            chosen = replace(block, rows=range(len(rows)), values=block.take(rows), weights=None)
            table = distance.on(chosen).table(centroids, slice(None))
        weighted = table * weights
        best = (weighted + highest[:, None]).min(axis=0)
        clusters, places = np.array(np.nonzero(weighted + lowest[:, None] <= best), np.int32, order="C")
        return Candidates(
            labels=np.zeros(len(rows), np.int32),
            places=places,
            clusters=clusters,
            costs=table[clusters, places],
        )
