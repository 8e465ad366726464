"""Finds whether a column's dates start with the day or with the month."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from tsclust.io.input.tables import cells

NEEDS_ORDER = rf"(?i)^(?:{cells.WEEKDAY})?(\d\d?)[-/](\d\d?)[-/](?:\d{{4}}|\d\d)\b"


class OrderEvidence(NamedTuple):
    """The order of day and month that some dates show or, failing that, one that can be read in both."""

    order: str | None
    example: str | None

    def followed_by(self, later: "OrderEvidence") -> "OrderEvidence":
        return OrderEvidence(order=self.order or later.order, example=self.example or later.example)


def order_evidence(columns: Iterable[pl.Series]) -> OrderEvidence:
    """Look through the batches of a column for a day after the 12th, and stop at the first that has one."""
    example = None
    for column in columns:
        text = cells.as_text(column.unique(maintain_order=True))
        first, second = text.str.extract_groups(NEEDS_ORDER).struct.unnest().cast(pl.Int64, strict=False)
        days_first, days_second = (first > 12).sum(), (second > 12).sum()
        if days_first or days_second:
            return OrderEvidence(
                order="day-first" if days_first >= days_second else "month-first", example=None
            )
        example = example or next(iter(text.filter(first != second)), None)
    return OrderEvidence(order=None, example=example)
