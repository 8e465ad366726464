"""Every metric takes arrays in any layout, and never writes to them."""

import tracemalloc

import numpy as np
import pytest

import tsclust
from tsclust.metrics.registry import metric_names, traits_of

from jobs import random_walks

WALKS = random_walks(24, 12)[:, :, 0]


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def mapped(array, folder):
    np.save(folder / "walks.npy", array)
    return np.load(folder / "walks.npy", mmap_mode="r")


@pytest.mark.parametrize("metric", metric_names())
def test_any_layout_gives_the_results_of_a_plain_array(metric, tmp_path):
    def results(samples):
        model = tsclust.KMeans(2, metric=metric, n_init=1, max_iter=2, random_state=0)
        model.fit(samples, sample_weight=read_only(np.ones(len(samples))))
        found = [model.labels_, model.restored_centers_, model.predict(samples), model.transform(samples)]
        if traits_of(metric).is_pairwise:
            found += [
                tsclust.pairwise(samples, metric=metric),
                tsclust.pairwise(WALKS, samples, metric=metric),
            ]
        return [array.tobytes() for array in found]

    expected, fortran = results(WALKS.copy()), np.asfortranarray(WALKS)
    strided, backwards = np.repeat(WALKS, 2, axis=1)[:, ::2], WALKS[::-1].copy()[::-1]
    for samples in read_only(WALKS), mapped(WALKS, tmp_path), fortran, read_only(fortran), strided, backwards:
        assert results(samples) == expected


@pytest.mark.parametrize("metric", ["euclidean", "dtw"])
def test_a_read_only_array_is_not_copied(metric):
    samples = read_only(random_walks(4000, 1000)[:, :, 0])
    model = tsclust.KMeans(2, metric=metric, window=1, init=samples[:2], max_iter=0, threads=1)
    model.fit(samples[:600])  # compiling takes memory too
    model.predict(samples)
    tracemalloc.start()
    model.predict(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 4
