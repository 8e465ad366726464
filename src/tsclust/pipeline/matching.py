"""Matches the attributes and channels of new samples to those of a fit, by name where both have names."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tsclust.errors import ForFiles, Key, UserError, listing
from tsclust.io.input.selection import Names
from tsclust.io.output.result import Attributes, Fit
from tsclust.preprocess.uneven import uneven_times

SPACING_SLACK = 0.15  # Months differ in length.


class Match(NamedTuple):
    """Where the samples have each wanted step and channel. None takes that axis as it comes."""

    steps: list[int] | None
    channels: list[int] | None


def match(wanted: Attributes, found: Attributes, where: object, takes_any_length: bool = False) -> Match:
    """Find the `wanted` attributes and channels among those `found` in `where`. Missing ones are refused.

    Times are compared step by step if series may have any length, or if they name another period.
    """
    steps = None
    are_times = wanted.is_time_axis and found.is_time_axis
    if not (are_times and (takes_any_length or _is_other_period(wanted.names, found.names))):
        steps = positions_of(wanted.names, found.names, where, "attribute")
    if len(wanted.channel_names or ()) == len(found.channel_names or ()) == 1:
        return Match(steps, None)
    return Match(steps, positions_of(wanted.channel_names, found.channel_names, where, "channel"))


def positions_of(
    wanted: Sequence[str] | None, found: Sequence[str] | None, where: object, noun: str
) -> list[int] | None:
    """Return where each wanted name is found, or None if the names are the same or either side has none."""
    if not wanted or not found or list(wanted) == list(found):
        return None
    names = Names(found, len(found), where, noun)
    positions = [names.find(name) for name in wanted]
    if missing := [name for name, position in zip(wanted, positions, strict=True) if position is None]:
        raise UserError(f"{where} lacks the {noun}s {listing(missing)}. Both sides need the same ones.")
    return [position for position in positions if position is not None]


def wanted_names(fit: Fit) -> tuple[list[str] | None, list[str] | None]:
    """Return the attributes and the channels that the reader of a table should look for."""
    attributes = fit.description.attributes
    has_free_length = fit.description.preprocessing.takes_any_length and attributes.is_time_axis
    return None if has_free_length else attributes.names, attributes.channel_names


def check_matched(fit: Fit, length: int, channels: int, spacing: float | None, where: object) -> None:
    """Refuse matched samples whose shape, or whose spacing of time steps, is not the fit's."""
    fitted, preprocessing = fit.clustering.model.parameters, fit.description.preprocessing
    if channels != fitted.channels:
        raise UserError(
            f"{where} has {channels:,} channel(s), but the clusters were fitted on {fitted.channels:,}. "
            "Give the same channels, as (samples, time, channels)",
            ForFiles(", or choose them with ", Key("input.values")),
            ".",
        )
    if length != fitted.length and not preprocessing.takes_any_length:
        # scikit-learn's checks of an estimator look for these words.
        raise UserError(
            f"{where} has {length} features, but KMeans is expecting {fitted.length} features as input. "
            f"The clusters were fitted on {fitted.length:,} values: give the same attributes or time steps",
            ForFiles(", or choose them with ", Key("input.attributes")),
            ".",
        )
    fitted_spacing = fit.description.attributes.spacing
    is_uneven = uneven_times(fit.description.attributes.times) is not None
    if not (fitted_spacing and spacing) or preprocessing.length or is_uneven:
        return
    if not math.isclose(fitted_spacing, spacing, rel_tol=SPACING_SLACK):
        raise UserError(
            f"The input's time steps are {spacing / fitted_spacing:.3g} times as far apart as the fitted "
            "ones. "
            "Put its readings on the fit's steps with ",
            Key("input.step"),
            ".",
        )


def _is_other_period(wanted: Sequence[str] | None, found: Sequence[str] | None) -> bool:
    """Return whether two runs of times share no name, or only the end of one and the start of the other."""
    if not wanted or not found:
        return False
    names = Names(found, len(found), "", "")
    positions = [names.find(name) for name in wanted]
    shared = len(positions) - positions.count(None)
    if shared == len(wanted):
        return False
    begins_later = positions[len(wanted) - shared :] == list(range(shared))
    ends_earlier = positions[:shared] == list(range(len(found) - shared, len(found)))
    return begins_later or ends_earlier
