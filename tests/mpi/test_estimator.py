"""Each rank passes its own rows, and compares the outcome with a fit of all rows by itself."""

import threading

import numpy as np
import pandas as pd
import pytest

from tsclust import KMeans, UserError, load, read

from jobs import random_walks

pytestmark = pytest.mark.mpi
WALKS = random_walks(41, 12, dtype=np.float64)[:, :, 0]


@pytest.fixture
def comm():
    from mpi4py import MPI

    return MPI.COMM_WORLD


def own_rows(comm):
    """Uneven parts. The root has none, unless it is alone."""
    ends = [0, *(41 * np.linspace(0, 1, comm.size) ** 2).astype(int)] if comm.size > 1 else [0, 41]
    return slice(*ends[comm.rank : comm.rank + 2])


@pytest.mark.parametrize(
    "parameters", [{"scale": "standard"}, {"n_clusters": [2, 3]}, {"metric": "dtw"}, {"shares": "equal"}]
)
def test_ranks_with_uneven_rows_agree_with_one(comm, parameters):
    series = [walk[: 12 - row // 9] if "metric" in parameters else walk for row, walk in enumerate(WALKS)]
    weights, rows = 1 + np.arange(41) % 3, own_rows(comm)
    whole = KMeans(n_init=1, **parameters).fit(series, sample_weight=weights)
    part = KMeans(n_init=1, **parameters).fit(series[rows], sample_weight=weights[rows], comm=comm)
    assert part.cluster_centers_.tobytes() == whole.cluster_centers_.tobytes()
    assert (part.inertia_, part.scores_) == (whole.inertia_, whole.scores_)
    np.testing.assert_array_equal(part.labels_, whole.labels_[rows])
    assert part.score(series[rows], comm=comm) == whole.score(series)


def test_a_drawn_seed_is_shared_and_all_labels_are_saved(comm, tmp_path):
    path, rows = comm.bcast(tmp_path / "model.h5"), own_rows(comm)
    model = KMeans(n_init=1, random_state=None).fit(WALKS[rows], comm=comm)
    model.save(path, comm=comm)
    np.testing.assert_array_equal(load(path).labels_, model.predict(WALKS))
    assert load(path).ids_.tolist() == [str(row) for row in range(41)]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"X": [["a"] * 12]}, "cannot be read as real numbers"),
        ({"X": [[0] * 11 + [np.inf]]}, r"X\[0, 11\] on rank \d+ is inf"),
        ({"X": WALKS[:, :5]}, r"has shape \(41, 5\) on rank"),
        ({"sample_weight": 2}, "gives sample_weight"),
        ({"n_clusters": 4}, "has other parameters"),
        ({"n_clusters": 0}, "n_clusters takes"),
    ],
)
def test_a_mistake_on_one_rank_raises_on_all(comm, mistake, message):
    if comm.size == 1:
        pytest.skip("needs a second rank")
    given = {"X": WALKS, "n_clusters": 3} | (mistake if comm.rank == comm.size - 1 else {})
    with pytest.raises(UserError, match=message):
        KMeans(given.pop("n_clusters")).fit(**given, comm=comm)


def test_fits_leave_no_communicator_or_thread(comm):
    def next_handles():
        copies = [comm.Dup() for _ in range(4)]
        handles = {copy.py2f() for copy in copies}
        for copy in reversed(copies):
            copy.Free()
        return handles

    before = next_handles(), threading.active_count()
    KMeans(2, n_init=1).fit(WALKS, comm=comm)
    with pytest.raises(UserError):
        KMeans(42).fit(WALKS, comm=comm)
    assert (next_handles(), threading.active_count()) == before


def test_a_rank_without_rows_treats_periods_as_the_others_do(comm, tmp_path):
    np.save(path := tmp_path / f"{comm.rank}.npy", np.where(np.eye(41, 12), np.nan, WALKS))
    samples = read(path, period=6)
    whole = KMeans(n_init=1).fit(samples)
    is_last = comm.rank == comm.size - 1
    part = KMeans(n_init=1).fit(samples if is_last else [], comm=comm)
    assert part.cluster_centers_.tobytes() == whole.cluster_centers_.tobytes()
    assert part.to_frame().shape == (len(samples) if is_last else 0, whole.to_frame().shape[1])
    if comm.size > 1:
        with pytest.raises(UserError, match="read in another way"):
            KMeans().fit(
                samples if is_last else pd.DataFrame(samples.values, columns=samples.attribute_names),
                comm=comm,
            )
