"""`parallel.device=gpu` as users give it."""

import json
import sys
from unittest.mock import Mock

import pytest

from jobs import MPIRUN, random_walks, read_result, tsclust, write_samples

JOB = "input.path=walks.h5", "cluster.k=3", "cluster.restarts=1", "cluster.max_iter=4"
GPU = "parallel.device=gpu"


@pytest.fixture(autouse=True)
def _samples(tmp_path):
    write_samples(tmp_path / "walks.h5", random_walks(90, 8)[:, :, 0])


def assert_same(first, second, names=("labels", "distances", "centroids")):
    first, second = read_result(first), read_result(second)
    assert all(first[name].tobytes() == second[name].tobytes() for name in names)


@pytest.mark.gpu
def test_run_and_predict_write_the_cpus_result(command, tmp_path):
    for device in ("cpu", "gpu"):
        words = f"parallel.device={device}", "output.all_distances=true"
        assert command("run", *JOB, *words, f"output.dir={device}")[0] == 0
        assert command("predict", "cpu", JOB[0], *words, f"output.dir=new-{device}")[0] == 0
    for prefix in ("", "new-"):
        assert_same(f"{prefix}cpu", f"{prefix}gpu", ("labels", "distances", "centroids", "all_distances"))
        cpu, gpu = (
            json.loads((tmp_path / f"{prefix}{name}/summary.json").read_text()) for name in ("cpu", "gpu")
        )
        assert cpu["device"] == "cpu" != gpu["device"]
        assert cpu["scores"] == gpu["scores"]


@pytest.mark.gpu
@pytest.mark.skipif(not MPIRUN, reason="there is no mpirun")
def test_two_ranks_share_a_gpu(command, tmp_path):
    assert command("run", *JOB, "output.dir=cpu")[0] == 0
    done = tsclust("run", *JOB, GPU, "output.dir=gpu", ranks=2, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert_same("cpu", "gpu")


@pytest.mark.gpu
def test_a_full_gpu_gets_one_line_of_advice(command, monkeypatch, tmp_path):
    import torch

    failure = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
    monkeypatch.setattr("tsclust.metrics.gpu.card.Card.upload", Mock(side_effect=failure))
    status, _, error = command("run", *JOB, GPU)
    assert status == 1 and error.count("\n") == 1 and "Use more GPUs" in error
    assert not (tmp_path / "results/result.h5").exists()


@pytest.mark.parametrize("metric", ["msm", "shape", "consensus"])
def test_a_metric_without_kernels_is_refused(command, metric):
    status, _, error = command("run", *JOB, GPU, f"cluster.metric={metric}")
    assert status == 2 and f"{metric} does not run on a GPU" in error


@pytest.mark.skipif(not MPIRUN, reason="there is no mpirun")
def test_an_attribute_split_is_refused_once(tmp_path):
    done = tsclust("run", *JOB, GPU, "parallel.attribute_split=2", ranks=2, cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.count("takes whole samples") == 1


def test_without_the_extra_the_run_is_refused_before_it_writes(command, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "triton", None)
    status, _, error = command("run", *JOB, GPU)
    assert status == 2 and "Install the extra `gpu`" in error
    assert not (tmp_path / "results").exists()


@pytest.mark.gpu
def test_without_a_gpu_the_run_is_refused(tmp_path):
    done = tsclust("run", *JOB, GPU, cwd=tmp_path, env={"TRITON_INTERPRET": "0", "CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 2 and "parallel.device=cpu" in done.stderr and "Traceback" not in done.stderr
