"""Fits a preprocessing and applies it: one pass to screen, one to measure, and one to change the values."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.preprocess.fitted import Preprocessing
from tsclust.clustering.preprocess.moments import Moments, MomentSums
from tsclust.clustering.preprocess.quartiles import quartiles
from tsclust.clustering.preprocess.screening import Tally, screen
from tsclust.clustering.survey import Place, Survey, check_weights, digest_of, survey
from tsclust.errors import UserError
from tsclust.parallel.block import Block
from tsclust.settings import PreprocessSettings

TYPICAL_SAMPLES = 15
MIXED_RATIO = 100


@dataclass(frozen=True, eq=False)
class Prepared:
    """The samples to cluster, and their survey. Their only NaN ends shorter series, under a warping metric.

    `kept` masks the given block's local `rows`, and is None if no rank dropped any.
    """

    block: Block
    found: Survey
    preprocessing: Preprocessing
    rows: range
    kept: Array | None
    tally: Tally

    def digest(self) -> str:
        """Stands for the prepared samples, the way back from them, and the dropped rows. Collective."""
        fitted = self.preprocessing
        measured = [
            part.tobytes() for part in (fitted.means, fitted.offsets, fitted.spreads) if part is not None
        ]
        if self.kept is not None:
            measured.append(
                digest_of(self.kept.astype(np.uint64), None, self.rows, self.block.grid.samples).encode()
            )
        return self.found.digest + (hashlib.sha256(b"".join(measured)).hexdigest() if measured else "")


def prepare(
    block: Block,
    settings: PreprocessSettings,
    place: Place,
    warps: bool = False,
    weights: Array | None = None,
    names: Sequence[str] | None = None,
) -> Prepared:
    """Collective. A block that owns its values is used up.

    `weights` has an entry an attribute (see `Preprocessing`); it stands for `settings.attribute_weights`.
    `names` are those of attributes that are no time axis, which must not differ widely in spread unasked.
    """
    chosen = settings.missing, settings.length, settings.transform, settings.scale or "none"
    fitted = Preprocessing(block.channels, warps, *chosen, weights=weights)
    rows, kept, tally, found = block.rows, None, Tally(), None
    if not fitted.changes_values and settings.missing != "mean":
        found = survey(block, place)  # which shows at no cost that there is nothing to do
    if found is None or found.has_nan:
        check_weights(block, place)
        fitted, kept, tally = _screened(block, fitted, place)
    if names and settings.scale is None:
        _check_spreads(_Shaped(block, fitted, kept).moments(2), names, block.channels)
    if fitted.scale not in ("none", "zscore"):
        fitted = _with_scaling(fitted, _Shaped(block, fitted, kept))
    if fitted.changes_values or tally.filled_values or tally.dropped_samples:
        block, found = block.transformed(fitted.apply, fitted.length or block.length, kept), None
    return Prepared(block, found or survey(block, after_preprocessing), fitted, rows, kept, tally)


def after_preprocessing(row: int, column: int | None) -> str:
    """The place of a value that the preprocessing has made."""
    return "After preprocessing, a value"


def _typical(block: Block) -> Array:
    return block.gather(np.linspace(0, block.samples - 1, TYPICAL_SAMPLES).astype(np.int64))


def _screened(block: Block, fitted: Preprocessing, place: Place) -> tuple[Preprocessing, Array | None, Tally]:
    """With the means that fill gaps, if any are to: new samples may have gaps where these have none."""
    if block.grid.attributes.size > (fitted.length or block.length):
        raise UserError(f"parallel.attribute_split is over preprocess.length, {fitted.length}. Lower it.")
    sums = MomentSums(block, _typical(block), 1) if fitted.missing == "mean" else None
    kept, tally = screen(block, fitted, place, sums.add if sums else None)
    if tally.dropped_samples == block.samples:
        raise UserError(
            f"Each of the {block.samples:,} samples has a gap, so preprocess.missing=drop leaves none. "
            "Choose interpolate or mean, or leave out the attributes that lack values with input.exclude."
        )
    if sums is None:
        return fitted, kept, tally
    means = sums.merged().means.reshape(block.length, block.channels)
    if fitted.takes_any_length:
        means = means[: np.flatnonzero(~np.isnan(means).all(axis=1))[-1] + 1]
    if np.isnan(means).any():
        raise UserError(
            f"{place(0, int(np.isnan(means).argmax()))} is NaN, as in every other sample, so there is no "
            "mean to fill it with. Leave it out with input.exclude, or set preprocess.missing=interpolate."
        )
    return replace(fitted, means=means.ravel()), kept, tally


@dataclass(frozen=True)
class _Shaped:
    """The kept samples as the scaling sees them. They are made anew for each pass, which is collective."""

    block: Block
    fitted: Preprocessing
    kept: Array | None

    def scan(self, add: Callable[[int, Array], None]) -> None:
        def work(worker: int, rows: slice, values: Array) -> None:
            add(worker, self.fitted.shaped(values if self.kept is None else values[self.kept[rows]]))

        self.block.visit(work)

    def moments(self, powers: int) -> Moments:
        sums = MomentSums(
            self.block, self.fitted.shaped(_typical(self.block).astype(self.block.dtype)), powers
        )
        self.scan(sums.add)
        return sums.merged()


def _with_scaling(fitted: Preprocessing, shaped: _Shaped) -> Preprocessing:
    attributes = fitted.channels * (1 if fitted.warps else fitted.length or shaped.block.length)
    if fitted.scale == "robust":
        lower, offsets, upper = quartiles(shaped.block, shaped.scan, attributes)
        spreads = upper - lower
    elif fitted.scale == "standard":
        moments = shaped.moments(2).pooled(attributes)
        offsets, spreads = moments.means, np.sqrt(moments.variances) * (moments.least < moments.greatest)
    else:
        moments = shaped.moments(0).pooled(1 if fitted.scale == "global" else attributes)
        offsets, spreads = np.resize(moments.least, attributes), moments.greatest - moments.least
    return replace(fitted, offsets=offsets, spreads=np.resize(np.where(spreads > 0, spreads, 1), attributes))


def _check_spreads(moments: Moments, names: Sequence[str], channels: int) -> None:
    varying = np.flatnonzero(moments.least < moments.greatest)
    if len(moments.counts) != len(names) * channels or not len(varying):  # resampled: they are series
        return
    spreads = np.sqrt(moments.variances)
    narrow, wide = varying[spreads[varying].argmin()], varying[spreads[varying].argmax()]
    if spreads[wide] > MIXED_RATIO * spreads[narrow]:
        raise UserError(
            f"The attributes differ in scale: {names[wide // channels]} has a standard deviation of "
            f"{spreads[wide]:.4g} and {names[narrow // channels]} one of {spreads[narrow]:.4g}, so the first "
            "would drown the second. Set preprocess.scale=standard, or robust (for outliers) or minmax; "
            "none keeps the values as they are."
        )
