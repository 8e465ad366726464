from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pytest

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
    assert "fitted without age" in command(table("data.h5"), "preprocess.scale=zscore", *again)[2]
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
