"""Re-exports the names that now live in `choosing_k` and `scoring`."""

from tsclust.scores.choosing_k import SweepFit, best_k, choose
from tsclust.scores.sampling import sample_size
from tsclust.scores.scoring import Scores, sample_scores

__all__ = ["Scores", "SweepFit", "best_k", "choose", "sample_scores", "sample_size"]
