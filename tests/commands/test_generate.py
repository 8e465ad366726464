import tracemalloc

import h5py
import numpy as np
import pytest

from tsclust.workloads import KINDS


def generated(command, kind, *options, path="data.h5"):
    assert command("generate", kind, path, "--samples", 3000, "--length", 64, *options)[0] == 0
    with h5py.File(path) as file:
        return file["samples"][...], file["classes"][...]


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_samples(command, kind):
    first, again, other = (generated(command, kind, "--seed", seed, "--overwrite")[0] for seed in (1, 1, 2))
    assert first.shape == (3000, 64)
    assert (first == again).all()
    assert (first != other).any()


def test_each_kind_has_its_stated_spread(command):
    sines, _ = generated(command, "sines", path="sines.h5")
    assert (sines.dtype, sines.min(), sines.max()) == (np.float64, 0, 1)
    assert generated(command, "noise", path="noise.h5")[0].var() == pytest.approx(1 / 12, rel=0.02)
    assert generated(command, "warped", path="warped.h5")[0].var(axis=1).mean() == pytest.approx(
        1.0625, rel=0.02
    )
    profiles, classes = generated(command, "profiles", "--groups", 2)
    within = 0.3**2 + 0.5**2 * (1 + ((1 + np.arange(1, 24)) ** -1.4).sum() / 2)
    assert profiles[classes == 0].var(axis=0).mean() == pytest.approx(within, rel=0.1)


def test_memory_does_not_follow_the_sample_count(command):
    tracemalloc.start()
    assert command("generate", "noise", "big.h5", "--samples", 300_000, "--length", 100)[0] == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 70e6  # of 120 MB


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--samples", 5], "--overwrite"),
        (["--samples", 0], "--samples takes"),
        (["--samples", 10**14, "--overwrite"], "free"),
    ],
)
def test_a_refusal_leaves_the_file(command, options, message):
    before, _ = generated(command, "noise")
    status, _, errors = command("generate", "noise", "data.h5", "--length", 8, *options)
    assert status == 2
    assert message in errors
    with h5py.File("data.h5") as file:
        assert (file["samples"][...] == before).all()
