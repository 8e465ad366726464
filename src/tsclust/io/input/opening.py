"""Opens any input as samples that every rank can read by hyperslab."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tsclust import __version__
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.atomic import make_writable_folder, scratch_folder, sweep
from tsclust.io.input.changes import FileWatch
from tsclust.io.input.database_url import server_identity
from tsclust.io.input.formats import Location, locate
from tsclust.io.input.sample_file import CONVERTED, read_mark
from tsclust.io.input.source import Source
from tsclust.parallel.group import Group
from tsclust.passwords import without_passwords
from tsclust.settings import InputSettings

QUERY_PREFIX = "query:"  # begins the key of a converted file that holds the rows of a query


def open_samples(
    settings: InputSettings,
    folder: Path,
    world: Group,
    say: Callable[[str], None],
    resuming: bool = False,
    wanted: tuple[Sequence[str] | None, Sequence[str] | None] = (None, None),
) -> Source:
    """Open the input. Collective.

    An array is opened in place. The root converts a table to a sample file in `folder`, which is used again
    while the table and the settings are unchanged. A query's file is used again only when `resuming` a
    stopped job on the same database. `wanted` are a fitted model's attribute and channel names, which tell
    a table's readings from its other columns.
    """
    location = world.on_root(lambda: locate(settings))
    converted = folder / CONVERTED
    is_reused = False
    if not location.is_array:
        with world.agreed(), world.idle_barrier():
            if world.is_root:
                attributes, channels = wanted
                listed = (list(attributes or ()), list(channels or ()))
                is_reused = _convert_unless_current(settings, location, converted, resuming, listed)
    with world.agreed():
        if location.is_array:
            source = Source(settings, checks_whole=world.is_root)
        else:
            source = open_converted(converted, settings, location)
    if world.is_root and (not location.is_array or settings.axes or len(source.notes) > 1):
        for line in describe_reading(source):
            say(line)
        if is_reused and location.format == "database":
            say(f"  the rows that the stopped job fetched, from {converted}")
        elif is_reused:
            say(f"  unchanged since it was converted to {converted}")
    return source


def open_converted(path: Path, settings: InputSettings, location: Location) -> Source:
    """Open the sample file into which the table at `location` was converted."""
    origin = without_passwords(settings.path)
    return Source(InputSettings(path=str(path)), origin, location.files, checks_whole=False)


def describe_reading(source: Source) -> list[str]:
    """Return lines for the terminal that say how the input was read."""
    ids = [name.decode(errors="replace") for name in source.ids(range(min(source.sample_count, 3))).tolist()]
    if source.sample_count > len(ids):
        ids.append("...")
    lines = [*source.notes, f"ids: {', '.join(ids)}"]
    shown = ["".join(letter if letter.isprintable() else " " for letter in line) for line in lines]
    return [f"Read {shown[0]}", *(f"  {line}" for line in shown[1:])]


def write_converted(settings: InputSettings, location: Location, target: Path, **options: Any) -> None:
    """Convert a table into the sample file `target`, unless the table changes meanwhile.

    The `options` go to `convert_table`. A database needs no such check: one query sees one state of it.
    """
    watch = FileWatch([] if location.format == "database" else location.files)
    from tsclust.io.input.tables.conversion import convert_table

    sweep(target)
    with scratch_folder(beside=target) as folder:
        with watch.explaining_failures(), watch.explaining_bus_errors():
            convert_table(settings, location, folder / target.name, **options)
        watch.check()
        (folder / target.name).replace(target)


def _convert_unless_current(
    settings: InputSettings,
    location: Location,
    target: Path,
    resuming: bool,
    wanted: tuple[list[str], list[str]],
) -> bool:
    """Convert the table unless `target` already holds it, and return whether it did."""
    identity = (__version__, settings.model_dump(exclude_defaults=True), _table_identity(settings, location))
    key = hashlib.sha256(ascii((identity, wanted)).encode()).hexdigest()
    stored_key = read_mark(target, "conversion_key")
    if location.format == "database":
        key = QUERY_PREFIX + key
    if stored_key == key and (resuming or location.format != "database"):
        return True
    if resuming and str(stored_key).startswith(QUERY_PREFIX):  # those rows may be impossible to fetch again
        raise UserError(
            f"The stopped job in {target.parent} comes from other data or settings: it read another "
            "database, or read it in another way. Choose another ",
            Key("output.dir"),
            ", or set ",
            Remedy({"output.overwrite": True}),
            " to read the input afresh.",
        )
    if target.resolve() in (path.resolve() for path in location.files):
        problem = f"{target} is part of the input, and would be replaced. Choose another "
        raise UserError(problem, Key("output.dir"), ".")
    from tsclust.io.input.tables.columns import Wanted

    make_writable_folder(target.parent, Key("output.dir"))
    write_converted(settings, location, target, wanted=Wanted(*wanted), conversion_key=key)
    return False


def _table_identity(settings: InputSettings, location: Location) -> list[Any]:
    """Return what tells this table from any other: a database's address, or the files and their versions."""
    if location.format == "database":
        return [path.resolve() for path in location.files] or server_identity(settings.path)
    statuses = {path.resolve(): path.stat() for path in location.files}
    return [(path, own.st_size, own.st_mtime_ns, own.st_ctime_ns) for path, own in statuses.items()]
