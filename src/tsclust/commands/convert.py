"""Write any input as an HDF5 sample file, which runs then read in place."""

import argparse
from pathlib import Path

from tsclust.commands.arguments import add_settings
from tsclust.errors import Key, UserError
from tsclust.io.atomic import check_target
from tsclust.io.input.formats import locate
from tsclust.io.input.opening import describe_reading, open_converted, write_converted
from tsclust.io.input.sample_file import sample_writer
from tsclust.io.input.source import Source
from tsclust.parallel.group import Group
from tsclust.settings import InputSettings, read_sections, validate_section


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="OUT.h5", help="the sample file to write")
    add_settings(parser, "input")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT.h5 if it exists")


def main(arguments: argparse.Namespace, world: Group) -> int:
    with world.agreed(), world.idle_barrier():
        if world.is_root:
            if "=" in arguments.out or Path(arguments.out).suffix.lower() not in (".h5", ".hdf5", ".hdf"):
                problem = f"{arguments.out} is no name for the sample file. Write: convert OUT.h5 "
                raise UserError(problem, Key("input.path"), "=FILE")
            settings = validate_section(InputSettings, read_sections(arguments.settings)["input"])
            _convert(settings, Path(arguments.out), arguments.overwrite)
    return 0


def _convert(settings: InputSettings, target: Path, overwrite: bool) -> None:
    location = locate(settings)
    source = Source(settings) if location.is_array else None
    if target.exists() and any(map(target.samefile, source.files if source else location.files)):
        raise UserError(f"{target} is read as input, so it cannot be replaced. Choose another name.")
    check_target(target, overwrite)
    if source:
        with source.watched(), sample_writer(target, source.sample_count) as writer:
            writer.copy(source)
            source.check_unchanged()
    else:
        write_converted(settings, location, target)
        source = open_converted(target, settings, location)
    print(*describe_reading(source), f"Wrote {target}: {source.shape_in_words}", sep="\n")
