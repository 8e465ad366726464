"""Follows the tutorials whose first run stops, and checks that the second is pasted from its message."""

import re
import shlex
from pathlib import Path

import h5py
import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

import tsclust

from jobs import PROJECT


def blocks_of(name):
    text = (PROJECT / f"docs/tutorial-{name}.md").read_text(encoding="utf-8")
    return re.findall(r"```(python|console|sh)\n(.*?)```", text, re.S)


def follow(command, name):
    """Make the practice data, and take the steps from the first that stops. Return the script's variables."""
    *steps, (_, script) = blocks_of(name)
    variables, pasted = {}, None
    exec(script, variables)
    for language, code in steps[[language for language, _ in steps].index("console") :]:
        for line in code.replace("\\\n", " ").splitlines():
            words = shlex.split(line.removeprefix("$ "))[1:]
            status, _, error = command(*words)
            if language == "console":
                assert status == 2
                offered = re.search(r"add:\n(.*)", error) or re.search(r" Set (.*?) \(", error)
                pasted = words + shlex.split(offered[1])
            else:
                assert (status, error) == (0, "") and pasted in (None, words)
                pasted = None
    return variables


def agreement(folder, kind_of):
    found = pl.read_csv(f"{folder}/labels.csv", schema_overrides={"id": pl.String})
    assert found["cluster"].min() == 0
    return adjusted_rand_score(list(map(kind_of, found["id"])), found["cluster"])


def test_customers_with_categories_skewed_amounts_and_gaps(command):
    planted = follow(command, "customers")["planted"]
    assert min(agreement(folder, planted.get) for folder in ("results", "predictions")) >= 0.95
    profiles = pl.read_csv("results/centroids.csv").sort("spend")
    assert np.allclose(profiles["spend"], np.exp([3, 3, 5, 5, 7.5]), rtol=0.15)
    assert profiles["plan=Premium"][-1] > 0.95


def test_metrics_and_prices_that_start_late_end_early_and_skip_weekends(command):
    variables = follow(command, "metrics")
    for folder in ("hosts", "sectors", "more-sectors"):
        assert agreement(folder, variables["planted"].get) >= 0.95
    assert pl.read_csv("sectors/centroids.csv").columns[2:] == list(map(str, variables["dates"]))


def test_patients_keep_their_days(command):
    follow(command, "patients")
    for folder in ("by-day", "new-by-day", "planned"):
        assert agreement(folder, lambda patient: int(patient) % 3) >= 0.95
    days = list(map(int, pl.read_csv("by-day/centroids.csv").columns[2:]))
    assert days == list(range(days[-1] + 1))
    with h5py.File("planned/result.h5") as file:
        assert file["input/times"][...].tolist() == [0, 1, 3, 7, 28, 90]


def test_a_notebook_reads_fits_and_shows(command):
    plt.switch_backend("agg")
    *steps, script = (code for _, code in blocks_of("notebook"))
    found = {}
    for code in (script, *steps):
        exec(code, found)
    plt.close("all")
    assert list(found["groups"].index) == found["names"]
    for labels in (found["groups"]["cluster"], found["segments"].labels_):
        assert adjusted_rand_score(found["kind"], labels) == 1
    assert np.allclose(sorted(found["profiles"]["use=office"]), [0, 0, 1])
    assert found["figure"].axes and b"<html" in Path("report.html").read_bytes()
    assert np.array_equal(tsclust.load("model.h5").predict(found["samples"]), found["groups"]["cluster"])
