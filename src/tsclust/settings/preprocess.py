"""The `preprocess` section: what is done to the samples before they are clustered, in this order."""

from fractions import Fraction
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tsclust.settings.fields import Percentage, Section, Text, Whole, setting

LONGEST = 10_000_000
HEAVIEST = 1e12

Factor = Annotated[float, Field(strict=True, ge=0, le=HEAVIEST)]
Portion = Percentage | Annotated[float, Field(strict=True, ge=0, le=1)]
Function = Literal["none", "log1p", "asinh"]


def fraction_of(portion: str | float | None) -> float | None:
    """Return `20%` or 0.2 as 0.2."""
    return float(Fraction(portion.rstrip("% ")) / 100) if isinstance(portion, str) else portion


def _below_half(portion: str | float) -> str | float:
    if (fraction_of(portion) or 0) >= 0.5:
        raise ValueError(portion)
    return portion


MinorPortion = Annotated[Portion, AfterValidator(_below_half)]


class PreprocessSettings(Section):
    missing: Literal["error", "interpolate", "mean", "median", "drop"] = setting(
        "error",
        "`error`, `interpolate`, `mean`, `median` or `drop`",
        "What becomes of a gap: a line between its neighbours, its attribute's mean or median, "
        "or the label -1 for its sample.",
    )
    edges: Literal["auto", "hold", "error"] = setting(
        "auto",
        "`auto`, `hold` or `error`",
        "What interpolation does with a gap at an end. `hold` repeats the nearest value; `auto` does so for "
        "up to a tenth of the steps at each end.",
    )
    max_missing: Portion | None = setting(
        None,
        "a percentage such as `20%`, or a number from 0 to 1",
        "A sample with a greater share of gaps is dropped, and gets the label -1.",
    )
    length: Annotated[int, Field(strict=True, ge=2, le=LONGEST)] | None = setting(
        None, f"a whole number from 2 to {LONGEST:,}", "Resample every series to this length."
    )
    transform: Function | Literal["derivative"] | dict[Whole | Text, Function] = setting(
        "none",
        "`none`, `log1p`, `asinh` or `derivative`, or names, positions or ranges with one of the first "
        "three, such as `{income: log1p}`",
        "Cluster log(1 + x), asinh(x) or the slopes instead of the values.",
    )
    clip: MinorPortion | None = setting(
        None,
        "a percentage under 50, such as `1%`, or a number under 0.5",
        "Bring each attribute within its percentiles at this distance from either end.",
    )
    scale: Literal["none", "zscore", "standard", "minmax", "robust", "global"] | None = setting(
        None,
        "`none`, `zscore`, `standard`, `minmax`, `robust` or `global`",
        "`zscore` scales each series; `standard`, `minmax` and `robust` each attribute; `global` all values "
        "to 0..1. It must be given if named attributes differ in spread over 100 times.",
    )
    attribute_weights: dict[Whole | Text, Factor] = setting(
        {},
        f"names, positions or ranges with factors from 0 to {HEAVIEST:g}, such as `{{income: 2, 0: 0.5}}`",
        "A factor on an attribute's squared difference; under DTW and MSM, on a channel's.",
    )
