"""Shows how the time and each rank's memory grow with the rows of a streamed job, phase by phase.

    python benchmarks/large.py [--rows 100000000] [--ranks 2] [--set output.confidence=true]

It clusters many short rows, and a tenth of them, under a `parallel.memory` that holds their labels and ids
but not their values. `bytes a row` is the memory that the further rows have added. Each figure is the
highest of any rank. The seconds are those of the wall clock, so use no more ranks than there are idle cores.
The memory is the peak resident size within the phase. It needs Linux.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
AS_RANK = "--as-rank"
SETTINGS = ["cluster.k=8", "cluster.max_iter=5", "cluster.restarts=1", "parallel.threads=1"]
HEADINGS = ["s, tenth", "s, all", "growth", "CPU growth", "MB, tenth", "MB, all", "bytes a row"]


class Phases:
    """This process's wall seconds, CPU seconds and peak bytes in each phase."""

    def __init__(self):
        self.figures = {}
        self._phase = "read"
        self._since = time.monotonic(), time.process_time()

    def enter(self, phase):
        now = time.monotonic(), time.process_time()
        peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
        Path("/proc/self/clear_refs").write_text("5")  # This resets the peak to the present size.
        own = self.figures.setdefault(self._phase, {"wall": 0, "cpu": 0, "peak": 0})
        own["wall"] += now[0] - self._since[0]
        own["cpu"] += now[1] - self._since[1]
        own["peak"] = max(own["peak"], peak)
        self._phase = phase
        self._since = now


def run_as_rank(folder, words):
    """Run the job in this process, and leave its figures in the folder."""
    import tsclust.commands.run  # noqa: F401  The imports belong to no phase.
    from tsclust.cli import main as tsclust_main
    from tsclust.parallel.stopwatch import Stopwatch

    phases = Phases()
    start = Stopwatch.start

    def started(stopwatch, phase):
        phases.enter(phase)
        start(stopwatch, phase)

    Stopwatch.start = started
    sys.argv = ["tsclust", "run", *words]
    status = tsclust_main()
    phases.enter("end")
    with tempfile.NamedTemporaryFile("w", suffix=".json", dir=folder, delete=False) as file:
        json.dump(phases.figures, file)
    return status


def measure(rows, options):
    """Run one job, and return each phase's highest figures."""
    from ranks import Workload, input_of

    from tsclust.scaling.launchers import local_launcher
    from tsclust.scaling.study import overridden

    workload = Workload("profiles", rows, options.length, k=0, settings=[], ranks=options.ranks)
    path = input_of(workload, rows, options)
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        memory = math.ceil(options.row_bytes * rows / options.ranks / 1e6) + 1
        places = f"input.path={path}", f"output.dir={scratch}/results", f"parallel.memory={memory}MB"
        words = overridden(overridden(SETTINGS, *places), *options.set)
        launcher = [*local_launcher(options.launcher), "-n", str(options.ranks)]
        command = [*launcher, sys.executable, __file__, AS_RANK, scratch, *words]
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
        ranks = [json.loads(each.read_text()) for each in Path(scratch).glob("*.json")]
    return {
        phase: {name: max(rank[phase][name] for rank in ranks if phase in rank) for name in figures}
        for phase, figures in ranks[0].items()
    }


def table(tenth, whole, added_rows):
    """Return the two jobs side by side. `added_rows` is how many more rows a rank has in the whole."""
    lines = ["phase".ljust(11) + "".join(heading.rjust(12) for heading in HEADINGS)]
    for phase in (phase for phase in whole if phase in tenth):
        small, large = tenth[phase], whole[phase]
        cells = [
            f"{small['wall']:.2f}",
            f"{large['wall']:.2f}",
            f"{large['wall'] / small['wall']:.1f}",
            f"{large['cpu'] / small['cpu']:.1f}",
            f"{small['peak'] / 1e6:,.0f}",
            f"{large['peak'] / 1e6:,.0f}",
            f"{(large['peak'] - small['peak']) / added_rows:.0f}",
        ]
        lines.append(phase.ljust(11) + "".join(cell.rjust(12) for cell in cells))
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--length", type=int, default=16, help="of a row")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--row-bytes", type=int, default=128, help="of parallel.memory, for each row")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a further setting")
    parser.add_argument("--seed", type=int, default=1, help="of the data")
    parser.add_argument("--folder", type=Path, default=HERE / "data", help="for the data and the results")
    parser.add_argument("--launcher", help="by default this environment's mpirun")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    tenth, whole = (measure(rows, options) for rows in (options.rows // 10, options.rows))
    print(f"{options.rows:,} x {options.length}, -n {options.ranks}, {options.row_bytes} bytes a row allowed")
    print(table(tenth, whole, 0.9 * options.rows / options.ranks))


if __name__ == "__main__":
    if sys.argv[1:2] == [AS_RANK]:
        raise SystemExit(run_as_rank(sys.argv[2], sys.argv[3:]))
    main()
