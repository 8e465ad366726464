"""Cluster the samples, and write the result to `output.dir`.

tsclust run configs/run.yaml cluster.k=12
mpirun -n 64 python -m tsclust configs/run.yaml
"""

import argparse
import hashlib
import json
from functools import partial
from pathlib import Path

from tsclust import __version__
from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.clustering.search import SEEDINGS, Search
from tsclust.clustering.survey import survey
from tsclust.commands.arguments import add_settings
from tsclust.commands.opening import open_samples
from tsclust.commands.progress import shown
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.settings import Settings, load_settings
from tsclust.storage.blocks import read_block
from tsclust.storage.folder import OutputFolder
from tsclust.storage.outputs import Summary, write_outputs
from tsclust.storage.result import Description, read_centroids

STOP_WORDS = {"stable": "stable", "max_iter": "still moving (raise cluster.max_iter to go on)"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)


def main(arguments: argparse.Namespace, world: Group) -> int:
    stopwatch = Stopwatch()
    settings = world.on_root(lambda: load_settings(arguments.settings))
    grid = Grid(world, settings.parallel.attribute_split, settings.parallel.threads)
    with OutputFolder(settings.output, world).claimed() as folder:
        _run(settings, grid, folder, stopwatch)
    return 0


def _run(settings: Settings, grid: Grid, folder: OutputFolder, stopwatch: Stopwatch) -> None:
    world = grid.world
    say = partial(print, flush=True) if world.is_root else lambda _: None
    init = [] if settings.cluster.init in SEEDINGS else [Path(settings.cluster.init).expanduser()]
    given = world.on_root(lambda: read_centroids(*init)) if init else None
    source = open_samples(settings.input, folder.path, world, say)
    folder.check_spares([*source.files, *init])
    block = read_block(source, grid)
    with world.agreed():
        ids = source.ids(block.rows)
    found = survey(block, source.place)
    fingerprint = _fingerprint(settings, found.digest, given)
    search = Search(block, found, settings.cluster, source.place, given, stopwatch)
    folder.check_replaceable(fingerprint)

    say(f"tsclust {__version__}: {source.extent}; {_layout(grid)}")
    steps = search.steps()
    for _ in shown(steps, search.restarts, settings.cluster.max_iter) if world.is_root else steps:
        pass

    stopwatch.start("write")
    clustering = search.result()
    names = source.attribute_names, source.channel_names
    description = Description(
        source.samples, source.has_channel_axis, *names, settings.as_yaml(), fingerprint
    )

    def summarise() -> Summary:
        return _summary(clustering, source.samples, grid) | {
            "restarts": search.restarts,
            "seconds": stopwatch.slowest(world),
        }

    summary = write_outputs(folder.path, grid, ids, clustering, description, settings.output.csv, summarise)
    say(_closing_words(summary, folder.path))


def _fingerprint(settings: Settings, digest: str, given: Array | None) -> str:
    """Stands for all that shapes the result. Data and starting centroids count by content, not by path.

    Keys at their defaults are left out, so that a release that adds a key keeps the fingerprints.
    """
    ignored = {"input": {"path"}, "cluster": {"prune"} if given is None else {"prune", "init"}}
    shaping = settings.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
    sections = {name: shaping[name] for name in ("input", "preprocess", "cluster") if shaping.get(name)}
    hashed = hashlib.sha256(json.dumps([sections, digest], sort_keys=True).encode())
    hashed.update(b"" if given is None else given.tobytes())
    return hashed.hexdigest()[:32]


def _layout(grid: Grid) -> str:
    ranks = f"{grid.world.size} rank{'s' * (grid.world.size > 1)}"
    if grid.attributes.size > 1:
        ranks += f" ({grid.samples.size} by samples x {grid.attributes.size} by attributes)"
    return f"{ranks} x {grid.team.size} thread{'s' * (grid.team.size > 1)}, {grid.world.library}"


def _summary(clustering: Clustering, samples: int, grid: Grid) -> Summary:
    return {
        "k": len(clustering.counts),
        "samples": samples,
        "metric": clustering.model.geometry.metric,
        "inertia": clustering.inertia,
        "iterations": clustering.iterations,
        "stop_reason": clustering.stop_reason,
        "counts": clustering.counts.tolist(),
        "scores": {},
        "ranks": grid.world.size,
        "attribute_split": grid.attributes.size,
        "threads": grid.team.size,
        "mpi": grid.world.library,
        "version": __version__,
    }


def _closing_words(summary: Summary, folder: Path) -> str:
    seconds, counts = summary["seconds"], summary["counts"]
    phases = ", ".join(
        f"{name} {time:.2f}" for name, time in seconds.items() if name != "total" and time >= 0.005
    )
    sizes = (
        ", ".join(f"{count:,}" for count in counts)
        if len(counts) <= 12
        else f"{min(counts):,} to {max(counts):,}"
    )
    return (
        f"k={summary['k']}: inertia {summary['inertia']:.8g}, {STOP_WORDS[summary['stop_reason']]} "
        f"after {summary['iterations']} iteration{'s' * (summary['iterations'] != 1)}\n"
        f"Cluster sizes: {sizes}\n"
        f"Wrote {folder} in {seconds['total']:.2f} s ({phases})"
    )
