"""Plans the preprocessing from the settings, and turns the attributes' names in them into positions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.formats import locate
from tsclust.io.input.selection import NameIndex, Names
from tsclust.io.input.source import Source
from tsclust.io.input.table_columns import level_positions
from tsclust.io.output.result import Attributes, Fit
from tsclust.parallel.block import Block
from tsclust.pipeline.categories import among_numbers, with_categories
from tsclust.pipeline.matching import Match, match
from tsclust.pipeline.samples import Samples
from tsclust.preprocess import InputNames, Prepared, Preprocessing, prepare
from tsclust.preprocess.transforms import CODES
from tsclust.preprocess.uneven import uneven_times
from tsclust.preprocess.view import OutlierFinder
from tsclust.settings import InputSettings, PreprocessSettings

WEIGHTS = "preprocess.attribute_weights"
TRANSFORM = "preprocess.transform"


def prepare_samples(
    block: Block,
    source: Samples,
    settings: PreprocessSettings,
    warps: bool,
    *,
    ignores_scale: bool = False,
    reading: InputSettings | None = None,
    find_outliers: OutlierFinder | None = None,
) -> Prepared:
    """Fit the preprocessing to the samples, and apply it. Collective.

    A block that owns its values is used up. The metric `warps` if it shifts time steps, and `ignores_scale`
    if it takes each series' z-scores itself. `reading` is how a file was read, which advice builds on.
    """
    plan = Preprocessing.planned(settings, source.channels, warps=warps, ignores_scale=ignores_scale)
    if reading is not None and reading.period is not None:  # A partial period is no shorter series.
        plan = replace(plan, counts_ends=True)
    if settings.attribute_weights:
        plan = replace(plan, weights=_attribute_weights(source, settings, warps))
    if isinstance(settings.transform, Mapping):
        plan = replace(plan, transforms=_transform_codes(source, settings.transform, plan.takes_any_length))
    plan = replace(with_categories(plan, source), step_times=uneven_times(source.times))
    find_outliers = among_numbers(find_outliers, plan.is_category)
    checks_spreads = not source.is_time_axis and settings.scale is None and settings.length is None
    return prepare(block, plan, _input_names(source, reading), checks_spreads, find_outliers)


def _input_names(source: Samples, reading: InputSettings | None) -> InputNames:
    names = InputNames(source.place, attributes=source.attribute_names, is_time_axis=source.is_time_axis)
    if not isinstance(source, Source):
        return names
    excluded = [] if reading is None else reading.exclude
    is_timed_table = reading is not None and source.times is not None and not locate(reading).is_array
    return replace(
        names,
        positions=source.steps,
        exclusion=partial(_exclusion, source, excluded),
        can_align=is_timed_table and reading is not None and reading.align != "first" and not reading.period,
    )


def _exclusion(source: Source, excluded: Sequence[int | str], steps: list[int]) -> list[int | str]:
    """Return the entries of `input.exclude` that leave out some rising steps, too. Runs become ranges."""
    entries = list(excluded)
    names = source.attribute_names
    positions = (source.steps if names else source.column_positions).tolist()
    for _, group in groupby(enumerate(steps), lambda pair: positions[pair[1]] - pair[0]):
        run = [step for _, step in group]
        if len(run) <= 2:
            entries += [names[step] if names else positions[step] for step in run]
        elif names:
            entries.append(f"{names[run[0]]}..{names[run[-1]]}")
        else:
            entries.append(f"{positions[run[0]]}..{positions[run[-1]]}")
    return entries


def attributes_of(source: Samples) -> Attributes:
    """Return what a result keeps of the source's attributes. Dates become milliseconds since 1970."""
    times = source.times
    is_dated = times is not None and times.dtype.kind == "M"
    spacing = None
    if times is not None and source.length > 1:
        step = times[1] - times[0]
        spacing = float(step / np.timedelta64(1, "D") if is_dated else step)
    if times is not None and is_dated:
        times = (times - np.datetime64(0, "ms")) / np.timedelta64(1, "ms")
    return Attributes(
        names=source.attribute_names,
        channel_names=source.channel_names,
        categories=source.categories or None,
        has_channel_axis=source.has_channel_axis,
        is_time_axis=source.is_time_axis,
        spacing=spacing,
        times=times,
        is_dated=is_dated,
        time_name=source.time_name,
    )


