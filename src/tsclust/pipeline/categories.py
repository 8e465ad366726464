"""What a job does differently where some attributes are the levels of categories."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError, listing
from tsclust.io.input.formats import locate
from tsclust.io.input.source import Source
from tsclust.io.input.table_columns import level_positions
from tsclust.pipeline.samples import Samples
from tsclust.preprocess import Preprocessing
from tsclust.preprocess.fitted import BY_ATTRIBUTE
from tsclust.preprocess.scaling import Scale
from tsclust.preprocess.transforms import NONE
from tsclust.preprocess.view import OutlierFinder, View
from tsclust.settings import Settings

# The choices that treat a sample as a series, and what takes the place of each.
SERIES_CHOICES = {
    "missing": ("interpolate", "median"),
    "transform": ("derivative", "none"),
    "scale": ("zscore", "standard"),
}


def check_categories(settings: Settings, samples: Samples) -> None:
    """Refuse categories that the input cannot have, and settings that would mix them with the numbers."""
    if not samples.categories:
        if settings.input.categories and isinstance(samples, Source) and locate(settings.input).is_array:
            problem = f" names columns of a table, but {samples.label} is an array. Leave it out ("
            raise UserError(Key("input.categories"), problem, Remedy({"input.categories": None}), ").")
        return
    changes: dict[str, Any] = {
        f"preprocess.{key}": instead
        for key, (choice, instead) in SERIES_CHOICES.items()
        if getattr(settings.preprocess, key) == choice
    }
    if settings.preprocess.length is not None:
        changes["preprocess.length"] = None
    if settings.cluster.metric != "euclidean":
        changes["cluster.metric"] = "euclidean"
    if changes:
        raise UserError(
            Key(next(iter(changes))),
            " works along a whole sample, which makes no sense with categories "
            f"({listing(samples.categories)}). "
            "Set ",
            Remedy(changes),
            ".",
        )


def with_categories(plan: Preprocessing, samples: Samples) -> Preprocessing:
    """Return a plan that marks the levels among the attributes, and transforms none of them."""
    if not samples.categories:
        return plan
    is_category = np.zeros(samples.length, bool)
    for levels in level_positions(samples.attribute_names, samples.categories).values():
        is_category[list(levels.values())] = True
    if plan.transform != "none":
        codes = np.where(is_category, NONE, plan.function_codes(samples.length)).astype(np.int8)
        plan = replace(plan, transform=BY_ATTRIBUTE, transforms=codes)
    return replace(plan, is_category=is_category)


def among_numbers(find: OutlierFinder | None, is_category: Array | None) -> OutlierFinder | None:
    """Return a finder that sees no category, since a rare level is no fault."""
    if find is None or is_category is None:
        return find
    hiding = Scale(weights=(~is_category).astype(np.float64))

    def find_among_numbers(view: View) -> Array | None:
        extremes = None if view.extremes is None else hiding.apply(view.extremes)
        return find(replace(view, steps=(*view.steps, hiding), extremes=extremes))

    return None if is_category.all() else find_among_numbers
