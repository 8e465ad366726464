"""Prepares samples for clustering, by a list of steps that are fitted collectively and applied row by row."""

from tsclust.preprocess.advice import InputNames
from tsclust.preprocess.fitted import Preprocessing
from tsclust.preprocess.fitting import Prepared, prepare, prepare_new
from tsclust.preprocess.screening import GapCounts, require_values, with_dropped

__all__ = [
    "GapCounts",
    "InputNames",
    "Prepared",
    "Preprocessing",
    "prepare",
    "prepare_new",
    "require_values",
    "with_dropped",
]
