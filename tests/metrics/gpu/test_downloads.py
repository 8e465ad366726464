"""What returns from the card, counted in bytes, and how ranks share cards."""

import socket
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from jobs import fit, metric_of, on_gpu, same_bits, search_of

pytestmark = pytest.mark.gpu
RANDOM = np.random.default_rng(0)


@pytest.fixture
def downloads(monkeypatch):
    """The size in bytes of each tensor that has become an array, or been copied into one."""
    import torch

    sizes = []
    to_array, from_array = torch.Tensor.numpy, torch.from_numpy

    def numpy(tensor):
        sizes.extend([tensor.nbytes] if is_ours() else [])
        return to_array(tensor)

    def from_numpy(array):
        sizes.extend([array.nbytes] if is_ours() else [])
        return from_array(array)

    def is_ours():  # Triton's interpreter makes arrays of tensors too.
        return sys._getframe(2).f_globals["__name__"].startswith("tsclust.")

    monkeypatch.setattr(torch.Tensor, "numpy", numpy)
    monkeypatch.setattr(torch, "from_numpy", from_numpy)
    return sizes


@pytest.mark.parametrize(
    ("metric", "is_weighted"),
    [({"metric": "euclidean"}, True), ({"metric": "cosine"}, False), ({"metric": "dtw", "window": 1}, True)],
)
def test_an_iteration_downloads_the_same_bytes_for_any_number_of_rows(downloads, metric, is_weighted):
    found = []
    for count in (100, 400):
        samples = RANDOM.normal(size=(count, 4))
        job = samples, 3, samples[:3], RANDOM.integers(3, size=count) / 3 if is_weighted else None
        settings = {**metric, "max_iter": 3, "restarts": 1}
        search = search_of(*job, grid=on_gpu(), **settings)
        totals = [sum(downloads) for _ in search.steps()]
        found.append(totals[1] - totals[0])
        assert same_bits(search.result(), fit(*job, **settings))
    assert 0 < found[0] == found[1]


@pytest.mark.parametrize("settings", [{}, {"metric": "dtw", "window": 1}])
def test_seeding_downloads_only_the_pairs_under_their_limits(downloads, settings):
    samples = RANDOM.normal(size=(50, 4))
    table = metric_of(samples, **settings).table(samples[:8], slice(None))
    limits = np.sort(table, axis=0)[1]
    starts, rows, costs = (
        metric_of(samples, grid=on_gpu(), **settings).assigner().candidate_gains(samples[:8], limits)
    )
    clusters = np.repeat(np.arange(8), np.diff(starts))
    assert sorted(zip(clusters, rows, strict=True)) == sorted(zip(*np.nonzero(table < limits), strict=True))
    assert (costs == table[clusters, rows]).all()
    assert sum(downloads) == 16 * len(rows) < table.nbytes / 2


def test_size_limits_download_a_label_a_row_and_the_open_pairs(downloads):
    samples, rows = RANDOM.normal(size=(90, 4)), np.arange(1, 90, 2, dtype=np.int32)
    weights, duals = RANDOM.uniform(1, 2, len(rows)), RANDOM.normal(size=8)
    table = metric_of(samples).table(samples[:8], slice(None))[:, rows]
    assigner = metric_of(samples, grid=on_gpu()).assigner()
    found = assigner.candidates(samples[:8], rows, weights, duals - 0.2, duals + 0.2)
    paid = table * weights + duals[:, None]
    is_open = paid - 0.2 <= paid.min(axis=0) + 0.2
    places, clusters = np.nonzero((is_open & (is_open.sum(axis=0) > 1)).T)
    assert (found.places.tolist(), found.clusters.tolist()) == (places.tolist(), clusters.tolist())
    assert (found.costs == table[clusters, places]).all() and (found.labels == paid.argmin(axis=0)).all()
    assert sum(downloads) == 4 * len(rows) + 16 * len(places) < table.nbytes / 2


@pytest.mark.parametrize(("others", "sharers"), [("BCD", 1), ("BAB", 2), ("AAA", 4)])
def test_a_cards_memory_is_divided_among_the_ranks_that_use_it(monkeypatch, others, sharers):
    """Each of a node's four ranks sees one GPU, the first, as under `--gpus-per-task=1`."""
    import torch
    import triton

    from tsclust.metrics.gpu import card, take_card

    monkeypatch.setattr(card, "INTERPRETED", False)
    monkeypatch.setattr(card, "open_card", card.open_card.__wrapped__)
    monkeypatch.setattr(card, "_chosen_gpu", lambda _: torch.device("cuda", 0))
    monkeypatch.setattr(
        torch.cuda,
        "get_device_properties",
        lambda _: SimpleNamespace(uuid="A", name="a card", multi_processor_count=1),
    )
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (8e9, 8e9))
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setenv("TRITON_CACHE_DIR", "")
    monkeypatch.delenv("TRITON_CACHE_DIR")
    shared_cache = triton.knobs.cache.dir
    grid = on_gpu()
    grid.device = grid.device._replace(node_rank=2)
    grid.node = SimpleNamespace(allgather=lambda own: [own, *others])
    grid.world = SimpleNamespace(size=4, agreed=grid.world.agreed)
    take_card(grid)
    assert card.open_card(grid.device).piece_bytes == int(8e9 / sharers * card.PIECE_SHARE)
    assert triton.knobs.cache.dir == f"{shared_cache}/{socket.gethostname()}-2"
