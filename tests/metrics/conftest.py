import pytest

from jobs import treat_as_large


@pytest.fixture(autouse=True)
def _small_data_is_treated_as_large(monkeypatch):
    treat_as_large(monkeypatch)
