"""Write any input as an HDF5 sample file, which runs then read in place."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from tsclust.commands.arguments import add_settings
from tsclust.errors import Key, UserError
from tsclust.io.atomic import check_target, scratch_folder, sweep
from tsclust.io.input.divided_sample_file import divided_writer
from tsclust.io.input.formats import locate
from tsclust.io.input.opening import (
    describe_reading,
    open_converted,
    open_samples,
    unfinished_file,
    write_converted,
)
from tsclust.io.input.periods import arranged
from tsclust.io.input.sample_file import describe_copy
from tsclust.io.input.source import Source
from tsclust.parallel.group import Group
from tsclust.settings import InputSettings, read_sections, validate_section


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="OUT.h5", help="the sample file to write")
    add_settings(parser, "input")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT.h5 if it exists")


def main(arguments: argparse.Namespace, world: Group) -> int:
    target = Path(arguments.out)
    settings = world.on_root(lambda: _settings(arguments))
    location = world.on_root(lambda: locate(settings))
    with world.agreed():
        source = Source(settings, checks_whole=world.is_root) if location.is_array else None
    world.on_root(lambda: _check(target, source.files if source else location.files, arguments.overwrite))
    if settings.period is not None:
        _copy_periods(settings, target, world)
        return 0
    if source:
        source = arranged(source, settings)
        _copy(source, target, world)
    else:
        write_converted(settings, location, target, world)
    world.on_root(lambda: _report(source or open_converted(target, settings, location), target))
    return 0


def _settings(arguments: argparse.Namespace) -> InputSettings:
    if "=" in arguments.out or Path(arguments.out).suffix.lower() not in (".h5", ".hdf5", ".hdf"):
        problem = f"{arguments.out} is no name for the sample file. Write: convert OUT.h5 "
        raise UserError(problem, Key("input.path"), "=FILE")
    return validate_section(InputSettings, read_sections(arguments.settings)["input"])


def _check(target: Path, inputs: list[Path], overwrite: bool) -> None:
    if target.exists() and any(map(target.samefile, inputs)):
        raise UserError(f"{target} is read as input, so it cannot be replaced. Choose another name.")
    check_target(target, overwrite)


def _copy(source: Source, target: Path, world: Group) -> None:
    """Write the chosen part of an array. Collective."""
    with unfinished_file(target, world) as path:
        with divided_writer(path, world) as writer, world.agreed(), source.watched():
            writer.copy(source)
            source.check_unchanged()
        world.on_root(lambda: describe_copy(path, source, {}))


def _copy_periods(settings: InputSettings, target: Path, world: Group) -> None:
    """Write each period as a sample, and report it. Those of only zeros keep their values. Collective."""
    settings = settings.model_copy(update={"zero_periods": "keep"})
    series = target.with_name(f"{target.name}-series")  # names the folder for a table's uncut series
    with ExitStack() as stack:
        world.on_root(lambda: sweep(series))
        folder = world.on_root(lambda: stack.enter_context(scratch_folder(beside=series)))
        periods = open_samples(settings, folder, world, say=lambda line: None)
        _copy(periods, target, world)
        world.on_root(lambda: _report(periods, target))


def _report(source: Source, target: Path) -> None:
    print(*describe_reading(source), f"Wrote {target}: {source.shape_in_words}", sep="\n")
