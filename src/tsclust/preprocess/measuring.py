"""Runs the passes over the samples by which steps are fitted. The first pass also screens them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.base import typical_samples
from tsclust.parallel.block import Block
from tsclust.preprocess.advice import InputNames
from tsclust.preprocess.attribute_split import own_columns_of, works_on_own_columns
from tsclust.preprocess.filling import Fill
from tsclust.preprocess.fitted import SWAYED_SCALES, Preprocessing
from tsclust.preprocess.moments import Moments, MomentSums, middle_of
from tsclust.preprocess.quantiles import quantiles
from tsclust.preprocess.scaling import Scale
from tsclust.preprocess.screening import Screened, Visitor, kept_of, screen_for_fit
from tsclust.preprocess.step import Step, apply_steps, shape_after
from tsclust.preprocess.view import View, medians_of

FILLING_ROWS = 256  # whose medians stand in for the means


@dataclass(eq=False)
class Passes:
    """Visits the rows of a block that the `plan` keeps. Every method is collective."""

    block: Block
    plan: Preprocessing
    names: InputNames
    outcome: Screened | None = None  # once the samples have been screened
    set_aside: Array | None = None  # masks the outliers among the local rows, which are not visited either
    extremes: Array | None = None  # (2, width): of the columns whose moments were last measured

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
        if self.set_aside is not None:
            kept = ~self.set_aside if kept is None else kept & ~self.set_aside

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
        moments = Moments._make(map(self._for_all_columns, sums.merged()))
        self.passes.extremes = np.array([moments.least, moments.greatest], np.float64)
        return moments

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


def unscaled_view(passes: Passes, fitted: Preprocessing) -> View:
    """Return the samples after all that outliers do not sway: every step but the scaling. Collective.

    Gaps get the medians of a few rows in place of the means.
    """
    kept, gap_counts = passes.screened()
    view = View(passes.block, kept=kept, share_units=fitted.scale not in ("standard", "minmax", "robust"))
    steps = fitted.steps[:-1]
    # The last moments are those after these steps, or those before the filling, which moves no extreme.
    is_only_filled = all(type(step) is Fill for step in steps)
    extremes = passes.extremes if is_only_filled or fitted.scale in SWAYED_SCALES else None
    if gap_counts.filled_values and fitted.missing == "mean" and not fitted.fills_zscores:
        assert fitted.means is not None
        medians = medians_of(view.sample(FILLING_ROWS))[: len(fitted.means)]
        steps = replace(fitted, means=medians).steps[:-1]
    if fitted.weights is not None:
        weighting = Scale(weights=fitted.weights)
        steps += (weighting,)
        extremes = None if extremes is None else weighting.apply(extremes)
    return replace(view, steps=steps, extremes=extremes)
