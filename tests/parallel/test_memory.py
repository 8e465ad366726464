import os
from types import SimpleNamespace

import psutil
import pytest

from tsclust.parallel import memory
from tsclust.parallel.group import Group
from tsclust.settings import ParallelSettings


class Node(Group):
    size = 4


def budget_from(limit):
    return pytest.approx(0.9 * (limit / Node.size - memory.PROGRAM_BYTES) - memory.BUFFER_BYTES)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Gives the automatic budget on a machine with 64 GB free and the given kernel files."""
    for name in os.environ:
        if name.startswith("SLURM_"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (psutil.RLIM_INFINITY,) * 2)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=64e9))

    def budget(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return memory.automatic_budget(Node(), tmp_path)

    return budget


def test_the_ranks_of_a_node_divide_its_free_memory(machine):
    assert machine({}) == pytest.approx(0.9 * 16e9 - memory.BUFFER_BYTES)


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/job/step\n",
            "sys/fs/cgroup/job/step/memory.max": "max\n",
            "sys/fs/cgroup/job/memory.max": "8000000000\n",
        },
        {
            "proc/self/cgroup": "5:cpu:/other\n4:memory:/hidden/by/the/container\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "8000000000\n",
        },
    ],
)
def test_the_tightest_cgroup_counts(machine, files):
    assert machine(files) == budget_from(8e9)


def test_a_limit_on_the_address_space_counts_less_what_is_in_use(machine, monkeypatch):
    limits = {psutil.RLIMIT_AS: 3e9, psutil.RLIMIT_DATA: psutil.RLIM_INFINITY}
    monkeypatch.setattr(psutil.Process, "rlimit", lambda _, kind: (limits[kind],) * 2)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(vms=1e9, data=1))
    assert machine({}) == budget_from(2e9 * Node.size)


def test_slurms_limits_count(machine, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")  # all of it
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "1000")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "8")
    assert machine({}) == budget_from(8000 * 2**20)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "4000")
    assert machine({}) == budget_from(4000 * 2**20)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    assert machine({}) == memory.LEAST_BUDGET


@pytest.mark.parametrize("count", [1, 999, 1001, 35_612_345, 99_999_999, 100_000_001, 7 * 10**12 + 1])
def test_a_size_in_words_is_enough_as_a_setting(count):
    assert count <= ParallelSettings(memory=memory.size_in_words(count)).memory <= 1.1 * count + 100
