"""The kernel cache, and the kernels as other CPUs get them."""

import platform

import pytest

from jobs import PROJECT, python

SUM = "import numpy; from tsclust.parallel.exact import *; print(from_digits(to_digits(numpy.ones(3))))"


def test_ranks_that_race_to_compile_leave_one_good_cache(tmp_path):
    cache = {"TSCLUST_CACHE_DIR": str(tmp_path)}
    assert python("-c", SUM, ranks=3, env=cache).stdout.count("3.0") == 3
    (compiled,) = tmp_path.rglob("*.nbc")
    written = compiled.stat().st_mtime_ns
    assert python("-c", SUM, env=cache).stdout == "3.0\n"
    assert compiled.stat().st_mtime_ns == written


def test_a_cache_that_cannot_be_written_is_no_obstacle():
    assert python("-c", SUM, env={"TSCLUST_CACHE_DIR": "/dev/null/cache"}).stdout == "3.0\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="picks x86 instruction sets")
def test_narrower_registers_give_the_same_bits():
    script = """
import sys; sys.path.insert(0, "tests")
from jobs import *
for settings, shape in ({}, {}), ({"metric": "dtw"}, {"shortest": 100}):
    result = fit(random_walks(300, 130, **shape), 33, restarts=1, **settings)
    print(result.inertia.hex(), result.model.centroids.sum().hex())
"""
    native = python("-c", script, cwd=PROJECT)
    plain = python("-c", script, cwd=PROJECT, env={"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2"})
    assert native.stdout == plain.stdout != "", plain.stderr
