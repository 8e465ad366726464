"""Show how the input is read, its gaps, the range of each attribute, and the memory a run needs."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from tsclust.commands.arguments import add_settings
from tsclust.errors import UserError
from tsclust.io.atomic import scratch_folder
from tsclust.io.input.facts import Facts, gather_facts
from tsclust.io.input.opening import describe_reading, open_samples
from tsclust.io.input.source import Source
from tsclust.parallel.group import Group
from tsclust.parallel.memory import size_in_words
from tsclust.parallel.threads import usable_cores
from tsclust.pipeline.loading import job_shape_of
from tsclust.settings import Settings, read_sections, settings_of

SHOWN_ATTRIBUTES = 20
TYPICAL_K = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, "input")
    parser.add_argument("--ranks", type=int, metavar="N", help="estimate the memory for this many ranks")
    parser.add_argument("--all", action="store_true", help="list every attribute")


def main(arguments: argparse.Namespace, world: Group) -> int:
    with world.agreed(), world.idle_barrier():
        if world.is_root:
            _inspect(arguments, world.size if arguments.ranks is None else arguments.ranks)
    return 0


def _inspect(arguments: argparse.Namespace, ranks: int) -> None:
    sections = read_sections(arguments.settings)
    settings = settings_of(sections | {"cluster": _for_estimate(sections["cluster"])})
    if ranks < 1:
        raise UserError("--ranks takes a whole number from 1.")
    with scratch_folder() as folder:
        source = open_samples(settings.input, folder, Group(), say=lambda line: None, output=settings.output)
        with source.watched():
            facts = gather_facts(source)
            reading = describe_reading(source)
            gaps = list(_gaps(facts, source))
            source.check_unchanged()
            print(*reading, f"Shape: {source.shape_in_words}", *gaps, sep="\n")
            print(_memory(source, settings, ranks), "", *_ranges(facts, arguments.all), sep="\n")


def _for_estimate(cluster: dict[str, Any]) -> dict[str, Any]:
    """Return the `cluster` section with a k to estimate the memory for: this command requires none."""
    shares, k = cluster.get("shares"), cluster.get("k")
    if not k and isinstance(shares, list):
        k = len(shares)
    return cluster | {"k": k or TYPICAL_K}


def _gaps(facts: Facts, source: Source) -> Iterator[str]:
    if not facts.flaws:
        yield "Gaps: none"
        return
    yield f"Gaps: {facts.gaps.sum():,} of {source.sample_count * len(facts.names):,} values"
    for flaw, (count, row, column) in facts.flaws.items():
        yield f"  {flaw}: {count:,} of {source.sample_count:,} samples, first {source.place(row, column)}"
    if source.is_time_axis and facts.shortest < facts.longest:
        yield f"  up to their last value, the series have {facts.shortest:,} to {facts.longest:,} steps"


def _memory(source: Source, settings: Settings, ranks: int) -> str:
    parallel = settings.parallel
    threads = parallel.threads if isinstance(parallel.threads, int) else max(1, len(usable_cores()) // ranks)
    load = job_shape_of(
        source, -(-source.sample_count // max(1, ranks // parallel.attribute_split)), settings, threads
    )
    total, data, least = map(size_in_words, (load.peak_bytes, load.needs.data, load.needs.least))
    return (
        f"Memory: about {total} a rank for k={settings.cluster.ks[-1]} with --ranks {ranks}, of which {data} "
        f"is data; streamed, it runs with parallel.memory={least} or more"
    )


def _ranges(facts: Facts, show_all: bool) -> Iterator[str]:
    shown = np.arange(len(facts.names))
    if not show_all and len(shown) > SHOWN_ATTRIBUTES:  # the first, the last, and those that stand out
        spreads = np.nan_to_num(facts.spreads)
        extremes = [spreads.argmin(), spreads.argmax(), facts.gaps.argmax()]
        shown = np.unique([*shown[: SHOWN_ATTRIBUTES - 6], *shown[-3:], *extremes])
    names = ["".join(filter(str.isprintable, facts.names[column]))[:40] for column in shown]
    width = max(len("attribute"), *map(len, names))
    yield f"{'attribute':<{width}}" + "".join(
        f"{title:>13}" for title in ("least", "mean", "greatest", "spread", "gaps")
    )
    for name, column in zip(names, shown, strict=True):
        figures = (part[column] for part in (facts.least, facts.means, facts.greatest, facts.spreads))
        cells = [f"{figure:.6g}" if np.isfinite(figure) else "-" for figure in figures]
        cells.append(f"{facts.gaps[column]:,}")
        yield f"{name:<{width}}" + "".join(f"{cell:>13}" for cell in cells)
    if len(shown) < len(facts.names):
        yield f"{len(facts.names) - len(shown):,} more are listed by --all"
