"""Fits a preprocessing step by step, and applies it to a block in one more pass."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import ForFiles, Key, Part, Remedy, UserError
from tsclust.metrics.rounding import is_constant
from tsclust.parallel.block import Block
from tsclust.preprocess.advice import InputNames, fit_refusal
from tsclust.preprocess.attribute_split import own_columns_of, works_on_own_columns
from tsclust.preprocess.filling import NothingToFillWith
from tsclust.preprocess.fitted import Preprocessing
from tsclust.preprocess.measuring import Passes, SamplesAfter, unscaled_view
from tsclust.preprocess.moments import Moments
from tsclust.preprocess.screening import GapCounts, Screened, require_values, screen
from tsclust.preprocess.step import Step, apply_steps, shape_after
from tsclust.preprocess.validation import Place, Validation, check_weights, digest_of, validate
from tsclust.preprocess.view import OutlierFinder, View

LEAST_AMOUNT = 20  # `log1p` changes the shape of smaller values little
MOST_NAMED_TAILS = 12
MIXED_RATIO = 100  # attributes whose standard deviations differ more than this need a choice of scaling


@dataclass(frozen=True, eq=False)
class Prepared:
    """The samples to cluster, and how they were made. Their only NaN end shorter series, under warping.

    `kept` masks the local `rows` of the block that was given, and is None if no rank dropped any.
    `set_aside` masks the outliers among the rows of `block`, and is None if no rank has any.
    """

    block: Block
    validation: Validation
    preprocessing: Preprocessing
    rows: range
    kept: Array | None
    gap_counts: GapCounts
    set_aside: Array | None = None

    def digest(self) -> str:
        """Return a hash of the prepared samples, the measurements and the rows left out. Collective."""
        given = ("weights", "transforms")  # these are settings, which the fingerprint has already
        arrays = [item for step in self.preprocessing.steps for item in step.arrays().items()]
        parts = [array.tobytes() for name, array in arrays if name not in given]
        for mask, rows in ((self.kept, self.rows), (self.set_aside, self.block.rows)):
            if mask is not None:
                parts.append(
                    digest_of(mask.astype(np.uint64), None, rows, self.block.grid.sample_group).encode()
                )
        return self.validation.digest + (hashlib.sha256(b"".join(parts)).hexdigest() if parts else "")


def prepare(
    block: Block,
    plan: Preprocessing,
    names: InputNames,
    checks_spreads: bool = False,
    find_outliers: OutlierFinder | None = None,
) -> Prepared:
    """Fit the `plan` to the samples and apply it. A block that owns its values is used up. Collective.

    If it `checks_spreads`, attributes that differ widely in spread are refused. The samples that
    `find_outliers` marks count in no mean, variance or extreme.
    """
    _check_split(block, plan)
    passes = Passes(block, plan, names)
    validation = None
    if plan.changes_values or plan.missing != "error" or plan.max_missing is not None:
        check_weights(block, names.place)
    else:
        # Every run needs the validation. Where it finds no NaN, it has done the screening as well.
        validation = validate(block, names.place)
        if not validation.has_nan:
            passes.outcome = Screened(kept=None, gap_counts=GapCounts())

    checks_spreads = checks_spreads and bool(names.attributes)
    fitted, moments = _measure(passes, checks_spreads)
    is_swayed = checks_spreads or plan.is_swayed_by_outliers
    if find_outliers is not None and is_swayed:
        passes.set_aside = find_outliers(unscaled_view(passes, fitted))
        if passes.set_aside is not None:
            with suppress(UserError):  # Only outliers have a value in some column, so they must fill it.
                fitted, moments = _measure(passes, checks_spreads)
    if moments is not None:
        _check_spreads(moments, block, names.attributes or (), plan)

    kept, gap_counts = passes.screened()
    prepared = _changed(block, fitted, kept, gap_counts)
    validation = validation or _validated(prepared, names.place if kept is None else None)
    set_aside = passes.set_aside if passes.set_aside is None or kept is None else passes.set_aside[kept]
    if find_outliers is not None and not is_swayed:
        set_aside = find_outliers(View(prepared, extremes=validation.extremes, is_final=True))
    return Prepared(
        block=prepared,
        validation=validation,
        preprocessing=fitted,
        rows=block.rows,
        kept=kept,
        gap_counts=gap_counts,
        set_aside=set_aside,
    )


def _measure(passes: Passes, checks_spreads: bool) -> tuple[Preprocessing, Moments | None]:
    """Return the fitted plan and, if it `checks_spreads`, the moments before the scaling. Collective."""
    samples, fitted = SamplesAfter(passes), passes.plan
    for step in passes.plan.steps:
        try:
            samples = samples.after(step.fit(samples))
        except NothingToFillWith:
            raise fit_refusal(passes.block, passes.plan, passes.names, cause=None) from None
        fitted = replace(fitted, **samples.steps[-1].arrays())  # type: ignore[arg-type]
    return fitted, SamplesAfter(passes, samples.steps[:-1]).moments(2) if checks_spreads else None


def prepare_new(block: Block, fitted: Preprocessing, place: Place) -> tuple[Block, Array | None, GapCounts]:
    """Return new samples as the fitted ones were prepared, the mask of those kept, and the counts.

    A block that owns its values is used up. Collective.
    """
    kept, gap_counts = screen(block, fitted, place)
    block = _changed(block, fitted, kept, gap_counts)
    if fitted.changes_values:  # a value far from the fitted ones may have overflowed
        require_values(block, fitted.warps, _after_preprocessing, "Check the units of the new samples.")
    return block, kept, gap_counts


def _changed(block: Block, fitted: Preprocessing, kept: Array | None, gap_counts: GapCounts) -> Block:
    """Return a screened block after every step: the same one, if there is nothing to do. Collective."""
    if not (fitted.changes_values or gap_counts.filled_values or gap_counts.dropped_samples):
        return block
    # Whether a copy goes to a file, and in which windows, must be decided alike on ranks that share rows.
    is_in_place = block.owns_values and isinstance(block.values, np.ndarray)
    stays_in_memory = is_in_place or block.allowance.copy_bytes == math.inf
    if not (works_on_own_columns(block, fitted) and stays_in_memory):
        return after_steps(block, fitted.steps, kept)
    own_steps = [step.on_columns(block.own_columns) for step in fitted.steps]
    own = after_steps(own_columns_of(block), own_steps, kept)
    return replace(own, grid=block.grid, length=block.length, channels=block.channels, columns=block.columns)


def after_steps(block: Block, steps: Sequence[Step], kept: Array | None = None) -> Block:
    """Return the block of the `kept` rows after the steps, which may change their shape. Collective."""
    length, channels = shape_after(steps, block.length, block.channels)
    if channels == block.channels:
        return block.transformed(partial(apply_steps, steps), length, kept)
    flat = replace(block, length=block.width, channels=1)
    flat = flat.transformed(partial(apply_steps, steps), length * channels, kept)
    return replace(flat, length=length, channels=channels)


def _validated(prepared: Block, place: Place | None) -> Validation:
    """Validate the samples after their steps. `place` names their rows, unless some were dropped. Collective.

    A scaling that ignores a far sample can carry that sample's values past the range of their type.
    """

    def place_of(row: int, column: int | None) -> str:
        words = _after_preprocessing(row, column)
        return words if place is None else f"{words} of {place(row, None)}"

    try:
        return validate(prepared, place_of)
    except UserError as mistake:
        if prepared.dtype != np.float32:
            raise
        raise UserError(
            *mistake.args,
            " If the value there stands for a gap, make it one. Otherwise give the data as float64",
            ForFiles(" with ", Remedy({"input.dtype": "float64"})),
            ".",
        ) from None


def _after_preprocessing(row: int, column: int | None) -> str:
    """Return the place of a value that the preprocessing has made."""
    return "After preprocessing, a value"


def _check_split(block: Block, plan: Preprocessing) -> None:
    length, _ = shape_after(plan.steps, block.length, block.channels)
    if block.grid.attribute_group.size > length:
        raise UserError(
            Key("parallel.attribute_split"),
            f" is more than the {length} steps that a sample has after preprocessing. Set ",
            Remedy({"parallel.attribute_split": 1}),
            ".",
        )


def _advice_on_tails(moments: Moments, names: Sequence[str]) -> list[Part]:
    """Return the advice for amounts with a long tail, whose scale a few samples would decide."""
    has_tail = (moments.least >= 0) & (moments.greatest > LEAST_AMOUNT)
    has_tail &= np.sqrt(moments.variances) > moments.means
    if not has_tail.any():
        return []
    transform: str | dict[str, str] = {names[column]: "log1p" for column in np.flatnonzero(has_tail).tolist()}
    if has_tail.sum() > MOST_NAMED_TAILS and (moments.least >= 0).all():
        transform = "log1p"
    remedy = Remedy({"preprocess.scale": "standard", "preprocess.transform": transform})
    return [remedy, " (for amounts with a long tail), or only "]


def _check_spreads(moments: Moments, block: Block, names: Sequence[str], plan: Preprocessing) -> None:
    """Refuse attributes of which one would drown another. Constant ones and categories do not count."""
    if plan.is_category is not None:
        moments = moments._replace(counts=moments.counts * ~plan.is_category)
    if (moments.least >= 0).all() and math.isclose(moments.means.sum(), 1, rel_tol=1e-4):
        return  # Shares of one whole have one unit, however rare some of them are.
    channels = block.channels
    varying = np.flatnonzero(
        (moments.counts > 0) & ~is_constant(moments.least, moments.greatest, block.dtype)
    )
    if not len(varying):
        return
    spreads = np.sqrt(moments.variances)
    narrow = varying[spreads[varying].argmin()]
    wide = varying[spreads[varying].argmax()]
    if spreads[wide] > MIXED_RATIO * spreads[narrow]:
        raise UserError(
            f"The attributes differ in scale: {names[wide // channels]} has a standard deviation of "
            f"{spreads[wide]:.4g} and {names[narrow // channels]} one of {spreads[narrow]:.4g}, so the first "
            "would drown the second. Set ",
            *(_advice_on_tails(moments, names) if plan.transform == "none" and channels == 1 else ()),
            Remedy({"preprocess.scale": "standard"}),
            ", or ",
            Remedy({"preprocess.scale": "robust"}),
            " (for outliers), or ",
            Remedy({"preprocess.scale": "minmax"}),
            "; ",
            Remedy({"preprocess.scale": "none"}),
            " keeps the values as they are.",
        )
