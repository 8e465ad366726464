"""The settings of a prediction: those that a result stores, joined with those that the user gives."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.formats import locate
from tsclust.io.output.result import Fit
from tsclust.settings import InputSettings, Settings, read_sections, settings_of, validate_section
from tsclust.settings.schema import PERIOD_KEYS, SECTIONS, TIME_KEYS, read_stored

# The other keys of `cluster` steer a fit, and do not bear on a prediction.
MODEL_KEYS = ("k", "metric", "window", "msm_cost")


def settings_for(fit: Fit, path: Path, words: Sequence[str]) -> Settings:
    """Return the fit's `preprocess` and `cluster`, with the other sections as given.

    Of the fit's settings, only `preprocess.missing` and the choice among a sweep's values of k may differ.
    """
    given = read_sections(words)
    stored = read_stored(fit.description.config)
    if isinstance(k := given["cluster"].get("k"), int) and k in fit.description.sweep:
        stored["cluster"]["k"] = k
    for name in ("preprocess", "cluster"):
        _check_agrees(name, given[name], stored[name], fit, path)
    missing = given["preprocess"].get("missing", stored["preprocess"]["missing"])
    if not fit.description.preprocessing.supports_missing(missing):
        raise UserError(
            Key("preprocess.missing"),
            f" is {missing}, which needs the {missing}s of the fitted samples, and {path} lacks them. Set ",
            Remedy({"preprocess.missing": "interpolate"}),
            " or ",
            Remedy({"preprocess.missing": "drop"}),
            ", or run a new fit.",
        )
    sections = given | {
        "preprocess": stored["preprocess"] | {"missing": missing},
        "cluster": stored["cluster"],
        "output": {"dir": "predictions"} | given["output"],
        "parallel": given["parallel"] | {"attribute_split": 1},  # Rows are streamed, so none is too wide.
    }
    fitted, location = stored.get("input", {}), locate(validate_section(InputSettings, given["input"]))
    inherited: Sequence[str] = PERIOD_KEYS if location.is_array else TIME_KEYS
    if isinstance(fitted.get("period"), str) and location.format in ("hdf5", "netcdf3"):
        inherited = (*inherited, "timezone")
    sections["input"] = {key: fitted[key] for key in inherited if key in fitted} | given["input"]
    sections["input"].pop("categories", None)
    if (categories := fit.description.attributes.categories) and not location.is_array:
        sections["input"]["categories"] = categories
    return settings_of(sections)


def fit_for(stored: Fit, settings: Settings) -> Fit:
    """Return the stored fit with the k, and the treatment of gaps, that a prediction's settings choose."""
    fit = stored.of(settings.cluster.ks[0]) if len(settings.cluster.ks) == 1 else stored
    preprocessing = fit.description.preprocessing.with_missing(settings.preprocess.missing)
    return fit._replace(description=replace(fit.description, preprocessing=preprocessing))


def _check_agrees(name: str, given: dict[str, Any], stored: dict[str, Any], fit: Fit, path: Path) -> None:
    asked = validate_section(SECTIONS[name], stored | given).model_dump(mode="json")
    stored = validate_section(SECTIONS[name], stored).model_dump(mode="json")
    outcomes = stored | {"k": len(fit.clustering.counts), "scale": fit.description.preprocessing.scale}
    for key in given:
        is_fixed = key in MODEL_KEYS if name == "cluster" else key != "missing"
        if is_fixed and asked[key] not in (stored[key], outcomes[key]):
            raise UserError(
                Key(f"{name}.{key}"),
                f" is {given[key]}, but {path} was fitted with {outcomes[key] or 'none'}. "
                "A prediction uses the stored model: remove the setting, or run a new fit.",
            )
