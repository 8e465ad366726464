"""Fits a preprocessing and applies it: one pass screens and measures, and one changes the values.

Means for gaps take a pass of their own if a scaling must be measured after them; quartiles take two or more.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.metrics.base import typical_samples
from tsclust.parallel.block import Block
from tsclust.preprocess.apart import own_block, own_steps, works_apart
from tsclust.preprocess.fitted import Preprocessing
from tsclust.preprocess.moments import Moments, MomentSums, middle_of
from tsclust.preprocess.quartiles import quartiles
from tsclust.preprocess.screening import Tally, kept_of, screen
from tsclust.preprocess.validation import Place, Validation, check_weights, digest_of, validate
from tsclust.settings import PreprocessSettings

MIXED_RATIO = 100


@dataclass(frozen=True, eq=False)
class Prepared:
    """The samples to cluster, and their validate. Their only NaN ends shorter series, under a warping metric.

    `kept` masks the given block's local `rows`, and is None if no rank dropped any.
    """

    block: Block
    found: Validation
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
                digest_of(self.kept.astype(np.uint64), None, self.rows, self.block.grid.sample_group).encode()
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
    if block.grid.attribute_group.size > (settings.length or block.length):
        raise UserError(f"parallel.attribute_split is over preprocess.length, {settings.length}. Lower it.")
    chosen = settings.missing, settings.length, settings.transform, settings.scale or "none"
    passes = _Passes(block, Preprocessing(block.channels, warps, *chosen, weights=weights), place)
    found = None
    if passes.fitted.changes_values or settings.missing != "error":
        check_weights(block, place)
    elif not (found := validate(block, place)).has_nan:  # every run needs it, so it has cost nothing
        passes.screened = None, Tally()
    if settings.missing == "mean":  # even without gaps: new samples may have some
        passes.fit_means()
    if names and settings.scale is None and settings.length is None:
        _check_spreads(passes.moments(2), names, block.channels)
    if settings.scale not in (None, "none", "zscore"):
        passes.fit_scaling()
    (kept, tally), fitted, rows = passes.screened or passes.screen(None), passes.fitted, block.rows
    block = changed(block, fitted, kept, tally)
    return Prepared(block, found or validate(block, after_preprocessing), fitted, rows, kept, tally)


def changed(block: Block, fitted: Preprocessing, kept: Array | None, tally: Tally) -> Block:
    """A screened block after every step: the same one, if there is nothing to do. Collective."""
    if not (fitted.changes_values or tally.filled_values or tally.dropped_samples):
        return block
    # Whether a copy goes to a file, and in which windows, must be decided alike on ranks that share rows.
    stays_in_memory = block.allowance.copy_bytes == math.inf or (
        block.owns_values and isinstance(block.values, np.ndarray)
    )
    if not (works_apart(block, fitted) and stays_in_memory):
        return block.transformed(fitted.apply, fitted.length or block.length, kept)
    own = own_block(block).transformed(own_steps(block, fitted).apply, len(block.columns), kept)
    return replace(own, grid=block.grid, length=block.length, channels=block.channels, columns=block.columns)


def after_preprocessing(row: int, column: int | None) -> str:
    """The place of a value that the preprocessing has made."""
    return "After preprocessing, a value"


@dataclass
class _Passes:
    """Measures the kept samples after the steps that are `fitted` so far. The first pass screens them, too.

    Passes are collective.
    """

    block: Block
    fitted: Preprocessing
    place: Place
    screened: tuple[Array | None, Tally] | None = None

    def scan(self, add: Callable[[int, Array], None], steps: Preprocessing) -> None:
        """Call `add(worker, values)` for the kept rows after some steps: their own columns, if apart."""
        block, steps = self._part(steps)

        def also(worker: int, values: Array) -> None:
            add(worker, steps.shaped(values))

        if self.screened is None and block is self.block:
            self.screen(also)
            return
        kept = (self.screened or self.screen(None))[0]

        def work(worker: int, rows: slice, values: Array) -> None:
            also(worker, values if kept is None else kept_of(values, kept[rows]))

        block.visit(work, steps.length)

    def screen(self, also: Callable[[int, Array], None] | None) -> tuple[Array | None, Tally]:
        self.screened = screen(self.block, self.fitted, self.place, also)
        if self.screened[1].dropped_samples == self.block.sample_count:
            raise UserError(
                "Every sample has a gap, so preprocess.missing=drop leaves none. Choose interpolate or mean, "
                "or leave out the attributes that lack values with input.exclude."
            )
        return self.screened

    def moments(self, powers: int, steps: Preprocessing | None = None) -> Moments:
        steps, is_apart = steps or self.fitted, works_apart(self.block, self.fitted)
        with np.errstate(all="ignore"):  # the first pass refuses a bad value
            typical = steps.shaped(typical_samples(self.block).astype(self.block.dtype))
        origin = middle_of(typical, steps.channels) if powers else np.zeros(typical.shape[1])
        sums = MomentSums(self.block, origin[self.block.own_columns] if is_apart else origin, powers)
        self.scan(sums.add, steps)
        return Moments(*map(self._whole, sums.merged()))

    def fit_means(self) -> None:
        means = self.moments(1, Preprocessing(self.block.channels)).means.reshape(-1, self.block.channels)
        if self.fitted.takes_any_length:
            means = means[: np.flatnonzero(~np.isnan(means).all(axis=1))[-1] + 1]
        if np.isnan(means).any():
            raise UserError(
                f"{self.place(0, int(np.isnan(means).argmax()))} is NaN, as in every other sample, so "
                "there is no mean to fill it with. Leave it out with input.exclude, or interpolate."
            )
        self.fitted = replace(self.fitted, means=means.ravel())

    def fit_scaling(self) -> None:
        fitted = self.fitted
        attributes = fitted.channels * (1 if fitted.warps else fitted.length or self.block.length)
        if fitted.scale == "robust":
            block, steps = self._part(fitted)
            columns = attributes if block is self.block else block.width
            found = quartiles(block, lambda add: self.scan(add, fitted), steps.shaped, columns)
            lower, offsets, upper = self._whole(found)
            spreads = upper - lower
        elif fitted.scale == "standard":
            moments = self.moments(2).pooled(attributes)
            offsets, spreads = moments.means, np.sqrt(moments.variances) * (moments.least < moments.greatest)
        else:
            moments = self.moments(0).pooled(1 if fitted.scale == "global" else attributes)
            offsets, spreads = moments.least, moments.greatest - moments.least
        offsets, spreads = (
            np.resize(offsets, attributes),
            np.resize(np.where(spreads > 0, spreads, 1), attributes),
        )
        self.fitted = replace(fitted, offsets=offsets, spreads=spreads)

    def _part(self, steps: Preprocessing) -> tuple[Block, Preprocessing]:
        if works_apart(self.block, self.fitted):
            return own_block(self.block), own_steps(self.block, steps)
        return self.block, steps

    def _whole(self, measured: Array) -> Array:
        return self.block.join_columns(measured) if works_apart(self.block, self.fitted) else measured


def _check_spreads(moments: Moments, names: Sequence[str], channels: int) -> None:
    varying = np.flatnonzero(moments.least < moments.greatest)
    if not len(varying):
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
