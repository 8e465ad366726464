import pytest

from tsclust.metrics.euclidean import Euclidean, sketch


@pytest.fixture(autouse=True)
def _small_data_is_treated_as_large(monkeypatch):
    """Small data would else have every pair computed, and never meet the estimates."""
    monkeypatch.setattr(Euclidean, "_is_cheap", lambda *_: False)
    monkeypatch.setattr(sketch, "LEAST_CYCLES", 0)
