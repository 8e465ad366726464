"""Files that a release wrote must open in every later one. Never write those in `version1` again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import tsclust

from jobs import read_result

STORED = Path(__file__).parent / "version1"
INPUT = "input.path=samples.h5"


@pytest.fixture(autouse=True)
def stored(command):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("folder", ["scaled-sweep", "consensus"])
def test_a_result_predicts_its_own_labels_and_gives_its_report(command, folder):
    assert command("predict", folder, INPUT)[0] == command("report", f"{folder}/result.h5")[0] == 0
    result, predicted = read_result(folder), read_result("predictions")
    assert (predicted["labels"] == result["labels"]).all()
    np.testing.assert_allclose(predicted["distances"], result["distances"], rtol=1e-6)
    assert (tsclust.load(folder).cluster_centers_ == result["centroids"]).all()
    assert Path(folder, "report.html").stat().st_size > 10_000


@pytest.mark.parametrize("refine", ["auto", "false"])
def test_a_checkpoint_resumes(command, refine):
    job = INPUT, "cluster.k=2..3", "cluster.restarts=2", "preprocess.scale=standard"
    status, output, _ = command(*job, f"cluster.refine={refine}", "output.dir=stopped")
    assert (status, "Resuming" in output) == (0, True)
    assert (read_result("stopped")["labels"] == read_result("scaled-sweep")["labels"]).all()
