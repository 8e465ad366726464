"""The parts from which settings are declared."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def setting(default: Any, takes: str, meaning: str) -> Any:
    """Declare a key. `takes` completes "KEY takes ..."; a default of `...` makes the key required."""
    return Field(default, title=takes, description=meaning)


def _share(percentage: str) -> Fraction:
    return Fraction(percentage.rstrip("% ")) / 100


def _at_most_whole(percentage: str) -> str:
    if _share(percentage) > 1:
        raise ValueError(percentage)
    return percentage


Text = Annotated[str, Field(min_length=1), BeforeValidator(lambda value: getattr(value, "written", value))]
Whole = Annotated[int, Field(strict=True, ge=0, lt=2**63)]
Positive = Annotated[int, Field(strict=True, ge=1, lt=2**63)]
Percentage = Annotated[
    str, Field(pattern=r"^([0-9]{1,3}(\.[0-9]{0,20})?|\.[0-9]{1,20}) ?%$"), AfterValidator(_at_most_whole)
]
Amount = Whole | Percentage


def amount_of(amount: int | str, whole: int, rounding: Callable[[Fraction], int] = math.floor) -> int:
    """Return a count as it is, or a percentage of `whole`, which is rounded down by default."""
    return amount if isinstance(amount, int) else rounding(_share(amount) * whole)
