"""The interpreter accepts more than the compiler does, and shows nothing of registers or rounding."""

import json
from pathlib import Path

import pytest

from jobs import PROJECT, python

pytestmark = pytest.mark.gpu
ESTIMATES = {"_label_likely", "_decide_ties"}
EXACT = {"_to_polar", "_list_due", "_true_costs", "_relabel", "_add_rows", "_keogh", "_fill"}


def test_every_kernel_compiles_for_an_h100():
    paths = f"{PROJECT / 'src'}:{PROJECT / 'tests'}"
    done = python(
        Path(__file__).with_name("compile_ahead.py"), env={"TRITON_INTERPRET": "0", "PYTHONPATH": paths}
    )
    assert done.returncode == 0, done.stderr
    kernels = [json.loads(line) for line in done.stdout.splitlines()]
    assert {kernel["kernel"] for kernel in kernels} == ESTIMATES | EXACT
    for kernel in kernels:
        assert kernel["spilled"] <= 256, kernel
        assert kernel["shared"] <= 99 * 1024, kernel  # what the smallest Ampere card gives a program
        assert kernel["tensor_cores"] if kernel["kernel"] in ESTIMATES else not kernel["fused"], kernel
