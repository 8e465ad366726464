"""The `preprocess` section: what is done to the samples before they are clustered, in this order."""

from typing import Annotated, Literal

from pydantic import Field

from tsclust.settings.fields import Section, Text, Whole, setting

LONGEST = 10_000_000
HEAVIEST = 1e12

Factor = Annotated[float, Field(strict=True, ge=0, le=HEAVIEST)]


class PreprocessSettings(Section):
    missing: Literal["error", "interpolate", "mean", "drop"] = setting(
        "error",
        "`error`, `interpolate`, `mean` or `drop`",
        "What becomes of a gap: a line between its neighbours, its attribute's mean, "
        "or the label -1 for its sample.",
    )
    length: Annotated[int, Field(strict=True, ge=2, le=LONGEST)] | None = setting(
        None, f"a whole number from 2 to {LONGEST:,}", "Resample every series to this length."
    )
    transform: Literal["none", "log1p", "derivative"] = setting(
        "none", "`none`, `log1p` or `derivative`", "Cluster log(1 + x), or the slopes, instead of the values."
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
