"""Time one job on ever more ranks or nodes, and tabulate and plot it in `output.dir` (default: scaling).

tsclust scale configs/run.yaml --ranks 1,2,4
tsclust scale configs/run.yaml --nodes 1,2,4,8 --ranks-per-node 32 --sbatch="--partition=batch --time=20"
tsclust scale --collect scaling

Every point makes one fit, from the same start, with a fixed number of iterations.
"""

import argparse
import math
import re
from pathlib import Path

from tsclust.errors import Key, Remedy, UserError
from tsclust.io.atomic import make_writable_folder, scratch_folder
from tsclust.io.input.database_url import VARIABLE
from tsclust.io.input.opening import open_samples
from tsclust.metrics.registry import traits_of
from tsclust.parallel.group import Group
from tsclust.passwords import HIDDEN, passwords_in
from tsclust.scaling.collect import FILES, collect
from tsclust.scaling.launchers import local_launcher, run_here, submit
from tsclust.scaling.study import PLAN, Study, overridden
from tsclust.settings import Settings, read_sections, settings_of

LARGEST_COUNT = 1_000_000
# Nothing may end a fit before its iterations are done, or add to its time.
FIXED = (
    "cluster.restarts=1",
    "cluster.refine=false",
    "cluster.stability=0",
    "parallel.teams=false",
    "cluster.stop_reassigned=0",
    "cluster.tolerance=0",
    "checkpoint.every=off",
    "checkpoint.time_limit=off",
    "output.report=false",
)


def _count(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= LARGEST_COUNT:
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number from 1 to {LARGEST_COUNT:,}")
    return int(text)


def _counts(text: str) -> list[int]:
    return sorted({_count(word) for word in text.split(",")})


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is no number above zero")
    return float(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("settings", nargs="*", metavar="SETTINGS", help="those of `run`")
    add("--ranks", type=_counts, metavar="1,2,4", help="run here, with one thread a rank by default")
    add("--nodes", type=_counts, metavar="1,2,4", help="submit a Slurm job for each, and one that collects")
    add("--collect", type=Path, metavar="DIR", help="tabulate the runs that a study has finished")
    add("--weak", action="store_true", help="the largest point takes all samples, the others their share")
    add("--iterations", type=_count, default=20, metavar="N", help="unless the fit is stable sooner (20)")
    add("--repeats", type=_count, default=3, metavar="N", help="runs a point; the median counts (3)")
    add("--launcher", metavar="COMMAND", help="in place of mpirun, or of srun under --nodes")
    add("--ranks-per-node", type=_count, default=1, metavar="N", help="threads take the other cores (1)")
    add("--sbatch", default="", metavar="OPTIONS", help='such as --sbatch="--account=a --time=20"')
    add("--project", type=_counts, metavar="16,64", help="sizes to project (2 to 16 times the largest)")
    add("--latency", type=_positive, default=2.0, metavar="MICROSECONDS", help="for the projection (2)")
    add("--bandwidth", type=_positive, default=10.0, metavar="GB/S", help="for the projection (10)")


def main(arguments: argparse.Namespace, world: Group) -> int:
    if world.size > 1:
        raise UserError("`tsclust scale` starts its own ranks. Run it without mpirun or srun.")
    if sum(mode is not None for mode in (arguments.ranks, arguments.nodes, arguments.collect)) != 1:
        raise UserError("Give one of --ranks 1,2,4, --nodes 1,2,4 and --collect DIR.")
    if arguments.collect:
        return 0 if collect(arguments.collect.expanduser()) else 1
    given = read_sections(arguments.settings)
    settings = settings_of(given)
    if arguments.nodes:
        _check_no_password(arguments.settings, settings)
    folder = Path(settings.output.dir if "dir" in given["output"] else "scaling").expanduser()
    launcher = local_launcher(arguments.launcher) if arguments.ranks else []
    make_writable_folder(folder, Key("output.dir"))
    study = _plan(arguments, settings, folder)

    overrides = [f"cluster.max_iter={arguments.iterations}", *FIXED]
    if study.unit == "ranks" and settings.parallel.threads == "auto":
        overrides.append("parallel.threads=1")
    words = overridden(arguments.settings, *overrides)
    jobs = study.jobs(folder, words, takes_start=not traits_of(settings.cluster.metric).voters)
    _replace_plan(folder, study, settings.output.overwrite)
    if arguments.ranks:
        run_here(jobs, launcher)
        return 0 if collect(folder) else 1
    ids = submit(jobs, folder, arguments.ranks_per_node, arguments.sbatch, arguments.launcher)
    print(f"Submitted the jobs {', '.join(ids)}. The last writes {', '.join(FILES)} in {folder}")
    return 0


def _check_no_password(words: list[str], settings: Settings) -> None:
    """Refuse a password among the overrides. Slurm would keep it in the job scripts and its accounts."""
    overridden_keys = {word.partition("=")[0].strip() for word in words}
    passwords = {
        "input.path": passwords_in(re.sub(VARIABLE, HIDDEN, settings.input.path), ""),
        "input.query": passwords_in("", settings.input.query or ""),
    }
    for key, found in passwords.items():
        if found and key in overridden_keys:
            raise UserError(
                Key(key),
                " holds a password, which Slurm would store with each job's command. Move that setting into "
                "the settings file, or write the samples with `tsclust convert` first.",
            )


def _plan(arguments: argparse.Namespace, settings: Settings, folder: Path) -> Study:
    """Return the study's plan. The input is opened, so that a mistake shows before any job is queued."""
    sizes = arguments.ranks or arguments.nodes
    split = settings.parallel.attribute_split
    ranks = [size * (1 if arguments.ranks else arguments.ranks_per_node) for size in sizes]
    if misfits := [count for count in ranks if count % split]:
        raise UserError(
            Key("parallel.attribute_split"),
            f" is {split}, which does not divide {misfits[0]} ranks. Set ",
            Remedy({"parallel.attribute_split": math.gcd(split, *ranks)}),
            ".",
        )
    if arguments.weak and settings.input.rows:
        advice = " itself. Write the chosen rows with `tsclust convert` first."
        raise UserError("--weak sets ", Key("input.rows"), advice)
    with scratch_folder(beside=folder / PLAN) as scratch:
        samples = open_samples(settings.input, scratch, Group(), say=lambda line: None).sample_count
    return Study(
        kind="weak" if arguments.weak else "strong",
        unit="ranks" if arguments.ranks else "nodes",
        sizes=sizes,
        repeats=arguments.repeats,
        samples=samples,
        projected=arguments.project or [sizes[-1] * factor for factor in (2, 4, 8, 16)],
        latency=arguments.latency / 1e6,
        bandwidth=arguments.bandwidth * 1e9,
    )


def _replace_plan(folder: Path, study: Study, overwrite: bool) -> None:
    """Store the plan, and remove an earlier study's runs, which would be collected as this one's."""
    earlier = [path for name in FILES if (path := folder / name).exists()] + study.results(folder)
    if earlier and not overwrite:
        raise UserError(
            f"{earlier[0]} is of an earlier study. Choose another ",
            Key("output.dir"),
            ", or set ",
            Remedy({"output.overwrite": True}),
            " to replace it.",
        )
    for path in earlier:
        path.unlink()
    (folder / PLAN).write_text(study.model_dump_json(indent=2) + "\n", encoding="utf-8")
