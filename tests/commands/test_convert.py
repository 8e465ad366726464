import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from tsclust.cli import main

from inputs import opened


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("id,a,b,w\n007,1,2,5\nq,3,4,6\n")


def test_the_sample_file_reads_as_its_table_did(capsys):
    assert main(["convert", "out.h5", "input.path=a.csv", "input.weight=w"]) == 0
    assert "Wrote out.h5: 2 samples x 2 attributes, float64" in capsys.readouterr().out
    with h5py.File("out.h5") as file:
        assert file["samples"][:].tolist() == [[1, 2], [3, 4]]
        assert file["ids"][:].tolist() == [b"007", b"q"]
        assert file["attributes"][:].tolist() == [b"a", b"b"]
    later = opened(Path("out.h5"))
    assert later.source.weights(range(2)).tolist() == [5, 6]
    assert "input.weight=none" in later.said
    assert opened(Path("out.h5"), weight="none").source.weights(range(2)) is None


def test_the_chosen_part_of_an_array_is_copied():
    np.save("a.npy", np.arange(12.0).reshape(3, 4))
    assert main(["convert", "out.h5", "input.path=a.npy", "input.axes=[time,sample]", "input.rows=2:4"]) == 0
    opened(Path("out.h5")).holds({"2": [2, 6, 10], "3": [3, 7, 11]})


def test_no_file_is_replaced_unasked_and_no_input_ever(capsys):
    words = ["convert", "out.h5", "input.path=a.csv"]
    assert [main(words), main(words), main([*words, "--overwrite"])] == [0, 2, 0]
    assert main(["convert", "out.h5", "input.path=./out.h5", "--overwrite"]) == 2
    assert main(["convert", "a.csv", "input.path=out.h5", "--overwrite"]) == 2
    assert "is read as input" in capsys.readouterr().err
    assert Path("a.csv").read_text().startswith("id,")


@pytest.mark.parametrize(
    ("override", "status", "words"), [("exclude=w", 0, "Wrote"), ("id=x", 2, "no column x")]
)
def test_ranks_agree_and_one_speaks(override, status, words):
    launcher = shutil.which("mpirun") or pytest.skip("needs mpirun")
    command = [sys.executable, "-m", "tsclust", "convert", "out.h5", "input.path=a.csv", f"input.{override}"]
    done = subprocess.run([launcher, "-n", "2", *command], capture_output=True, text=True, timeout=60)
    assert (done.returncode, (done.stdout + done.stderr).count(words)) == (status, 1)
