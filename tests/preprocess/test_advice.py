import numpy as np
import pytest
from preparations import place, prepared

from tsclust.errors import UserError
from tsclust.preprocess import prepare_new, require_values

from advice import follow_advice, section
from jobs import block_of

NAN = np.nan


def attempt_on(samples):
    def attempt(settings):
        return prepared(samples, settings.get("cluster.metric") == "dtw", **section(settings, "preprocess"))

    return attempt


def with_random_gaps(random):
    samples = random.normal(size=(random.integers(1, 6), random.integers(2, 24), random.integers(1, 3)))
    for _ in range(random.integers(1, 4)):
        row, step = random.integers(samples.shape[:2])
        holes = np.s_[row], np.s_[:, step], np.s_[row, :step], np.s_[row, step:], np.s_[row, step, 0]
        samples[holes[random.integers(len(holes))]] = NAN
    return samples


@pytest.mark.parametrize("missing", ["error", "interpolate", "mean", "median", "drop"])
def test_every_remedy_for_random_gaps_gets_past_them(missing):
    followed = 0
    for seed in range(60):
        attempt = attempt_on(with_random_gaps(np.random.default_rng(seed)))
        settings = {"preprocess.missing": missing}
        settings |= [{}, {"cluster.metric": "dtw"}, {"preprocess.max_missing": "30%"}][seed % 3]
        try:
            attempt(settings)
        except UserError as error:
            if not error.remedies:  # samples in memory have no setting that leaves a step out
                assert "Leave" in str(error) or "every cell is a gap" in str(error)
                continue
            assert not any(isinstance(outcome, UserError) for outcome in follow_advice(attempt, settings))
            followed += 1
    assert followed >= 10


@pytest.mark.parametrize("missing", ["error", "interpolate", "mean", "drop"])
def test_an_empty_last_step_is_named_and_mean_and_drop_are_not_offered(missing):
    with pytest.raises(UserError, match="time step 2 has no value in any sample") as refusal:
        prepared([[1, 2, NAN], [3, 4, NAN]], missing=missing)
    assert not {"mean", "drop"} & {remedy.get("preprocess.missing") for remedy in refusal.value.remedies}


def test_an_empty_channel_is_named():
    with pytest.raises(UserError, match="Channel 1 has no value in any sample"):
        prepared([[[1, NAN], [2, NAN]]] * 2, missing="mean")


def test_a_value_without_a_logarithm_leads_to_asinh():
    (done,) = follow_advice(attempt_on([[1.0, -5]]), {"preprocess.transform": "log1p"}, "above -1")
    np.testing.assert_allclose(done.block.values, np.arcsinh([[1, -5]]))


@pytest.mark.parametrize(
    ("fitted_with", "new", "offered"),
    [
        ("error", [1, NAN, 3], ["interpolate", "drop"]),
        ("mean", [1, NAN, 3], ["interpolate", "mean", "drop"]),
        ("mean", [NAN, 2, 3], ["mean", "drop"]),
        ("mean", [NAN, NAN, NAN], ["drop"]),
    ],
)
def test_new_samples_are_offered_only_what_the_fit_allows(fitted_with, new, offered):
    fitted = prepared(np.eye(3), missing=fitted_with).preprocessing
    with pytest.raises(UserError) as refusal:
        prepare_new(block_of([new]), fitted.with_missing("error"), place)
    assert refusal.value.remedies == [{"preprocess.missing": missing} for missing in offered]
    for missing in offered:
        assert not np.isnan(prepare_new(block_of([new]), fitted.with_missing(missing), place)[0].values).any()


def test_a_caller_can_give_its_own_advice():
    with pytest.raises(UserError, match=r"^row 0, column 1 is NaN, a gap\. Fill it\.$"):
        require_values(block_of([[1, NAN, 2]]), False, place, "Fill it.")
