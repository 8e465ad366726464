"""Compiles every kernel for an H100, with no GPU, and prints what each uses as lines of JSON.

The metrics run on the CPU's memory, but each launch stops at compilation. So the kernels get the very
types and specialisations that a run would give them.
"""

import json
import re
import subprocess
import tempfile

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from tsclust.metrics.centroid_rule import Moves
from tsclust.metrics.gpu import card
from tsclust.preprocess.validation import validate

from jobs import metric_of, on_gpu, random_walks

RUNS = [
    (random_walks(40, 300), {}),
    (random_walks(40, 1, dtype=np.float64), {}),
    (random_walks(40, 256), {"metric": "dtw", "window": 25}),
    (random_walks(40, 1), {"metric": "dtw"}),
    (random_walks(40, 7, channels=2, shortest=6, dtype=np.float64), {"metric": "dtw", "window": 1}),
]


class Hopper:
    """As much of a driver as compilation asks for."""

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


def describe(compiled):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(compiled.asm["cubin"])
        file.flush()
        dump = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        usage = dict(re.findall(r"([A-Z]+):(\d+)", subprocess.check_output(dump, text=True)))
    return {
        "kernel": compiled.name,
        "registers": int(usage["REG"]),
        "spilled": int(usage["STACK"]) + int(usage["LOCAL"]),
        "shared": compiled.metadata.shared,
        "fused": len(re.findall(r"fma\.\w+\.f(32|64)", compiled.asm["ptx"])),
        "tensor_cores": "wgmma" in compiled.asm["ptx"],
    }


def main():
    compiled, run = {}, triton.JITFunction.run

    def compile_only(function, *arguments, **options):
        kernel = run(function, *arguments, **options | {"warmup": True})
        compiled[kernel.hash] = kernel

    triton.runtime.driver.set_active(Hopper())
    triton.JITFunction.run = compile_only
    torch.Tensor.new_empty = torch.Tensor.new_zeros  # no kernel fills them
    card.open_card = lambda _: card.Card("none", torch.device("cpu"), 2**30, 2**30, 0, 132)
    for samples, settings in RUNS:
        metric = metric_of(samples, grid=on_gpu(), **settings)
        centroids = metric.as_centroids(metric.block.gather(np.arange(3)))
        rule = metric.centroid_rule(3, validate(metric.block, str).value_range)
        metric.assigner(rule).resident_labels(3).assign(centroids)
        labels = metric.assigner().assign(centroids)
        moves = Moves(np.arange(len(labels), dtype=np.int32), np.full_like(labels, -1), labels)
        rule.statistics(centroids, labels, moves)
    for kernel in compiled.values():
        print(json.dumps(describe(kernel)))


if __name__ == "__main__":
    main()
