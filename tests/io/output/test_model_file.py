"""`model.h5`, and a result without a report, can be shared without the data."""

import json
import shutil
import sqlite3
from pathlib import Path

import h5py
import numpy as np
import pytest

import tsclust

from jobs import random_walks, read_result

WALKS = random_walks(80, 6, dtype=np.float64)[:, :, 0]
RUN = "input.path=clinic.db", "input.query=SELECT * FROM secret_table", "cluster.k=2..3"


@pytest.fixture(autouse=True)
def database(command):
    with sqlite3.connect("clinic.db") as connection:
        connection.execute("CREATE TABLE secret_table (id, day1, day2, day3, day4, day5, day6)")
        rows = [(f"patient{row}", *walk) for row, walk in enumerate(WALKS.tolist())]
        connection.executemany("INSERT INTO secret_table VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def holds_a_value(path):
    content = Path(path).read_bytes()
    return any(
        WALKS[row, 2:4].astype(kind).tobytes() in content for row in range(80) for kind in ("f4", "f8")
    )


@pytest.mark.parametrize("metric", ["euclidean", "dtw"])
def test_the_model_predicts_and_holds_no_id_query_or_sample(command, metric):
    assert command(*RUN, f"cluster.metric={metric}")[0] == 0
    content = Path("results/model.h5").read_bytes()
    assert not any(word in content for word in (b"patient", b"secret_table", b"clinic"))
    assert holds_a_value("results/result.h5") and not holds_a_value("results/model.h5")
    Path("shared").mkdir()
    shutil.copy("results/model.h5", "shared")
    labels = read_result("results")["labels"]
    assert command("predict", "shared", *RUN[:2], "output.dir=shared")[0] == 0
    np.testing.assert_array_equal(read_result("shared")["labels"], labels)
    assert Path("shared/model.h5").read_bytes() == content
    np.testing.assert_array_equal(tsclust.load("shared/model.h5").predict(WALKS), labels)
    assert command("report", "shared/model.h5")[0] == 0


def test_without_a_report_no_result_holds_a_sample(command):
    assert command(*RUN, "output.report=false")[0] == 0
    assert command("predict", "results", *RUN[:2], "output.report=false")[0] == 0
    assert not holds_a_value("results/result.h5") and not holds_a_value("predictions/result.h5")
    with h5py.File("results/result.h5") as file:
        assert len(file["ids"]) == 80
    assert any("id: id" in line for line in json.loads(Path("results/summary.json").read_text())["input"])


def test_a_users_own_model_in_the_folder_is_not_replaced(command):
    assert command(*RUN)[0] == 0
    tsclust.KMeans(5).fit(WALKS).save("results/model.h5")
    status, _, error = command(*RUN)
    assert status == 2 and "model.h5 is in the way" in error
