"""Prints the shell commands that make srun start ranks in the way that this MPI library expects.

srun and the library must speak the same process management interface (PMI). A batch script runs
`eval "$(python -m tsclust.parallel.pmi)"` before srun. Variables that are already set are left as they are.
"""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

TYPE, INTEL_LIBRARY = "SLURM_MPI_TYPE", "I_MPI_PMI_LIBRARY"


def srun_variables(library: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables to add to the environment. `library` is the MPI library's version text."""
    if TYPE in environment or "CRAY" in library.upper():  # A Cray's Slurm has the right default.
        return {}
    if "Open MPI" in library:
        return {TYPE: "pmix" if "pmix" in _offered_types() else "pmi2"}
    if "Intel" in library:
        return _intel_variables(environment)
    return {TYPE: "pmix" if re.search(r"--with-pmi(x|=pmix)\b(?!=no)", library) else "pmi2"}


def _offered_types() -> str:
    listed = subprocess.run(["srun", "--mpi=list"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return os.fsdecode(listed.stdout)


def _intel_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Intel MPI loads Slurm's own PMI library, whose name decides the interface."""
    if given := environment.get(INTEL_LIBRARY):
        kind = re.search("pmi[2x]", Path(given).name)
        return {TYPE: kind[0]} if kind else {}
    prefix = Path(shutil.which("srun") or "/usr/bin/srun").resolve().parents[1]
    patterns = "lib*/libpmi2.so*", "lib*/*/libpmi2.so*"
    found = [path for pattern in patterns for path in sorted(prefix.glob(pattern))]
    return {TYPE: "pmi2", INTEL_LIBRARY: str(found[0])} if found else {TYPE: "pmi2"}


def main() -> None:
    import mpi4py

    mpi4py.rc.initialize = False
    from mpi4py import MPI

    for name, value in srun_variables(MPI.Get_library_version(), os.environ).items():
        print(f"export {name}={shlex.quote(value)}")


if __name__ == "__main__":
    main()
