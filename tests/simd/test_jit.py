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


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda whole: whole[:999], lambda whole: whole[:-9] + bytes(9)]
)
def test_a_damaged_kernel_is_compiled_again(tmp_path, damage):
    cache = {"TSCLUST_CACHE_DIR": str(tmp_path)}
    python("-c", SUM, env=cache)
    (compiled,) = tmp_path.rglob("*.nbc")
    compiled.write_bytes(damaged := damage(compiled.read_bytes()))
    found = python("-c", SUM, env=cache)
    assert (found.stdout, found.stderr) == ("3.0\n", "")
    assert compiled.read_bytes() != damaged


def test_a_full_disk_leaves_the_kernel_in_memory(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    found = python("-B", "-c", limit + SUM, env={"TSCLUST_CACHE_DIR": str(tmp_path)})
    assert (found.stdout, found.stderr) == ("3.0\n", "")
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".nbc", ".partial")]


def test_a_changed_constant_of_a_callee_is_compiled_again(tmp_path):
    script = """
import sys, numpy
from tsclust.preprocess import validation
validation.MIXERS = (numpy.uint64(sys.argv[1]), numpy.uint64(3))
validation._mix_in_place(numbers := numpy.ones(1, numpy.uint64))
print(numbers[0])
"""
    found = [python("-c", script, factor, env={"TSCLUST_CACHE_DIR": str(tmp_path)}) for factor in (5, 7)]
    assert [each.stdout for each in found] == ["15\n", "21\n"]


def test_a_cached_kernel_serves_python_and_another_kernel_and_raises_its_errors(tmp_path):
    script = """
import sys
from tsclust.simd.jit import kernel

@kernel
def halved(number):
    if number % 2:
        raise ValueError("odd")
    return number // 2

@kernel
def quartered(number):
    return halved(halved(number))

print(halved(8), len(halved.signatures), quartered(8) if sys.argv[1] == "both" else "-", halved(6))
halved(1)
"""
    cache = {"TSCLUST_CACHE_DIR": str(tmp_path)}
    runs = [python("-c", script, calls, env=cache) for calls in ("one", "both")]
    assert [each.stdout for each in runs] == ["4 1 - 3\n", "4 0 2 3\n"]  # numba never saw the second load
    assert all(each.stderr.endswith("ValueError: odd\n") for each in runs)
