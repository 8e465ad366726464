"""Opens any input as samples that every rank can read by hyperslab."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from tsclust import __version__
from tsclust.errors import UserError
from tsclust.io.atomic import make_writable_folder, sweep
from tsclust.io.input.formats import Location, locate
from tsclust.io.input.sample_file import CONVERTED, read_mark
from tsclust.io.input.source import Source
from tsclust.parallel.group import Group
from tsclust.passwords import without_passwords
from tsclust.settings import InputSettings


def open_samples(
    settings: InputSettings,
    folder: Path,
    world: Group,
    say: Callable[[str], None],
    resuming: bool = False,
    attributes: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
) -> Source:
    """Collective. Arrays are opened in place. The root converts a table to a file in `folder`.

    That file is used again while the table and the settings are unchanged; a query's, only when `resuming`.
    Given the `attributes` and `channels` of a fitted model, the source has just those, in that order
    (see `Source.matching`), whatever else the table holds.
    """
    location = world.on_root(lambda: locate(settings))
    converted, is_reused = folder / CONVERTED, False
    if not location.is_array:
        with world.agreed(), world.idle_barrier():
            if world.is_root:
                wanted = (list(attributes or ()), list(channels or ()))
                is_reused = _convert(settings, location, converted, resuming, wanted)
    with world.agreed():
        source = Source(settings) if location.is_array else open_converted(converted, settings, location)
        source = source.matching(attributes, channels)
    if world.is_root and (not location.is_array or settings.axes or len(source.notes) > 1):
        for line in account(source) + [f"  unchanged since it was converted to {converted}"] * is_reused:
            say(line)
    return source


def open_converted(path: Path, settings: InputSettings, location: Location) -> Source:
    return Source(InputSettings(path=str(path)), without_passwords(settings.path), location.files)


def account(source: Source) -> list[str]:
    """How the input was read, in lines for the terminal."""
    first = [
        name.decode(errors="replace") for name in source.ids(range(min(source.sample_count, 3))).tolist()
    ]
    lines = [*source.notes, f"ids: {', '.join(first)}{', ...' * (source.sample_count > 3)}"]
    shown = ["".join(letter if letter.isprintable() else " " for letter in line) for line in lines]
    return [f"Read {shown[0]}", *(f"  {line}" for line in shown[1:])]


def _convert(
    settings: InputSettings,
    location: Location,
    target: Path,
    resuming: bool,
    wanted: tuple[list[str], list[str]],
) -> bool:
    """Returns whether the file was there already."""
    is_query = location.format == "database"
    states = [(path.resolve(), path.stat()) for path in location.files if not is_query]
    stamps = [(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for path, state in states]
    key = hashlib.sha256(ascii((__version__, settings.model_dump(), stamps, wanted)).encode()).hexdigest()
    if (resuming or not is_query) and read_mark(target, "conversion_key") == key:
        return True
    if target.resolve() in (path.resolve() for path in location.files):
        raise UserError(f"{target} is part of the input, and would be replaced. Choose another output.dir.")
    from tsclust.io.input.tables.columns import Wanted
    from tsclust.io.input.tables.conversion import convert_table

    make_writable_folder(target.parent, "output.dir:")
    sweep(target)
    convert_table(settings, location, target, Wanted(*wanted), conversion_key=key)
    return False
