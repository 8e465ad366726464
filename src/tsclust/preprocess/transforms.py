"""The step that applies a function, such as log(1 + x), to each value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.preprocess.step import Step, for_each_column

NONE, LOG1P, ASINH = range(3)  # results store these codes
CODES = {"none": NONE, "log1p": LOG1P, "asinh": ASINH}


class _Pair(NamedTuple):
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]


FUNCTIONS = {LOG1P: _Pair(np.log1p, np.expm1), ASINH: _Pair(np.arcsinh, np.sinh)}


@dataclass(frozen=True, eq=False)
class Transform(Step):
    """Applies one function to all values. `code` is one of `CODES`."""

    code: int

    is_by_column = True
    is_lossless = True

    def apply(self, values: Array) -> Array:
        return FUNCTIONS[self.code].forward(values)

    def invert(self, centroids: Array) -> Array:
        return FUNCTIONS[self.code].inverse(centroids)


@dataclass(frozen=True, eq=False)
class TransformByAttribute(Step):
    """Applies to each attribute the function that its entry in `transforms` names by one of `CODES`."""

    transforms: Array

    is_by_column = True
    is_lossless = True

    def apply(self, values: Array) -> Array:
        return self._mapped(values, {code: pair.forward for code, pair in FUNCTIONS.items()})

    def invert(self, centroids: Array) -> Array:
        return self._mapped(centroids, {code: pair.inverse for code, pair in FUNCTIONS.items()})

    def _mapped(self, values: Array, functions: dict[int, Callable[[Array], Array]]) -> Array:
        codes = for_each_column(self.transforms, values.shape[1])
        changed = values.copy()
        for code, function in functions.items():
            columns = np.flatnonzero(codes == code)
            changed[:, columns] = function(values.take(columns, axis=1))
        return changed
