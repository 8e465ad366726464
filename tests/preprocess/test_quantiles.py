import numpy as np
import pytest
from preparations import prepared

from tsclust.preprocess import quantiles


def awkward(count, columns, dtype):
    random = np.random.default_rng([count, columns])
    kinds = [
        random.normal(size=count),
        np.arange(count) % 2 * 1e30,  # the median lies between two far values
        random.lognormal(0, 12, count) * (random.random(count) < 0.4),
        np.sort(random.standard_cauchy(count)),
        np.round(random.normal(size=count) / 4),  # zeros of both signs
    ]
    return np.array([kinds[column % len(kinds)] for column in range(columns)], dtype).T


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("count", "columns"), [(2, 5), (4001, 1), (3000, 5), (1002, 24), (300, 67)])
@pytest.mark.parametrize("guess", ["sampled", "too low", "too high"])
def test_any_guess_and_any_number_of_passes_end_on_numpys_quartiles(
    dtype, count, columns, guess, monkeypatch
):
    samples, guessed = awkward(count, columns, dtype), quantiles._Search.guessed
    if guess != "sampled":
        wrong = dtype(1e33 if guess == "too high" else -1e33)
        monkeypatch.setattr(
            quantiles._Search, "guessed", lambda search, rows: guessed(search, np.full((99, columns), wrong))
        )
        monkeypatch.setattr(quantiles, "MANY_KEYS", 0)
    fitted, exact = prepared(samples, scale="robust").preprocessing, samples.astype(float)
    ranges = np.subtract(*np.quantile(exact, [0.75, 0.25], axis=0))
    assert fitted.offsets.tolist() == np.median(exact, axis=0).tolist()
    assert fitted.spreads.tolist() == np.where(ranges > 0, ranges, 1).tolist()
