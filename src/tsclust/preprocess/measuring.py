"""Runs the passes over the samples by which steps are fitted. The first pass also screens them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import typical_samples
from tsclust.parallel.block import Block
from tsclust.preprocess.advice import InputNames
from tsclust.preprocess.attribute_split import own_columns_of, works_on_own_columns
from tsclust.preprocess.fitted import Preprocessing
from tsclust.preprocess.moments import Moments, MomentSums, middle_of
from tsclust.preprocess.quantiles import quantiles
from tsclust.preprocess.screening import Screened, Visitor, kept_of, screen_for_fit
from tsclust.preprocess.step import Step, apply_steps, shape_after


@dataclass(eq=False)
class Passes:
    """Visits the rows of a block that the `plan` keeps. Every method is collective."""

    block: Block
    plan: Preprocessing
    names: InputNames
    outcome: Screened | None = None  # once the samples have been screened

    def screened(self) -> Screened:
        """Return the outcome of the screening, in a pass of its own if there has been none."""
        if self.outcome is None:
            self.outcome = screen_for_fit(self.block, self.plan, self.names)
        return self.outcome

    def visit(self, part: Block, visitor: Visitor) -> None:
        """Show the visitor the kept rows of `part`: the block itself, or its own columns."""
        if self.outcome is None and part is self.block:
            self.outcome = screen_for_fit(self.block, self.plan, self.names, visitor)
            return
        kept = self.screened().kept

        def work(worker: int, rows: slice, values: Array) -> None:
            visitor(worker, values if kept is None else kept_of(values, kept[rows]))

        part.visit(work, self.plan.length)


@dataclass(frozen=True, eq=False)
class SamplesAfter:
    """The kept samples after some fitted `steps`: see `StepInput`. Each pass computes them anew."""

    passes: Passes
    steps: tuple[Step, ...] = ()

    @property
    def dtype(self) -> np.dtype:
        return self.passes.block.dtype

    @property
    def width(self) -> int:
        length, channels = self._shape
        return length * channels

    @property
    def attribute_count(self) -> int:
        return self._shape[1] if self.passes.plan.warps else self.width

    @property
    def _shape(self) -> tuple[int, int]:
        return shape_after(self.steps, self.passes.block.length, self.passes.block.channels)

    @property
    def _is_split(self) -> bool:
        return works_on_own_columns(self.passes.block, self.passes.plan)

    def after(self, *steps: Step) -> "SamplesAfter":
        return replace(self, steps=self.steps + steps)

    def moments(self, powers: int) -> Moments:
        block = self.passes.block
        origin = np.zeros(self.width)
        if powers:
            with np.errstate(all="ignore"):  # the screening refuses a bad value
                typical = apply_steps(self.steps, typical_samples(block).astype(block.dtype))
            origin = middle_of(typical, self._shape[1])
        sums = MomentSums(block, origin[block.own_columns] if self._is_split else origin, powers)
        self._scan(sums.add)
        return Moments._make(map(self._for_all_columns, sums.merged()))

    def quantiles(self, tail: float, groups: int) -> Array:
        part, steps = self._own_part()
        columns = part.width if self._is_split else groups
        return self._for_all_columns(quantiles(part, self._scan, partial(apply_steps, steps), columns, tail))

    def _scan(self, visitor: Visitor) -> None:
        part, steps = self._own_part()
        self.passes.visit(part, lambda worker, values: visitor(worker, apply_steps(steps, values)))

    def _own_part(self) -> tuple[Block, tuple[Step, ...]]:
        """Return the block that this rank measures, and the steps for its rows."""
        block = self.passes.block
        if not self._is_split:
            return block, self.steps
        return own_columns_of(block), tuple(step.on_columns(block.own_columns) for step in self.steps)

    def _for_all_columns(self, measured: Array) -> Array:
        return self.passes.block.join_columns(measured) if self._is_split else measured
