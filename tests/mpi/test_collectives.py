"""Each collective against what every rank can work out alone, on all ranks and on one."""

import numpy as np
import pytest

from tsclust.errors import Key, UserError
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.parallel.shares import part_by_work

from jobs import block_of, world

pytestmark = pytest.mark.mpi


@pytest.fixture(params=["all ranks", "one rank"])
def group(request):
    return world() if request.param == "all ranks" else Group()


def rows_of(rank, dtype, shape):
    """Rank 1 has no rows. The others' are not contiguous."""
    count = 0 if rank == 1 else 5 + 3 * rank
    return np.random.default_rng(rank).integers(1000, size=(2 * count, *shape)).astype(dtype)[::2]


def test_flags_and_counts(group):
    group.barrier()
    assert group.any(group.rank == group.size - 1) is True
    assert group.any(False) is False
    counts = [2**33 * (rank % 3) for rank in range(group.size)]
    start = sum(counts[: group.rank])
    assert group.number(counts[group.rank]) == (range(start, start + counts[group.rank]), sum(counts))


def test_long_arrays_go_in_pieces(group, monkeypatch):
    monkeypatch.setattr("tsclust.parallel.mpi.LONGEST_REDUCTION", 4)
    monkeypatch.setattr("tsclust.parallel.mpi.LONGEST_BROADCAST", 4)
    arrays = np.random.default_rng(0).integers(-99, 99, (group.size, 3, 5))
    own = arrays[group.rank].copy()
    assert np.array_equal(group.exscan(own), arrays[: group.rank].sum(axis=0))
    assert np.array_equal(own, arrays[group.rank])
    assert np.array_equal(group.allreduce(own.copy(), "min"), arrays.min(axis=0))
    assert np.array_equal(group.broadcast(own, root=group.size - 1), arrays[-1])


@pytest.mark.parametrize(("dtype", "shape"), [("f4", (2, 3)), ("S3", ()), ("M8[s]", ()), ("i8", (0,))])
def test_rows_are_gathered_in_rank_order(group, dtype, shape):
    own = rows_of(group.rank, dtype, shape)
    expected = np.concatenate([rows_of(rank, dtype, shape) for rank in range(group.size)])
    np.testing.assert_array_equal(group.allgatherv(own), expected, strict=True)
    on_root = group.gatherv(own)
    assert np.array_equal(on_root, expected) if group.is_root else on_root is None


@pytest.mark.parametrize("round_bytes", [20, 300, 10**6])
def test_rows_are_exchanged_in_order_and_in_bounded_rounds(group, round_bytes):
    counts = np.random.default_rng(1).integers(30, size=(group.size, group.size))
    counts[1:2] = counts[:, 2:3] = 0

    def message(sender, receiver):
        return [[sender, receiver, index] for index in range(counts[sender, receiver])]

    rows = np.array([row for rank in range(group.size) for row in message(group.rank, rank)]).reshape(-1, 3)
    arrived = [[] for _ in range(group.size)]
    for received, from_each in group.alltoallv(rows.astype(np.int64), counts[group.rank], round_bytes):
        assert received.nbytes <= round_bytes + 24 * group.size
        for sender, part in enumerate(np.split(received, np.cumsum(from_each)[:-1])):
            arrived[sender] += part.tolist()
    assert arrived == [message(sender, group.rank) for sender in range(group.size)]


def test_objects_keep_rank_order(group):
    ranks = list(range(group.size))
    assert group.allreduce_object([group.rank], lambda earlier, later: earlier + later) == ranks
    assert group.gather(group.rank) == (ranks if group.is_root else None)
    streamed = group.stream_to_root({"values": np.full(10**5, group.rank)} for _ in range(2))
    assert [piece["values"][-1] for piece in streamed] == (sorted(2 * ranks) if group.is_root else [])


def test_the_lowest_ranks_error_reaches_all(group):
    first = group.size // 2
    with pytest.raises(UserError, match=f"on rank {first}") as caught, group.agreed():
        if group.rank >= first:
            raise UserError(Key("cluster.k"), f" is wrong on rank {group.rank}")
    assert caught.value.key == "cluster.k"

    def refuse():
        raise UserError(f"on rank {group.rank}")

    with pytest.raises(UserError, match="on rank 0"):
        group.on_root(refuse)


def test_agreeing_and_acting_on_the_root_take_one_call_each():
    group = world()
    with group.agreed():
        pass
    assert group.on_root(lambda: group.rank + 5) == 5
    assert group.traffic[1:].tolist() == [2, 8]


@pytest.mark.parametrize("count", [1, 6, 50])
def test_the_highest_scores_have_ties_by_row(group, count):
    scores = np.random.default_rng(2).integers(4, size=40).astype(float)
    block = block_of(scores, grid=Grid(group, threads=1))
    rows, found = block.highest(scores[block.rows], count)
    assert rows.tolist() == sorted(range(40), key=lambda row: -scores[row])[:count]
    assert np.array_equal(found, scores[rows])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gathered_samples_keep_their_bits(group, dtype):
    samples = np.random.default_rng(3).normal(size=(9, 3)).astype(dtype)
    samples[8] = -0.0, np.nan, 1e-42
    rows = np.array([8, 0, 4, 8])
    found = block_of(samples, grid=Grid(group, threads=1)).gather(rows)
    assert found.tobytes() == samples[rows].astype(np.float64).tobytes()


def test_rows_are_divided_by_their_work(group):
    work = np.random.default_rng(4).integers(1, 20, 50 * group.size).astype(float)
    shares = np.arange(1.0, group.size + 1)
    rows = part_by_work(work[50 * group.rank :][:50], shares, group)
    assert abs(work[rows].sum() - work.sum() * shares[group.rank] / shares.sum()) < 20
    assert group.number(len(rows)) == (rows, len(work))
