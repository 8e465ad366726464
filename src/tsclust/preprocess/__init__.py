"""Gaps, resampling, transforms, scalings and attribute weights: fitted collectively, applied row by row."""

from tsclust.preprocess.fitted import Preprocessing
from tsclust.preprocess.fitting import Prepared, prepare
from tsclust.preprocess.screening import Tally, screen, with_dropped

__all__ = ["Prepared", "Preprocessing", "Tally", "prepare", "screen", "with_dropped"]
