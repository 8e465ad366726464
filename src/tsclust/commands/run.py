"""Cluster the samples, and write the result to `output.dir`.

tsclust run configs/run.yaml cluster.k=12
mpirun -n 64 python -m tsclust configs/run.yaml
"""

import argparse
import hashlib
import json
from pathlib import Path

from tsclust.arrays import Array
from tsclust.clustering.search import SEEDINGS, Search
from tsclust.clustering.survey import survey
from tsclust.commands.arguments import add_settings
from tsclust.commands.checkpoints import Checkpoints
from tsclust.commands.opening import open_samples
from tsclust.commands.progress import shown
from tsclust.commands.summary import closing_words, fit_words, opening_words, speaker, summary_of
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.settings import Settings, load_settings
from tsclust.storage.blocks import read_block
from tsclust.storage.folder import OutputFolder
from tsclust.storage.outputs import Summary, write_outputs
from tsclust.storage.result import Description, read_centroids


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)


def main(arguments: argparse.Namespace, world: Group) -> int:
    stopwatch = Stopwatch(world)
    settings = world.on_root(lambda: load_settings(arguments.settings))
    grid = Grid(world, settings.parallel.attribute_split, settings.parallel.threads)
    with OutputFolder(settings.output, world).claimed() as folder:
        checkpoints = Checkpoints(settings.checkpoint, folder, world)
        return checkpoints.guard(lambda: _run(settings, grid, folder, stopwatch, checkpoints))


def _run(
    settings: Settings, grid: Grid, folder: OutputFolder, stopwatch: Stopwatch, checkpoints: Checkpoints
) -> None:
    world, say = grid.world, speaker(grid.world)
    init = [] if settings.cluster.init in SEEDINGS else [Path(settings.cluster.init).expanduser()]
    given = world.on_root(lambda: read_centroids(*init)) if init else None
    source = open_samples(settings.input, folder.path, world, say, resuming=checkpoints.is_present)
    folder.check_spares([*source.files, *init])
    block = read_block(source, grid)
    with world.agreed():
        ids = source.ids(block.rows)
    found = survey(block, source.place)
    fingerprint = _fingerprint(settings, found.digest, given)
    search = Search(block, found, settings.cluster, source.place, given, stopwatch)
    folder.check_replaceable(fingerprint)

    say(opening_words(source, grid))
    steps = checkpoints.steps(search, fingerprint)
    for _ in shown(steps, search.restarts, settings.cluster.max_iter) if world.is_root else steps:
        pass

    stopwatch.start("write")
    clustering = search.result()
    names = source.attribute_names, source.channel_names
    description = Description(
        source.samples, source.has_channel_axis, *names, settings.as_yaml(), fingerprint
    )

    def summarise() -> Summary:
        return summary_of(clustering, source.samples, grid) | {
            "restarts": search.restarts,
            "balance": stopwatch.balance(block.count),
            "seconds": stopwatch.slowest(world),
        }

    summary = write_outputs(folder.path, grid, ids, clustering, description, settings.output.csv, summarise)
    say(fit_words(summary))
    say(closing_words(summary, folder.path))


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
