"""Joins what the ranks have found in their shares of a table into what one rank would have found."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tsclust.errors import UserError
from tsclust.io.input.tables.late_numbers import LateNumbers, NumberWatch
from tsclust.io.input.tables.sentinels import Sentinels
from tsclust.io.input.tables.table import Indivisible
from tsclust.parallel.group import Group

FAILURES = (UserError, LateNumbers, Indivisible)  # Each ends an attempt to convert a table.


@dataclass
class Findings:
    """What some consecutive rows have shown, up to the first `failure` among them."""

    watch: NumberWatch
    sentinels: Sentinels
    table_notes: list[str]  # those of the first table
    sum_rows: list[str]  # the places of the skipped rows of sums
    text_cells: Counter[str]  # how many were read as gaps, by table
    failure: Exception | None = None

    def followed_by(self, later: "Findings") -> "Findings":
        """Return the findings of these rows and the next ones."""
        if self.failure:
            return self
        watch = self.watch.followed_by(later.watch)
        return Findings(
            watch=watch,
            sentinels=self.sentinels.followed_by(later.sentinels),
            table_notes=list(dict.fromkeys(self.table_notes + later.table_notes)),
            sum_rows=self.sum_rows + later.sum_rows,
            text_cells=self.text_cells + later.text_cells,
            failure=LateNumbers(watch.reached) if watch.reached else later.failure,
        )


@contextmanager
def first_failure(world: Group) -> Iterator[None]:
    """Raise on all ranks the failure of the lowest rank that has one in the body. Collective."""
    failure = None
    try:
        yield
    except FAILURES as error:
        failure = error
    if failure := world.allreduce_object(failure, lambda earlier, later: earlier or later):
        try:
            raise failure
        finally:
            del failure  # A cycle through the traceback would keep the files open.
