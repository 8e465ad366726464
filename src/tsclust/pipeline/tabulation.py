"""Tabulates categories and described columns by cluster: the shares of levels, and the means of numbers."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_sums, sums_and_maxima
from tsclust.io.input.source import Source
from tsclust.io.input.table_columns import MOST_LEVELS
from tsclust.parallel.group import Group
from tsclust.settings import Settings

Entry = dict[str, Any]
SHRINK = 2.0**-64  # This exact factor keeps sums of the largest floats finite, as of a marker for "no data".


@dataclass(frozen=True, eq=False, kw_only=True)
class Tabulation:
    """`labels` and `weights` are those of this rank's rows. Every method is collective.

    The results have the same bits on any ranks.
    """

    labels: Array
    weights: Array | None
    k: int
    group: Group

    def findings(self, source: Source, rows: range, settings: Settings) -> dict[str, dict[str, Entry]]:
        """Return the summary's `categories` and `described`, as far as the job has any."""
        columns = source.table_columns
        found: dict[str, dict[str, Entry]] = {"categories": {}, "described": {}}
        for name, levels in columns.levels.items():
            with self.group.agreed():
                codes = source.entries(columns.category_dataset(name), rows)
            found["categories"][name] = self.shares(codes, levels)
        for name, dataset in columns.described_datasets(settings.output.describe).items():
            with self.group.agreed():
                cells = source.entries(dataset, rows)
            is_number = cells.dtype.kind in "biuf"
            found["described"][name] = self.means(cells) if is_number else self.texts(cells, settings)
        return {key: entries for key, entries in found.items() if entries}

    def shares(self, codes: Array, levels: list[str]) -> Entry:
        """Return each cluster's share of each level. `codes` are positions among the levels, or negative."""
        width = len(levels) + 1
        cells = np.where(self.labels < 0, -1, self.labels * width + codes.clip(min=-1) + 1).astype(np.int32)
        masses = cluster_sums(self._masses(), cells, self.k * width, self.group).reshape(self.k, width)
        return {
            "kind": "text",
            "levels": levels,
            "shares": [[_ratio(mass, own.sum()) for mass in own[1:]] for own in masses],
            "overall": [_ratio(mass, masses.sum()) for mass in masses.sum(axis=0)[1:]],
        }

    def means(self, cells: Array) -> Entry:
        """Return each cluster's mean of the cells that have a number."""
        is_known = np.isfinite(cells)
        masses = self._masses() * is_known
        amounts = np.where(is_known, cells, 0) * (masses * SHRINK)
        series = [masses, amounts.clip(min=0), (-amounts).clip(min=0)]
        counts, above, below = sums_and_maxima(series, self.labels, self.k, self.group)[0]
        return {
            "kind": "number",
            "means": list(map(_ratio, above - below, counts * SHRINK)),
            "overall": _ratio((above - below).sum(), counts.sum() * SHRINK),
        }

    def texts(self, cells: Array, settings: Settings) -> Entry:
        """Return the shares of a column of text, or no levels if it has too many."""
        from tsclust.io.input.tables.categories import cell_counts, codes_of, levels_of  # Polars loads slowly
        from tsclust.io.output.table_rows import text_series

        column, gap_values = text_series(cells), settings.input.gap_values
        levels = levels_of(self.group.allreduce_object(cell_counts(column), _added), gap_values)
        if len(levels) > MOST_LEVELS:
            return {"kind": "text", "levels": None}
        return self.shares(codes_of(column, levels, gap_values), levels)

    def _masses(self) -> Array:
        return np.ones(len(self.labels)) if self.weights is None else self.weights


def _added(one: Counter[str], other: Counter[str]) -> Counter[str]:
    """Return the sum of two counts, cut to a size that is still far past the limit on levels."""
    return Counter(dict((one + other).most_common(100 * MOST_LEVELS)))


def _ratio(amount: float, mass: float) -> float | None:
    """Return the quotient, which rounding cannot make infinite, or None if there is no mass."""
    return float(np.nan_to_num(float(amount) / float(mass))) if mass else None
