"""The clock must charge every MPI call. The costs here are so high that CPU time is lost in them."""

import ast
import json
import os

from jobs import PROJECT, python

BENCHMARKS = PROJECT / "benchmarks"
LATENCY = 1e6
JOB = """
import json, time
import numpy as np
from mpi4py import MPI
from tsclust.parallel.mpi import MpiGroup

MPI.Init_thread(MPI.THREAD_FUNNELED)
world = MpiGroup(MPI.COMM_WORLD)
rows = np.zeros((4, 100))
pair = world.split(world.rank // 2)

def idle():
    with world.idle_barrier():
        pass

def one_pair_is_late():
    if world.rank < 2:
        pair.barrier()
    world.barrier()

def write():
    file = MPI.File.Open(MPI.COMM_WORLD, "written", MPI.MODE_CREATE | MPI.MODE_WRONLY)
    file.Write_at_all(world.rank * rows.nbytes, rows)
    file.Close()

calls = {
    "barrier": world.barrier,
    "idle_barrier": idle,
    "subgroup": one_pair_is_late,
    "allreduce": lambda: world.allreduce(rows),
    "broadcast": lambda: world.broadcast(rows),
    "exscan": lambda: world.exscan(rows),
    "allgatherv": lambda: world.allgatherv(rows),
    "gatherv": lambda: world.gatherv(rows),
    "alltoallv": lambda: list(world.alltoallv(rows, np.ones(4, int))),
    "broadcast_object": lambda: world.broadcast_object(rows),
    "allgather": lambda: world.allgather(rows),
    "gather": lambda: world.gather(rows),
    "allreduce_object": lambda: world.allreduce_object(rows, np.add),
    "relay": lambda: world.relay(rows, len),
    "stream_to_root": lambda: list(world.stream_to_root([rows])),
    "file": write,
}
seconds = {}
for name, call in calls.items():
    world.barrier()
    started = time.perf_counter()
    call()
    seconds[name] = time.perf_counter() - started
everyone = world.gather(seconds)
if world.is_root:
    json.dump(everyone, open("seconds.json", "w"))
"""


MODEL = """
import json, mpi_costs as model
kinds = model.MPI.Intracomm, model.MPI.File, model.MPI.Win
pickled = *model.PKL5_COLLECTIVES, *model.SENDS, *model.RECEIVES
print(json.dumps([[name for kind in kinds for name in dir(kind)], [*model.CHARGED, *model.LOCAL], pickled]))
"""


def test_the_clock_knows_every_mpi_call_of_the_package():
    mpi_names, known, known_pickled = map(set, json.loads(python("-c", MODEL, cwd=BENCHMARKS).stdout))
    sources = [path.read_text() for path in (PROJECT / "src" / "tsclust" / "parallel").glob("*.py")]
    calls = {
        (ast.unparse(node.func.value), node.func.attr)
        for source in sources
        if "from mpi4py" in source
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    }
    pickled = {name for owner, name in calls if owner.endswith("_pickling")}
    plain = {
        name for owner, name in calls if name in mpi_names and (name[0].isupper() or "communicator" in owner)
    }
    assert {"Allreduce", "Ibarrier", "allgather"} <= plain <= known
    assert {"bcast"} <= pickled <= known_pickled


def test_each_collective_costs_its_messages_on_four_ranks(tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    paths = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    words = BENCHMARKS / "virtual_clock.py", f"--latency={LATENCY}", "job"
    job = python(*words, ranks=4, cwd=tmp_path, env={"PYTHONPATH": paths}, timeout=100)
    assert job.returncode == 0, job.stderr
    ranks = json.loads((tmp_path / "seconds.json").read_text())
    messages = {name: [round(rank[name] / LATENCY) for rank in ranks] for name in ranks[0]}
    assert messages.pop("relay") == [0, 1, 2, 3]
    assert messages.pop("stream_to_root") == [9, 2, 5, 8]  # The root asks each rank in turn.
    tree = 2
    expected = {"barrier": tree, "idle_barrier": tree, "exscan": tree, "subgroup": 1 + tree, "file": 3 * tree}
    expected |= {"alltoallv": 3 + 2 * tree + 3, "broadcast_object": 3 * tree, "gather": 2 * 3}
    assert messages == {name: [expected.get(name, 2 * tree)] * 4 for name in messages}


def test_a_workload_is_modelled_by_phase(tmp_path):
    words = "P4-long", "--ranks=2", "--scale=0.0003", "--file-latency=1000", f"--folder={tmp_path}"
    job = python(BENCHMARKS / "ranks.py", *words)
    assert job.returncode == 0, job.stderr
    heading, _, *lines = job.stdout.strip().split("\n\n")[-1].splitlines()
    assert heading.startswith("P4-long, -n 2, 300 samples")
    rows = {line.split()[0]: [float(cell.replace(",", "")) for cell in line.split()[1:]] for line in lines}
    seconds, collectives, _, _, file_calls, _ = rows["read"]
    assert collectives > 0 and seconds >= 1000 * file_calls > 0
    assert rows["iterate"][3] > 0


def test_a_workload_is_measured_by_the_wall_clock(tmp_path):
    words = "P1", "--ranks=2", "--scale=0.0003", "--real", "--repeats=1", f"--folder={tmp_path}"
    job = python(BENCHMARKS / "ranks.py", *words)
    assert job.returncode == 0, job.stderr
    heading, phases = job.stdout.strip().split("\n\n")[-1].splitlines()
    assert heading.startswith("P1, -n 2, 900 samples, measured")
    assert phases.startswith("read ")
    assert f"{phases.rpartition(', ')[2]} s" in heading
