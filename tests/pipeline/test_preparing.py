import itertools
import shlex
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from tsclust.cli import _dispatch
from tsclust.errors import Spelling, UserError
from tsclust.parallel.group import Group

from advice import follow_advice
from jobs import read_result, write_samples

GROUPS = np.array([[2e4, 2, 25], [5e4, 5, 45], [9e4, 3, 70]])
NAMES = ["income", "rooms", "age"]
FIT = "cluster.k=3", "cluster.restarts=1"


def table(path, sizes=(30, 20, 10), order=(0, 1, 2), noise=0.01):
    values = GROUPS.repeat(sizes, axis=0) * np.random.default_rng(0).normal(1, noise, (sum(sizes), 3))
    write_samples(path, values[:, order], attributes=np.array(NAMES, "S")[list(order)])
    return f"input.path={path}"


def test_mixed_scales_stop_the_run(command):
    status, _, error = command(table("data.h5"), *FIT)
    assert status == 2 and "income" in error and "rooms" in error and "preprocess.scale" in error
    assert command(table("data.h5"), "preprocess.scale=none", *FIT)[0] == 0


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust", "global"])
@pytest.mark.parametrize("transform", ["none", "log1p"])
def test_centroids_csv_is_in_the_units_of_the_input(command, scale, transform):
    steps = f"preprocess.scale={scale}", f"preprocess.transform={transform}"
    command(table("data.h5", noise=0), *steps, "preprocess.attribute_weights={rooms: 0, 2: 9}", *FIT)
    found = pl.read_csv("results/centroids.csv")
    np.testing.assert_allclose(found.select("income", "age"), GROUPS[:, [0, 2]])
    assert found["rooms"].null_count() == 3 and found["size"].to_list() == [30, 20, 10]


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ("{b: 4}", [1, 1, 4, 4, 1, 1]),
        ("{0: 2, 'b..c': 3}", [2, 2, 3, 3, 3, 3]),
        ("{'1': 4, Pulse: 2}", [1, 2, 4, 8, 1, 2]),
    ],
)
def test_weights_go_by_name_position_range_or_channel(command, weights, expected):
    names = {"attributes": np.array(list("abc"), "S"), "channels": np.array(["heat", "pulse"], "S")}
    write_samples("data.h5", np.random.default_rng(0).random((5, 3, 2)), **names)
    assert command("input.path=data.h5", f"preprocess.attribute_weights={weights}", *FIT)[0] == 0
    with h5py.File("results/result.h5") as file:
        assert file["preprocessing/weights"][...].tolist() == expected


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("{incom: 2}", "Did you mean income"),
        ("{3: 2}", "0 to 2"),
        ("{age: -1}", "takes"),
        ("{'0:3': 0}", "zero"),
    ],
)
def test_bad_weights_are_refused(command, weights, message):
    status, _, error = command(table("data.h5"), f"preprocess.attribute_weights={weights}", *FIT)
    assert status == 2 and "preprocess.attribute_weights" in error and message in error


@pytest.mark.parametrize(
    "steps", [["preprocess.scale=standard"], ["preprocess.scale=minmax", "preprocess.transform=log1p"]]
)
def test_a_refit_keeps_the_numbers_under_another_scaling_and_order(command, steps):
    command(table("old.h5"), "preprocess.scale=standard", "preprocess.attribute_weights={age: 4}", *FIT)
    again = "cluster.init=results/result.h5", "cluster.max_iter=0", "output.dir=again"
    assert command(table("new.h5", (5, 10, 50), (2, 0, 1)), *steps, *again, *FIT)[0] == 0
    assert read_result("again")["labels"].tolist() == [0] * 5 + [1] * 10 + [2] * 50
    old, new = (pl.read_csv(f"{folder}/centroids.csv").select(NAMES) for folder in ("results", "again"))
    np.testing.assert_allclose(new, old, rtol=1e-12)


