"""Ties the preprocessing, which knows attributes by position alone, to an input's names."""

from typing import Protocol

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError, listing
from tsclust.io.input.selection import Names
from tsclust.io.output.result import Attributes, Fit
from tsclust.parallel.block import Block
from tsclust.preprocess import Prepared, prepare
from tsclust.settings import PreprocessSettings

WEIGHTS = "preprocess.attribute_weights"


class Named(Protocol):
    """The shape and the names of some samples, in a file or in memory: see `Source`."""

    length: int
    channels: int
    has_channel_axis: bool
    is_time_axis: bool
    attribute_names: list[str] | None
    channel_names: list[str] | None
    times: Array | None
    time_name: str

    def place(self, row: int, column: int | None = None) -> str: ...


def prepare_samples(block: Block, source: Named, settings: PreprocessSettings, warps: bool) -> Prepared:
    """Collective. It uses up a block that owns its values."""
    weights = _attribute_weights(source, settings, warps) if settings.attribute_weights else None
    names = None if source.is_time_axis else source.attribute_names
    return prepare(block, settings, source.place, warps, weights, names)


def attributes_of(source: Named) -> Attributes:
    spacing, times = None, source.times
    is_dated = times is not None and times.dtype.kind == "M"
    if times is not None and source.length > 1:
        step = times[1] - times[0]
        spacing = float(step / np.timedelta64(1, "D") if is_dated else step)
    if times is not None and is_dated:
        times = (times - np.datetime64(0, "ms")) / np.timedelta64(1, "ms")
    names = source.attribute_names, source.channel_names
    return Attributes(
        *names, source.has_channel_axis, source.is_time_axis, spacing, times, is_dated, source.time_name
    )


def starting_centroids(start: Array | Fit, source: Named, prepared: Prepared) -> Array:
    """An earlier result's centroids in this run's attribute order and scaling; an array as it is."""
    if not isinstance(start, Fit):
        return start
    model, earlier = start.clustering.model, start.description
    length, channels = model.parameters.length, model.parameters.channels
    steps, picks = np.arange(length), np.arange(channels)
    if not (earlier.preprocessing.takes_any_length or prepared.preprocessing.takes_any_length):
        is_period = source.is_time_axis and earlier.attributes.is_time_axis
        steps = _positions(source.attribute_names, earlier.attributes.names, length, is_period)
    if max(channels, source.channels) > 1:
        picks = _positions(source.channel_names, earlier.attributes.channel_names, channels, False)
    shape = (-1, len(steps), len(picks))
    centroids = model.centroids.reshape(-1, length, channels)[:, steps][:, :, picks]
    if len(picks) != source.channels or not (
        len(steps) == prepared.block.length or prepared.preprocessing.warps
    ):
        return centroids  # for the search to refuse
    columns = (steps[:, None] * channels + picks).ravel()
    return prepared.preprocessing.adopted(model.centroids, earlier.preprocessing, columns).reshape(shape)


def _positions(wanted: list[str] | None, known: list[str] | None, count: int, is_period: bool) -> Array:
    """Where an earlier result has each name. Without names, or for another period, positions count."""
    if not wanted or not known or wanted == known:
        return np.arange(count)
    names = Names(known, count, "cluster.init", "attribute")
    if missing := [name for name in wanted if names.find(name) is None]:
        if is_period:
            return np.arange(count)
        raise UserError(
            f"cluster.init was fitted without {listing(missing)}. Leave that out of the input, or seed anew."
        )
    return np.array([names.find(name) for name in wanted])


def _attribute_weights(source: Named, settings: PreprocessSettings, warps: bool) -> Array:
    """A name may be a channel's, and then counts at every step. Under warping, only channels have weights."""
    resampled = settings.length
    weights = np.ones((1 if warps else resampled or source.length, source.channels))
    steps = Names(None if resampled else source.attribute_names, len(weights), "the input", "attribute")
    channels = Names(source.channel_names, source.channels, "the input", "channel")
    for key, factor in settings.attribute_weights.items():
        # Stored settings have their positions as text.
        entry = (
            int(key) if isinstance(key, str) and key.isascii() and key.isdigit() and key[0] != "0" else key
        )
        entry = 0 if entry == "0" else entry
        if warps or (isinstance(entry, str) and channels.find(entry) is not None):
            weights[:, channels.choose([entry], WEIGHTS + " (of channels, under this metric)")] *= factor
        else:
            weights[steps.choose([entry], WEIGHTS)] *= factor
    if not weights.any():
        raise UserError(f"{WEIGHTS} gives every attribute the weight zero. Give some of them more.")
    return weights.ravel()
