"""Opens any input as samples that every rank can read by hyperslab."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from tsclust import __version__
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.atomic import make_writable_folder, scratch_folder, staged, sweep
from tsclust.io.background_flush import CacheFolder, is_unflushed, unmark
from tsclust.io.input.changes import FileWatch
from tsclust.io.input.database_url import server_identity
from tsclust.io.input.formats import Location, locate
from tsclust.io.input.periods import arranged
from tsclust.io.input.sample_file import CONVERTED, read_mark
from tsclust.io.input.source import Source
from tsclust.io.input.table_columns import Wanted
from tsclust.parallel.group import Group
from tsclust.parallel.threads import fair_thread_count
from tsclust.passwords import without_passwords
from tsclust.settings import InputSettings, OutputSettings

QUERY_PREFIX = "query:"  # begins the key of a converted file that holds the rows of a query
LEAST_DIVIDED_BYTES = 2**20  # The root converts a smaller table sooner than all ranks would.


def open_samples(
    settings: InputSettings,
    folder: Path | CacheFolder,
    world: Group,
    say: Callable[[str], None],
    resuming: bool = False,
    wanted: tuple[Sequence[str] | None, Sequence[str] | None] = (None, None),
    *,
    output: OutputSettings | None = None,
) -> Source:
    """Open the input. Collective.

    An array is opened in place. A table is converted to a sample file in `folder`, which is used again
    while the table and the settings are unchanged. A query's file is used again only when `resuming` a
    stopped job on the same database. `wanted` are a fitted model's attribute and channel names, which tell
    a table's readings from its other columns. Under `input.period`, the samples are the periods.
    The sample file also gets the columns that the `output` needs.

    If the `folder` is a `CacheFolder`, a job on one node goes on while the file is flushed. A query's
    rows may be impossible to fetch again, so they are always on disk first.
    """
    location = world.on_root(lambda: locate(settings))
    cache = folder if isinstance(folder, CacheFolder) else None
    converted = (folder.path if isinstance(folder, CacheFolder) else folder) / CONVERTED
    is_reused = False
    if not location.is_array:
        attributes, channels = wanted
        output = output or OutputSettings()
        listed = Wanted(
            attributes=list(attributes or ()) if settings.period is None else [],
            channels=list(channels or ()),
            described=output.describe or [],
            has_table=output.table is not None,
            rereads_rows=output.table is not None and location.format != "database" and not settings.period,
        )
        key = world.on_root(lambda: _key_unless_current(settings, location, converted, resuming, listed))
        is_reused = key is None
        if key:
            if location.format == "database" or world.spans_nodes():
                cache = None
            write_converted(settings, location, converted, world, listed, cache, conversion_key=key)
    with world.agreed():
        if location.is_array:
            source = Source(settings, checks_whole=world.is_root)
        else:
            source = open_converted(converted, settings, location)
        source = arranged(source, settings)
    if world.is_root and (not location.is_array or settings.axes or source.is_map or len(source.notes) > 1):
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


@contextmanager
def unfinished_file(target: Path, world: Group, cache: CacheFolder | None = None) -> Iterator[Path]:
    """Yield a path in a temporary folder, and rename the file there to `target` on success. Collective."""
    with ExitStack() as stack:
        world.on_root(lambda: sweep(target))
        path = world.on_root(lambda: stack.enter_context(scratch_folder(beside=target))) / target.name
        yield path
        publish = cache.publish if cache else _publish
        world.on_root(lambda: publish(path, target))


def write_converted(
    settings: InputSettings,
    location: Location,
    target: Path,
    world: Group,
    wanted: Wanted | None = None,
    cache: CacheFolder | None = None,
    **marks: str,
) -> None:
    """Convert a table into the sample file `target`, unless the table changes meanwhile. Collective.

    `wanted` is given by a command that goes on to read the file. The `marks` are stored in it.
    """
    if world.size > 1 and world.on_root(lambda: _is_divisible(location)):
        # Polars sizes its pool of threads when it is imported.
        os.environ.setdefault("POLARS_MAX_THREADS", str(fair_thread_count(world.node())))
        from tsclust.io.input.tables.table import Indivisible

        with suppress(Indivisible):
            return _convert(settings, location, target, world, wanted, marks, cache=cache)
    with world.agreed(), world.idle_barrier():
        if world.is_root:
            _convert(settings, location, target, Group(), wanted, marks, cache=cache)
    return None


def _is_divisible(location: Location) -> bool:
    """Return whether several ranks may gain on this table. Its rows may still prove to be indivisible."""
    files = location.files
    is_packed = len(files) == 1 and files[0].suffix.lower() in (".gz", ".bz2", ".xz")
    if location.format not in ("text", "parquet") or is_packed:
        return False
    return len(files) > 100 or sum(path.stat().st_size for path in files) >= LEAST_DIVIDED_BYTES


def _convert(
    settings: InputSettings,
    location: Location,
    target: Path,
    world: Group,
    wanted: Wanted | None,
    marks: dict[str, str],
    *,
    cache: CacheFolder | None,
) -> None:
    """Convert the table on these ranks. A database needs no watch: one query sees one state of it."""
    files = [] if location.format == "database" else location.files
    # The other ranks watch only a single file, which they may have mapped into memory.
    watch = FileWatch(files if world.is_root or len(files) == 1 else [])
    from tsclust.io.input.tables.conversion import Conversion

    conversion = Conversion(settings=settings.of_series, location=location, wanted=wanted, marks=marks)
    with unfinished_file(target, world, cache) as path:
        with watch.explaining_failures(), watch.explaining_bus_errors():
            conversion.write(path, world)
        world.on_root(watch.check)


def _publish(path: Path, target: Path) -> None:
    with staged(target) as (aside,):
        path.replace(aside)
    unmark(target)


def _key_unless_current(
    settings: InputSettings,
    location: Location,
    target: Path,
    resuming: bool,
    wanted: Wanted,
) -> str | None:
    """Return None if `target` already holds the table. Otherwise make its folder, and return its new key."""
    identity = (__version__, settings.model_dump(exclude_defaults=True), _table_identity(settings, location))
    key = hashlib.sha256(ascii((identity, wanted)).encode()).hexdigest()
    stored_key = None if is_unflushed(target) else read_mark(target, "conversion_key")
    if location.format == "database":
        key = QUERY_PREFIX + key
    if stored_key == key and (resuming or location.format != "database"):
        return None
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
    make_writable_folder(target.parent, Key("output.dir"))
    return key


def _table_identity(settings: InputSettings, location: Location) -> list[Any]:
    """Return what tells this table from any other: a database's address, or the files and their versions."""
    if location.format == "database":
        return [path.resolve() for path in location.files] or server_identity(settings.path)
    statuses = {path.resolve(): path.stat() for path in location.files}
    return [(path, own.st_size, own.st_mtime_ns, own.st_ctime_ns) for path, own in statuses.items()]