def test_a_refit_of_the_same_data_starts_from_the_same_bits(command):
    words = table("data.h5"), "preprocess.scale=robust", *FIT
    command(*words)
    command(*words, "cluster.init=results/result.h5", "cluster.max_iter=0", "output.dir=again")
    np.testing.assert_array_equal(read_result("again")["centroids"], read_result("results")["centroids"])


def test_a_start_that_cannot_be_carried_over_is_refused(command):
    again = "cluster.init=results/result.h5", "output.dir=again", *FIT
    command(table("data.h5"), "preprocess.scale=zscore", "input.exclude=age", "cluster.k=1")
    assert "lacks the attributes age" in command(table("data.h5"), "preprocess.scale=zscore", *again)[2]
    assert (
        "cannot be undone"
        in command(table("data.h5"), "preprocess.scale=none", "input.exclude=age", *again)[2]
    )


def test_data_that_differs_only_before_the_scaling_is_other_data(command):
    for factor, status in ((1, 0), (1, 0), (2, 2)):
        np.save("data.npy", GROUPS * factor)
        assert command("input.path=data.npy", "preprocess.scale=minmax", *FIT)[0] == status
    assert Path("results/result.h5").exists()


def test_an_attribute_that_the_earlier_fit_ignored_starts_at_its_mean(command):
    words = table("data.h5", noise=0), *FIT
    command(*words, "preprocess.scale=standard", "preprocess.attribute_weights={rooms: 0}")
    again = "cluster.init=results/result.h5", "cluster.max_iter=0", "output.dir=again"
    command(*words, "preprocess.scale=none", *again)
    np.testing.assert_allclose(read_result("again")["centroids"][:, 1], 190 / 60)


def attempt_with(command_words):
    """Return a function that runs the command with further settings, and lets its error through."""
    folders = itertools.count()

    def attempt(settings):
        words = shlex.split(Spelling().remedy(settings))
        _dispatch([*command_words, *words, f"output.dir=attempt{next(folders)}"], Group())

    return attempt


def succeed(outcomes):
    return not any(isinstance(outcome, UserError) for outcome in outcomes)


@pytest.mark.parametrize("missing", ["error", "mean", "drop"])
@pytest.mark.parametrize(("empty", "named"), [([0], "step 0 has"), ([3, 4, 5, 8], "steps 3, 4, 5, 8 have")])
def test_steps_of_an_array_that_no_sample_has_can_be_left_out(command, empty, named, missing):
    values = np.random.default_rng(0).random((6, 9))
    values[:, empty] = np.nan
    np.save("data.npy", values)
    attempt = attempt_with(["input.path=data.npy", *FIT, "output.report=false"])
    assert succeed(follow_advice(attempt, {"preprocess.missing": missing}, f"{named}.*input.exclude"))


@pytest.mark.parametrize("missing", ["error", "mean", "drop"])
def test_the_advice_on_an_empty_year_and_an_empty_country_ends(command, missing):
    Path("data.csv").write_text("country,2000,2001,2002\nA,1.5,,2.5\nB,2.5,,3.5\nC,9.5,,8.5\nD,,,\n")
    attempt = attempt_with(["input.path=data.csv", "cluster.k=2", "output.report=false"])
    follow_advice(attempt, {"preprocess.missing": missing}, "2001 has no value in any sample.*input.exclude")


def test_the_advice_on_mixed_scales_and_on_too_many_clusters_works(command):
    attempt = attempt_with([table("data.h5", noise=0), "output.report=false"])
    assert succeed(follow_advice(attempt, {"cluster.k": 4}, "(?s)differ in scale.*only 3 distinct"))


@pytest.mark.parametrize("missing", ["mean", "median"])
def test_gaps_in_series_of_very_different_scales_leave_their_shapes(command, missing):
    random = np.random.default_rng(0)
    groups = np.arange(150) % 3
    shapes = np.sin(np.linspace(0, 6, 60) * (groups[:, None] + 1)) + random.normal(3, 0.1, (150, 60))
    values = shapes * 10 ** random.uniform(-2, 5, (150, 1))
    values[random.random(values.shape) < 0.02] = np.nan
    np.save("data.npy", values)
    command("input.path=data.npy", f"preprocess.missing={missing}", "preprocess.scale=zscore", "cluster.k=3")
    assert adjusted_rand_score(groups, read_result("results")["labels"]) == 1
    assert command("predict", "results", "input.path=data.npy")[0] == 0
    np.testing.assert_array_equal(
        read_result("predictions")["distances"], read_result("results")["distances"]
    )


