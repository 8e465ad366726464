"""Holds the settings and the samples of a prediction against the fit."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from tsclust.errors import UserError
from tsclust.io.input.formats import locate
from tsclust.io.input.source import Source
from tsclust.io.output.result import Fit
from tsclust.pipeline.preparing import attributes_of
from tsclust.settings import InputSettings, Settings, read_sections, settings_of, validate_section
from tsclust.settings.schema import SECTIONS

# The other keys of `cluster` steer a fit, and do not bear on a prediction.
MODEL_KEYS = ("k", "metric", "window", "msm_cost")
TIME_KEYS = ("align", "step")  # they give a table's steps their meaning
SPACING_SLACK = 0.15  # months differ in length


def settings_for(fit: Fit, path: Path, words: Sequence[str]) -> Settings:
    """The fit's `preprocess` and `cluster` with the other sections as given. Only `missing` may differ."""
    given, stored = read_sections(words), yaml.safe_load(fit.description.config)
    if isinstance(k := given["cluster"].get("k"), int) and k in fit.description.sweep:
        stored["cluster"]["k"] = k
    for name in ("preprocess", "cluster"):
        _check_agrees(name, given[name], stored[name], fit, path)
    missing = given["preprocess"].get("missing", stored["preprocess"]["missing"])
    if missing == "mean" and fit.description.preprocessing.means is None:
        raise UserError(
            f"preprocess.missing=mean needs the means of the fitted samples, which {path} lacks. "
            "Choose interpolate or drop, or fit with preprocess.missing=mean."
        )
    sections = given | {
        "preprocess": stored["preprocess"] | {"missing": missing},
        "cluster": stored["cluster"],
        "output": {"dir": "predictions"} | given["output"],
    }
    if not locate(validate_section(InputSettings, given["input"])).is_array:
        fitted = stored.get("input", {})
        sections["input"] = {key: fitted[key] for key in TIME_KEYS if key in fitted} | given["input"]
    return settings_of(sections)


def _check_agrees(name: str, given: dict[str, Any], stored: dict[str, Any], fit: Fit, path: Path) -> None:
    asked = validate_section(SECTIONS[name], stored | given).model_dump(mode="json")
    outcomes = {"k": len(fit.clustering.counts), "scale": fit.description.preprocessing.scale}
    for key in given:
        is_fixed = key in MODEL_KEYS if name == "cluster" else key != "missing"
        if is_fixed and asked[key] not in (stored.get(key), outcomes.get(key, stored.get(key))):
            was = outcomes.get(key, stored.get(key))
            raise UserError(
                f"{name}.{key} is {given[key]}, but {path} was fitted with {was or 'none'}. "
                "A prediction uses the stored model: remove the setting, or run a new fit."
            )


def wanted_names(fit: Fit) -> tuple[list[str] | None, list[str] | None]:
    """The attributes and the channels to look for. A series of any length is taken as it comes."""
    attributes = fit.description.attributes
    is_free = fit.description.preprocessing.takes_any_length and attributes.is_time_axis
    return None if is_free else attributes.names, attributes.channel_names


def check_shape(fit: Fit, source: Source) -> None:
    parameters, preprocessing = fit.clustering.model.parameters, fit.description.preprocessing
    if source.channels != parameters.channels or not (
        source.length == parameters.length or preprocessing.takes_any_length
    ):
        channels = f" x {parameters.channels:,} channels" * (max(parameters.channels, source.channels) > 1)
        raise UserError(
            f"The input has {source.shape_in_words}, but the clusters were fitted on {parameters.length:,} values"
            f"{channels}. Choose the same ones with input.attributes or input.values."
        )
    fitted, found = fit.description.attributes.spacing, attributes_of(source).spacing
    if (
        fitted
        and found
        and not preprocessing.length
        and not math.isclose(fitted, found, rel_tol=SPACING_SLACK)
    ):
        raise UserError(
            f"The input's time steps are {found / fitted:.3g} times as far apart as the fitted ones. "
            "Put its readings on the fit's steps with input.step."
        )