def on_own_times(fit: Fit, samples: Samples) -> Fit:
    """Return a fit that interpolates new samples over their own times, if it did so with the fitted ones."""
    fitted = fit.description.preprocessing
    if fitted.step_times is None or (samples.times is None and samples.length == len(fitted.step_times)):
        return fit
    preprocessing = replace(fitted, step_times=uneven_times(samples.times))
    return fit._replace(description=replace(fit.description, preprocessing=preprocessing))


def starting_centroids(start: Array | Fit, source: Samples, prepared: Prepared) -> Array:
    """Return an earlier result's centroids in this run's attribute order and scaling; an array as it is."""
    if not isinstance(start, Fit):
        return start
    model, earlier = start.clustering.model, start.description.preprocessing
    length, channels = model.parameters.length, model.parameters.channels
    takes_any_length = earlier.takes_any_length or prepared.preprocessing.takes_any_length
    matched = _match_start(source, start.description.attributes, takes_any_length)
    steps = np.array(matched.steps or range(length))
    picks = np.array(matched.channels or range(channels))
    shape = (-1, len(steps), len(picks))
    columns = (steps[:, None] * channels + picks).ravel()
    fits_length = len(steps) == prepared.block.length or prepared.preprocessing.warps
    if len(picks) != source.channels or not fits_length:
        return model.centroids[:, columns].reshape(shape)  # the search refuses these, and names both shapes
    return prepared.preprocessing.adopted(model.centroids, earlier, columns).reshape(shape)


def _match_start(source: Samples, earlier: Attributes, takes_any_length: bool) -> Match:
    """Return where an earlier result has the source's attributes and channels."""
    if takes_any_length:  # its centroids' steps are no longer those that had the names
        earlier = replace(earlier, names=None)
    try:
        return match(wanted=attributes_of(source), found=earlier, where="the earlier result")
    except UserError as mismatch:
        seeding = Remedy({"cluster.init": "k-means++"})
        raise UserError(
            Key("cluster.init"), ": ", *mismatch.args, " Or seed anew with ", seeding, "."
        ) from None


def _attribute_weights(source: Samples, settings: PreprocessSettings, warps: bool) -> Array:
    """Return each attribute's weight. Where entries overlap, their factors multiply."""
    length = None if warps else settings.length or source.length
    step_names = None if settings.length else source.attribute_names
    weights = np.ones((length or 1, source.channels))
    for entry, factor in settings.attribute_weights.items():
        weights[_index_of(entry, source, length, step_names, WEIGHTS)] *= factor
    if not weights.any():
        raise UserError(Key(WEIGHTS), " gives every attribute the weight zero. Give some of them more.")
    return weights.ravel()


def _transform_codes(source: Samples, functions: Mapping[Any, str], takes_any_length: bool) -> Array:
    """Return the code of each attribute's function. Where entries overlap, the later one counts."""
    length = None if takes_any_length else source.length
    codes = np.zeros((length or 1, source.channels), np.int8)
    for entry, function in functions.items():
        codes[_index_of(entry, source, length, source.attribute_names, TRANSFORM)] = CODES[function]
    return codes.ravel()


def _index_of(
    entry: int | str, source: Samples, length: int | None, step_names: list[str] | None, key: str
) -> tuple[slice | list[int], ...]:
    """Return the index into (steps, channels) that a name, a position or a range stands for.

    A channel's name counts at every step, and a category's at every level. Without a `length`, series may
    differ in length, and an entry can only mean channels.
    """
    if isinstance(entry, str) and entry.isascii() and entry.isdigit() and str(int(entry)) == entry:
        entry = int(entry)  # stored settings have their positions as text
    channels = Names(source.channel_names, source.channels, "the input", "channel")
    if length is None or (isinstance(entry, str) and channels.find(entry) is not None):
        return slice(None), channels.choose([entry], key)
    if (found := NameIndex(source.categories).find(str(entry))) is not None:
        (levels,) = level_positions(step_names, [source.categories[found]]).values()
        return list(levels.values()), slice(None)
    return Names(step_names, length, "the input", "attribute").choose([entry], key), slice(None)
