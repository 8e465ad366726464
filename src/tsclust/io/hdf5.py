"""Opens HDF5 files for reading, and refuses those that would read wrongly without an error."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py

from tsclust.errors import Part, UserError

# The ways in which a file may be open elsewhere in this process. HDF5 opens it again only in the same way.
OTHER_OPEN_OPTIONS = [
    {"locking": locking, "swmr": swmr}
    for swmr in (False, True)
    for locking in (None, True, "best-effort", False)
]


def open_for_reading(path: Path) -> h5py.File:
    """Open a file, even if this process has it open already. A failure raises `OSError`."""
    try:
        # Locks fail on some NFS and Lustre mounts, and readers need none.
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if re.search("locking|SWMR .* flag", str(error)):
            for options in OTHER_OPEN_OPTIONS:
                with suppress(OSError):
                    return h5py.File(path, "r", **options)
        raise


def open_hdf5(path: Path, role: Part) -> h5py.File:
    """Open a file for reading, or raise a `UserError` that begins with `role`: what named the file."""
    try:
        return open_for_reading(path)
    except OSError as error:
        if error.errno:
            problem = f"cannot be read: {os.strerror(error.errno)}. Check the path"
        elif "truncated" in str(error):
            problem = "is cut short. Copy or write it again"
        elif "already open for write" in str(error):
            problem = "is being written by another program. Close it there"
        else:
            problem = "is not an HDF5 file"
        raise UserError(role, f": {path} {problem}.") from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report the library's failure to read a part of the file as the file's fault."""
    try:
        yield
    except (OSError, RuntimeError, KeyError) as error:
        raise UserError(f"{path} is damaged, or cannot be read: {error}. Copy or write it again.") from None


def check_whole(dataset: h5py.Dataset) -> list[Path]:
    """Refuse a dataset with parts that were never written or are missing: HDF5 reads them as zeros.

    Returns the files that hold it. It reads the whole index of the chunks, so one rank does it for all.
    """
    where = f"{dataset.name} in {dataset.file.filename}"
    files = [Path(dataset.file.filename)]
    if dataset.is_virtual:
        return files + _check_sources(dataset, where)
    _load_filters(dataset, where)
    if _declares_fill(dataset):
        return files
    if dataset.chunks:
        if missing := _missing_chunks(dataset):
            raise UserError(
                f"{missing:,} of the {missing + dataset.id.get_num_chunks():,} chunks of {where} were never "
                "written. Write the file again or, if they stand for zeros, create the dataset with "
                "fillvalue=0."
            )
    elif dataset.size and not dataset.id.get_storage_size():
        raise UserError(f"{where} was created but never written. Write the file again.")
    return files


def prepare_to_read(dataset: h5py.Dataset) -> list[Path]:
    """Load the filters of a dataset that another rank checks, and return its own file."""
    if dataset.is_virtual:  # Only its sources could tell which filters it needs.
        import hdf5plugin  # noqa: F401
    _load_filters(dataset, f"{dataset.name} in {dataset.file.filename}")
    return [Path(dataset.file.filename)]


def _missing_chunks(dataset: h5py.Dataset) -> int:
    """Return how many chunks of a dataset were never written."""
    needed = math.prod(-(-size // chunk) for size, chunk in zip(dataset.shape, dataset.chunks, strict=True))
    return max(needed - dataset.id.get_num_chunks(), 0)


def filters_of(dataset: h5py.Dataset) -> dict[int, bytes]:
    """Return the names of a dataset's filters by number, in the order in which they were applied."""
    properties = dataset.id.get_create_plist()
    return {found[0]: found[3] for found in map(properties.get_filter, range(properties.get_nfilters()))}


def _load_filters(dataset: h5py.Dataset, where: str) -> None:
    for number, name in filters_of(dataset).items():
        if not h5py.h5z.filter_avail(number):
            import hdf5plugin  # noqa: F401 (registers Blosc, LZ4, Zstandard and others)
        if not h5py.h5z.filter_avail(number):
            raise UserError(
                f"{where} needs the HDF5 filter {number} ({name.decode(errors='replace')}). Point "
                "HDF5_PLUGIN_PATH at it, or write the file again with `h5repack -f GZIP=1`."
            )


def _declares_fill(dataset: h5py.Dataset) -> bool:
    return dataset.id.get_create_plist().fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED


def _check_sources(dataset: h5py.Dataset, where: str) -> list[Path]:
    """Check each source of a virtual dataset, and return their files."""
    folder = Path(dataset.file.filename).parent
    prefixes = os.environ.get("HDF5_VDS_PREFIX", "").replace("${ORIGIN}", str(folder)).split(os.pathsep)
    mapped = 0
    files = []
    for source in dataset.virtual_sources():
        written = Path(dataset.file.filename if source.file_name == "." else source.file_name)
        name = Path(written.name) if written.is_absolute() else written
        # The order in which the HDF5 library looks.
        places = [written] if written.is_absolute() else []
        places += [Path(prefix) / name for prefix in prefixes if prefix] + [folder / name, name]
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise UserError(f"The virtual dataset {where} lacks its source {written}. Put that file back.")
        with open_hdf5(path, f"A source of {where}") as file:
            part = file.get(source.dset_name)
            count = source.vspace.get_select_npoints()
            if not isinstance(part, h5py.Dataset) or part.size < count:
                raise UserError(
                    f"The virtual dataset {where} needs {count:,} values of {source.dset_name} "
                    f"in {path}, which does not have them. Put the right file back."
                )
            files += check_whole(part)
        mapped += count
    if mapped < dataset.size and not _declares_fill(dataset):
        raise UserError(f"The virtual dataset {where} has no source for some of its values. Map them all.")
    return files
