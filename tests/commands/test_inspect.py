import re
import tracemalloc

import numpy as np
import pytest

from tsclust.cli import main
from tsclust.io.input import source
from tsclust.io.input.facts import gather_facts
from tsclust.parallel.memory import BUFFER_BYTES, PROGRAM_BYTES

from inputs import opened
from jobs import random_walks


def test_the_reading_gaps_ranges_and_memory_are_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("id,wk1,wk2,wk3\np,1,,3\nq,5,2,\nr,,,\n")
    assert main(["inspect", "input.path=a.csv"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {
        "layout: wide (a row a sample)",
        "Shape: 3 samples x 3 time steps, float64",
        "Gaps: 5 of 9 values",
        "a gap inside: 1 of 3 samples, first a.csv, row 2 (id p), time wk2",
        "no value at all: 1 of 3 samples, first a.csv, row 4 (id r)",
        "wk1 1 3 5 2 1",
    } <= set(lines)
    assert any(line.startswith("Memory: about") for line in lines)
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_facts_gathered_in_pieces_match_numpy(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "PIECE_VALUES", 50)
    random = np.random.default_rng(0)
    values = np.where(random.random((200, 3, 2)) < 0.2, np.nan, 1e9 + random.normal(size=(200, 3, 2)))
    np.save(tmp_path / "a.npy", values)
    facts, flat = gather_facts(opened(tmp_path / "a.npy").source), values.reshape(200, 6)
    np.testing.assert_allclose(facts.spreads, np.nanstd(flat, axis=0), rtol=1e-5)
    np.testing.assert_allclose(facts.means, np.nanmean(flat, axis=0), rtol=1e-14)
    assert facts.least.tolist() == np.nanmin(flat, axis=0).tolist()
    assert facts.greatest.tolist() == np.nanmax(flat, axis=0).tolist()
    assert facts.gaps.tolist() == np.isnan(flat).sum(axis=0).tolist()


@pytest.mark.parametrize("job", ["cluster.k=20", "cluster.k=150 preprocess.length=2000", "cluster.k=21..40"])
def test_the_estimate_of_memory_is_near_a_runs_peak(command, job):
    """Of what NumPy allocates. The program's own size differs between machines."""
    np.save("a.npy", random_walks(6000, 1000))
    words = (
        "input.path=a.npy",
        "cluster.max_iter=2",
        "cluster.init=random",
        "parallel.threads=2",
        *job.split(),
    )
    estimate = 1e6 * float(re.search(r"about (\S+)MB", command("inspect", *words)[1])[1]) - PROGRAM_BYTES
    tracemalloc.start()
    status = command(*words, "output.report=false")[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 0 and estimate / 3 < peak < estimate + BUFFER_BYTES
