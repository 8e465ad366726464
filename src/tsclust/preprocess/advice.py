"""Builds the error messages about gaps. Each remedy is tried on all the samples before it is offered.

That takes a pass over the data, which is made only once the run has to stop.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import ForFiles, Key, Part, Remedy, UserError, listing
from tsclust.parallel.block import Block
from tsclust.preprocess.fitted import Preprocessing
from tsclust.preprocess.gap_rules import judge
from tsclust.preprocess.gaps import gaps_in
from tsclust.preprocess.validation import Place

LONGEST_EXCLUSION = 20  # entries; a longer `input.exclude` is offered only if nothing else helps
MEANINGS = {
    "interpolate": "a line between the neighbours",
    "mean": "the attribute's mean",
    "median": "the attribute's median",
    "drop": "a sample with a gap gets the label -1",
}


@dataclass(frozen=True)
class InputNames:
    """Holds what messages need to know of an input. The preprocessing itself goes by position alone."""

    place: Place
    attributes: Sequence[str] | None = None
    is_time_axis: bool = True
    positions: Array | None = None  # of the steps in the file, if some were left out
    # Returns the value of `input.exclude` that also leaves some steps out. Samples in memory have none.
    exclusion: Callable[[list[int]], list[int | str]] | None = None
    can_align: bool = False  # whether `input.align=first` applies and is not yet set


class _Choice(NamedTuple):
    """A change of settings, the preprocessing that it gives, and a few words on its effect."""

    remedy: Remedy
    rules: Preprocessing
    meaning: str


class _Trial(NamedTuple):
    """The outcome of trying a preprocessing on all samples. Numbers count samples."""

    rules: Preprocessing
    refused: int
    kept: int
    kept_late_starts: int  # with no value in their first step, but with later ones
    known: Array  # (steps, channels): the kept samples that have a value there

    @property
    def is_empty(self) -> Array:
        """The (steps, channels) that no kept sample has. Those after the longest series may not count."""
        is_empty = self.known == 0
        if self.rules.takes_any_length and self.known.any():
            is_empty[np.flatnonzero(self.known.any(axis=1))[-1] + 1 :] = False
        return is_empty

    @property
    def passes(self) -> bool:
        """Whether a fit gets past the gaps."""
        lacks_fillers = self.rules.missing in ("mean", "median") and self.is_empty.any()
        return self.kept > 0 and not self.refused and not lacks_fillers


def fit_refusal(block: Block, rules: Preprocessing, names: InputNames, cause: str | None) -> UserError:
    """Return the error for gaps that stop a fit. Collective.

    `cause` names the first refused sample. It is None if the `rules` drop every sample, or leave a column
    without a value to fill with.
    """
    choices = _choices_for_fit(block, rules, names)
    keeping_all = replace(rules, missing="error", max_missing=None)
    whole, present, *trials = _try(block, [keeping_all, rules, *(choice.rules for choice in choices)])
    working = [choice for choice, trial in zip(choices, trials, strict=True) if trial.passes]
    if not whole.known.any():
        return UserError("No sample has any value: every cell is a gap. Check the input.")
    if whole.is_empty.any():
        return _empty_steps(whole.is_empty, names, working, "in any sample")
    offers = _offers(working, " Set ")
    if cause is not None:
        aligning = _aligning(block, rules) if names.can_align and whole.kept_late_starts else []
        return UserError(f"{cause}.", *offers, *aligning)
    if present.kept:
        return _empty_steps(present.is_empty, names, working, "in any sample that is kept")
    if rules.missing == "drop":
        return UserError("Every sample has a gap, so dropping those with gaps leaves none.", *offers)
    return UserError("Every sample has more gaps than ", Key("preprocess.max_missing"), " allows.", *offers)


def prediction_refusal(block: Block, rules: Preprocessing, cause: str) -> UserError:
    """Return the error for gaps in new samples, for which only `missing` may be changed. Collective."""
    choices = [
        _choice(rules, MEANINGS[missing], missing=missing)
        for missing in MEANINGS
        if missing != rules.missing and rules.supports_missing(missing)
    ]
    trials = _try(block, [choice.rules for choice in choices])
    working = [choice for choice, trial in zip(choices, trials, strict=True) if not trial.refused]
    return UserError(f"{cause}.", *_offers(working, " Set "))


def _choice(rules: Preprocessing, meaning: str, **changes: Any) -> _Choice:
    """Return the choice that changes some fields of the `rules`, which are named like their settings."""
    changes = {name: value for name, value in changes.items() if getattr(rules, name) != value}
    remedy = Remedy({f"preprocess.{name}": value for name, value in changes.items()})
    return _Choice(remedy=remedy, rules=replace(rules, **changes), meaning=meaning)


def _choices_for_fit(block: Block, rules: Preprocessing, names: InputNames) -> list[_Choice]:
    """Return the changes that might help, the likeliest first."""
    choices = []
    if names.is_time_axis:
        if _can_become_ragged(block, rules):
            warping = Remedy({"cluster.metric": "dtw"})
            choices.append(_Choice(warping, replace(rules, warps=True), "it compares unequal lengths"))
            choices.append(_choice(rules, "every series is resampled", length=block.length))
        choices.append(_choice(rules, MEANINGS["interpolate"], missing="interpolate"))
        choices.append(
            _choice(rules, "an end repeats the nearest value", missing="interpolate", edges="hold")
        )
    else:  # The amounts in a table are often skewed, and their mean is then no typical value.
        choices.append(_choice(rules, MEANINGS["median"], missing="median"))
    choices += [_choice(rules, MEANINGS[missing], missing=missing) for missing in ("mean", "drop")]
    filling = "median" if rules.missing == "median" else "mean"
    meaning = "gaps are filled, and a sample with next to no values gets the label -1"
    choices.append(_choice(rules, meaning, missing=filling, max_missing=0.99))
    return [choice for choice in choices if choice.remedy.values]


def _can_become_ragged(block: Block, rules: Preprocessing) -> bool:
    """Return whether DTW or resampling is new, and fits the other settings, which may name time steps."""
    names_steps = rules.weights is not None or rules.transforms is not None
    return not (rules.takes_any_length or names_steps) and block.grid.attribute_group.size == 1 < block.length


def _try(block: Block, candidates: list[Preprocessing]) -> list[_Trial]:
    """Judge every sample under each of the candidates. Collective."""
    counts = np.zeros((block.grid.pool.size, len(candidates), 3), np.int64)
    known = np.zeros((block.grid.pool.size, len(candidates), block.width), np.int64)

    def work(worker: int, _: slice, values: Array) -> None:
        gaps = gaps_in(values, np.arange(len(values)), block.channels)
        is_known = ~np.isnan(values)
        all_known = is_known.sum(axis=0)
        starts_late = (gaps.lengths > 0) & ~is_known[:, : block.channels].any(axis=1)
        for index, rules in enumerate(candidates):
            verdicts = judge(gaps, block.length, rules)
            is_kept = ~verdicts.is_dropped
            counts[worker, index] += verdicts.is_refused.sum(), is_kept.sum(), starts_late[is_kept].sum()
            known[worker, index] += all_known - is_known[verdicts.is_dropped].sum(axis=0)

    block.visit(work)
    all_counts = block.grid.sample_group.allreduce(counts.sum(axis=0)).tolist()
    by_step = block.grid.sample_group.allreduce(known.sum(axis=0)).reshape(-1, block.length, block.channels)
    return [
        _Trial(rules=rules, refused=refused, kept=kept, kept_late_starts=late, known=own)
        for rules, (refused, kept, late), own in zip(candidates, all_counts, by_step, strict=True)
    ]


def _offers(choices: list[_Choice], opening: str) -> list[Part]:
    """Return a sentence that lists the choices. One that only adds to an earlier one is left out."""
    parts: list[Part] = []
    offered: list[Remedy] = []
    for choice in choices:
        if not any(earlier.values.items() <= choice.remedy.values.items() for earlier in offered):
            parts += [", or " if offered else opening, choice.remedy, f" ({choice.meaning})"]
            offered.append(choice.remedy)
    return [*parts, "."] if parts else []


def _aligning(block: Block, rules: Preprocessing) -> list[Part]:
    """Return the advice for a table whose series may begin at different times."""
    values: dict[str, Any] = {"input.align": "first"}
    if _can_become_ragged(block, rules):
        values["preprocess.length"] = block.length
    return [ForFiles(" To count each series from its own first reading, set ", Remedy(values), ".")]


def _empty_steps(is_empty: Array, names: InputNames, working: list[_Choice], scope: str) -> UserError:
    """Return the error that names the (steps, channels) that no sample has."""
    steps = np.flatnonzero(is_empty.any(axis=1)).tolist()
    if len(channels := np.flatnonzero(is_empty.all(axis=0))):
        return UserError(f"Channel {listing(channels)} has no value {scope}. Leave it out of the data.")
    noun = "time step" if names.is_time_axis else "attribute"
    labels = names.attributes or (range(len(is_empty)) if names.positions is None else names.positions)
    listed = listing(labels[step] for step in steps)
    if len(steps) == 1:
        subject, pronoun = f"The {noun} {listed} has", "it"
    else:
        subject, pronoun = f"The {noun}s {listed} have", "them"
    where = "" if is_empty[steps].all() else "in one of the channels "
    # Interpolation keeps the time axis whole, so it comes first where it works.
    fills_first = bool(working) and working[0].rules.missing == "interpolate"
    parts: list[Part] = [f"{subject} no value {where}{scope}."]
    parts += (
        [*_offers(working, " Set "), f" Or leave {pronoun} out"] if fills_first else [f" Leave {pronoun} out"]
    )
    if names.exclusion is not None and len(steps) < len(is_empty):
        entries = names.exclusion(steps)
        if len(entries) <= LONGEST_EXCLUSION or not working:
            parts.append(ForFiles(" with ", Remedy({"input.exclude": entries})))
    return UserError(*parts, *(_offers([] if fills_first else working, ", or set ") or ["."]))