def test_transforms_by_attribute_are_applied_undone_and_repeated_by_predict(command):
    values = np.random.default_rng(0).lognormal(size=(40, 3)) * [1e4, 1, -50]
    write_samples("data.h5", values, attributes=np.array(NAMES, "S"))
    steps = "preprocess.transform={income: log1p, 2: asinh}", "preprocess.clip=5%"
    assert command("input.path=data.h5", *steps, "cluster.k=1")[0] == 0
    expected = np.column_stack([np.log(1 + values[:, 0]), values[:, 1], np.arcsinh(values[:, 2])])
    income, rooms, age = expected.clip(*np.percentile(expected, [5, 95], axis=0)).mean(axis=0)
    found = pl.read_csv("results/centroids.csv").select(NAMES)
    np.testing.assert_allclose(found, [[np.exp(income) - 1, rooms, np.sinh(age)]], rtol=1e-6)
    assert command("predict", "results", "input.path=data.h5")[0] == 0
    np.testing.assert_array_equal(
        read_result("predictions")["distances"], read_result("results")["distances"]
    )
    again = (
        "cluster.init=results/result.h5",
        "cluster.max_iter=0",
        "output.dir=again",
        "preprocess.scale=none",
    )
    assert command("input.path=data.h5", "cluster.k=1", *again)[0] == 0
    np.testing.assert_allclose(read_result("again")["centroids"], found, rtol=1e-6)


def test_the_advice_keeps_what_is_excluded_already(command):
    Path("data.csv").write_text("id,a,b,c,d\nx,1,,3,4\ny,2,,1,5\nz,5,,2,2\n")
    attempt = attempt_with(["input.path=data.csv", "cluster.k=2", "output.report=false"])
    assert succeed(follow_advice(attempt, {"input.exclude": ["d"]}, r"input.exclude=\[d,b\]"))


def test_series_of_a_table_that_start_late_can_be_aligned(command):
    rows = [f"s{late},2024-01-{day:02},{day * late % 5}" for late in (1, 2, 9) for day in range(late, 21)]
    Path("data.csv").write_text("\n".join(["id,date,value", *rows]))
    attempt = attempt_with(["input.path=data.csv", "cluster.k=1", "output.report=false"])
    assert succeed(follow_advice(attempt, {"preprocess.missing": "interpolate"}, "input.align=first"))
    assert "input.align" not in command("input.path=data.csv", "cluster.k=1", "input.align=first")[2]


def test_the_shape_metric_has_its_gaps_filled_in_zscores(command):
    values = np.random.default_rng(0).random((2, 12))[np.arange(20) % 2] * 10.0 ** np.arange(20)[:, None]
    values[:4, 5] = np.nan
    np.save("data.npy", values)
    command("input.path=data.npy", "preprocess.missing=mean", "cluster.metric=shape", "cluster.k=2")
    assert adjusted_rand_score(np.arange(20) % 2, read_result("results")["labels"]) == 1


def test_the_advice_on_a_headerless_table_counts_its_id_column(command, tmp_path):
    rows = [f"site{row},{row / 2},,{row % 3}.5,{row % 4}.25" for row in range(12)]
    (tmp_path / "a.csv").write_text("\n".join(rows) + "\nlast,1.5,,2.5,3.5")
    words = f"input.path={tmp_path / 'a.csv'}", f"output.dir={tmp_path / 'out'}", "cluster.k=2"
    assert "input.exclude=[2]" in command(*words)[2]
    assert command(*words, "input.exclude=[2]")[0] == 0
