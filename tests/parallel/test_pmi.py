"""The choice of srun's interface. A script stands in for srun, and version texts for the libraries."""

import os

import pytest

from tsclust.parallel.pmi import srun_variables

MPICH = "MPICH Version: 4.2.0\nMPICH configure: --with-device=ch4:ofi"
CRAY = "MPI VERSION    : CRAY MPICH version 8.1.28.15 (ANL base 3.4a2)"
INTEL = "Intel(R) MPI Library 2021.11 for Linux* OS"


@pytest.fixture
def install_srun(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def install(offered):
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/srun").write_text(f"#!/bin/sh\necho {offered} >&2\n")
        (tmp_path / "bin/srun").chmod(0o755)

    return install


@pytest.mark.parametrize(
    ("library", "environment", "offered", "chosen"),
    [
        (MPICH, {}, "pmi2 pmix", "pmi2"),
        (f"{MPICH} --with-pmix=/usr", {}, "pmi2 pmix", "pmix"),
        (f"{MPICH} --with-pmix=no", {}, "pmi2 pmix", "pmi2"),
        (MPICH, {"SLURM_MPI_TYPE": "none"}, "pmi2", None),
        (CRAY, {}, "cray_shasta pmi2", None),
        ("Open MPI v4.1.4", {}, "pmi2 pmix_v4", "pmix"),
        ("Open MPI v4.1.4", {}, "pmi2", "pmi2"),
        (INTEL, {"I_MPI_PMI_LIBRARY": "/usr/lib/libpmi2.so"}, "pmi2", "pmi2"),
        (INTEL, {"I_MPI_PMI_LIBRARY": "/usr/lib/libpmi.so"}, "pmi2", None),
    ],
)
def test_the_interface_suits_the_library(install_srun, library, environment, offered, chosen):
    install_srun(offered)
    assert srun_variables(library, environment) == ({"SLURM_MPI_TYPE": chosen} if chosen else {})


def test_intel_mpi_is_given_the_library_beside_srun(install_srun, tmp_path):
    install_srun("pmi2")
    (tmp_path / "lib64").mkdir()
    (tmp_path / "lib64/libpmi2.so").touch()
    expected = {"SLURM_MPI_TYPE": "pmi2", "I_MPI_PMI_LIBRARY": str(tmp_path / "lib64/libpmi2.so")}
    assert srun_variables(INTEL, {}) == expected
