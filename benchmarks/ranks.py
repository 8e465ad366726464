"""Models how whole jobs scale to many ranks, on the virtual clock of `virtual_clock.py`.

    python benchmarks/ranks.py P1 P4-csv [--ranks 4 16] [--scale 0.01] [--set cluster.max_iter=5] [--real]

Each workload runs on one rank and on its many, with a thread a rank, default outputs and nothing streamed.
The speed-up compares `seconds.total` of the two summaries. A run that compiles kernels is repeated.
The figures are a model. With --real they are measured by the wall clock, which needs a core for each rank.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from virtual_clock import Costs, table

from tsclust.scaling.launchers import local_launcher
from tsclust.scaling.study import overridden
from tsclust.workloads import generate

HERE = Path(__file__).parent
COMMON = ["parallel.threads=1", "parallel.memory=1000GB", "cluster.restarts=1"]


class Workload(NamedTuple):
    kind: str
    samples: int  # A weak workload has this many for each rank.
    length: int
    k: int | str
    settings: list[str]
    ranks: int
    form: str = "h5"
    is_weak: bool = False


TWENTY = ["cluster.max_iter=20"]
TABLE = Workload("profiles", 1_000_000, 96, k=100, settings=TWENTY, ranks=16)
DTW = ["cluster.metric=dtw", "cluster.window=25", *TWENTY]
LONG = ["input.layout=long", "input.id=id", "input.time=step", "input.values=value", *TWENTY]
WORKLOADS = {
    "P1": Workload("profiles", 3_000_000, 300, k=100, settings=["cluster.max_iter=100"], ranks=64),
    "P2": Workload("warped", 100_000, 256, k=50, settings=DTW, ranks=64),
    "P3": TABLE._replace(k=4096),
    "P4-parquet": TABLE._replace(form="parquet"),
    "P4-csv": TABLE._replace(form="csv"),
    "P4-long": TABLE._replace(form="long.parquet", settings=LONG),
    "P5": Workload("profiles", 10_000, 48, k="2..21", settings=["cluster.restarts=4"], ranks=16),
    "P6": Workload("profiles", 50_000, 300, k=100, settings=["cluster.max_iter=30"], ranks=64, is_weak=True),
}


def frames(pieces, is_long):
    """Yield the samples as tables with an id: a row for each sample, or for each of its values."""
    import polars as pl

    first = 0
    for values, _ in pieces:
        count, length = values.shape
        ids = "S" + pl.int_range(first, first + count, eager=True).cast(pl.String).str.zfill(9)
        first += count
        if is_long:
            samples, steps = np.divmod(np.arange(values.size), length)
            yield pl.DataFrame({"id": ids.gather(samples), "step": steps, "value": values.ravel()})
        else:
            frame = pl.DataFrame(values, [f"x{step}" for step in range(length)], orient="row")
            yield frame.insert_column(0, ids.alias("id"))


def write_input(path, form, shape, pieces):
    if form == "h5":
        with h5py.File(path, "w") as file:
            dataset = file.create_dataset("samples", shape, np.float32)
            first = 0
            for values, _ in pieces:
                dataset[first : first + len(values)] = values
                first += len(values)
    elif form == "csv":
        with path.open("wb") as file:
            for index, frame in enumerate(frames(pieces, is_long=False)):
                frame.write_csv(file, include_header=index == 0)
    else:
        import polars as pl

        pl.concat(frames(pieces, is_long=form.startswith("long"))).write_parquet(path)


def input_of(workload, samples, options):
    """Return the path of the workload's data, which is generated once."""
    kind, length, form = workload.kind, workload.length, workload.form
    path = options.folder / f"{kind}-{samples}x{length}-seed{options.seed}.{form}"
    if not path.exists():
        partial = path.with_suffix(".partial")
        write_input(partial, form, (samples, length), generate(kind, samples, length, options.seed))
        partial.rename(path)
    return path


def modelled(launch, words, results, options):
    """Run a job on the virtual clock. Return its summary and a table of its phases."""
    costs = [f"--{name.replace('_', '-')}={getattr(options, name)}" for name in Costs._fields]
    report = results.with_name("clock.json")
    for _ in range(2):
        summary = summary_of(
            [*launch, HERE / "virtual_clock.py", *costs, f"--json={report}", *words], results
        )
        phases = json.loads(report.read_text())["phases"]
        if not any(phase.get("compiled") for phase in phases.values()):
            break
    return summary, table(phases)


def measured(launch, words, results, options):
    """Run a job several times. Return the summary of the median run, and a line of its phases."""
    summaries = [summary_of([*launch, "-m", *words], results) for _ in range(options.repeats)]
    summary = sorted(summaries, key=lambda each: each["seconds"]["total"])[(len(summaries) - 1) // 2]
    return summary, ", ".join(f"{phase} {seconds:.3f}" for phase, seconds in summary["seconds"].items())


def summary_of(command, results):
    shutil.rmtree(results, ignore_errors=True)
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    return json.loads((results / "summary.json").read_text())


def run(workload, ranks, options):
    """Run one job, and return what `modelled` or `measured` does."""
    samples = max(100, round(workload.samples * options.scale))
    k = min(workload.k, samples // 10) if isinstance(workload.k, int) else workload.k
    path = input_of(workload, samples * ranks if workload.is_weak else samples, options)
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        results = Path(scratch, "results")
        words = overridden(COMMON, f"input.path={path}", f"output.dir={results}", f"cluster.k={k}")
        words = ["tsclust", "run", *overridden(overridden(words, *workload.settings), *options.set)]
        launch = [*local_launcher(options.launcher), "-n", str(ranks), sys.executable]
        return (measured if options.real else modelled)(launch, words, results, options)


def study(name, options):
    workload = WORKLOADS[name]
    alone, how = None, "measured" if options.real else "modelled"
    for ranks in sorted({1, *(options.ranks or [workload.ranks])}):
        summary, phases = run(workload, ranks, options)
        total = summary["seconds"]["total"]
        alone = alone or total
        gain = f"efficiency {alone / total:.0%}" if workload.is_weak else f"speed-up {alone / total:.2f}"
        print(f"\n{name}, -n {ranks}, {summary['samples']:,} samples, {how}: total {total:.3f} s, {gain}")
        print(phases, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=" ".join(WORKLOADS) + " (default: all; P4 is all three)")
    parser.add_argument("--ranks", type=int, nargs="+", help="the rank counts, beside one")
    parser.add_argument("--scale", type=float, default=1, help="of the samples; k is at most a tenth of them")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a further setting")
    parser.add_argument("--seed", type=int, default=1, help="of the data")
    parser.add_argument("--folder", type=Path, default=HERE / "data", help="for the data and the results")
    parser.add_argument("--launcher", help="by default this environment's mpirun")
    parser.add_argument("--real", action="store_true", help="measure by the wall clock")
    parser.add_argument("--repeats", type=int, default=3, help="of each job under --real")
    for name, default in Costs._field_defaults.items():
        parser.add_argument("--" + name.replace("_", "-"), type=float, default=default)
    options = parser.parse_args()
    groups = {name: name.partition("-")[0] for name in WORKLOADS}
    if unknown := set(options.names) - {*groups, *groups.values()}:
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, group in groups.items():
        if not options.names or {name, group} & set(options.names):
            study(name, options)


if __name__ == "__main__":
    main()
