"""Writes and reads `checkpoint.h5`, which says where a search stands.

It holds nothing by sample, so any number of ranks can resume it.
Arrays are datasets, and all else is one JSON text that points to them. Classes come from the type
annotations, never from the file, and a field that the file lacks takes its default.
"""

import dataclasses
import hashlib
import json
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from tsclust import __version__
from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.atomic import new_hdf5, staged
from tsclust.io.hdf5 import open_for_reading
from tsclust.settings.cluster import MOST_RESTARTS

FORMAT_VERSION = 2
RENAMED_FIELDS = {"quotes": "warm_starts", "prices": "duals"}  # as the checkpoints of 0.1.0 name them
_WAY_OUT = (
    "Choose another ",
    Key("output.dir"),
    ", or set ",
    Remedy({"output.overwrite": True}),
    " to start afresh.",
)

Record = TypeVar("Record")


def write_checkpoint(path: Path, progress: object, fingerprint: str) -> None:
    numbered: dict[int, tuple[int, Array]] = {}
    text = json.dumps(_plain(progress, numbered)).encode()
    arrays = [array for _, array in numbered.values()]
    with staged(path) as (aside,), new_hdf5(aside) as file:
        file.attrs.update(
            format_version=FORMAT_VERSION,
            tsclust_version=__version__,
            fingerprint=fingerprint,
            checksum=_checksum(text, arrays),
        )
        file["progress"] = np.bytes_(text)
        file.create_group("arrays").update({str(index): array for index, array in enumerate(arrays)})


def read_checkpoint(path: Path, kind: type[Record], fingerprint: str, before_refine: str = "") -> Record:
    """Read a checkpoint. Refuse a file that is damaged, or that comes from other data or settings.

    `before_refine` is the job's fingerprint without `cluster.refine`, which a file of version 1 may also
    have: it holds only plain fits, from which a job can go on with or without refinement.
    """
    try:
        with open_for_reading(path) as file:
            if (version := file.attrs["format_version"]) not in (1, FORMAT_VERSION):
                raise UserError(f"{path} needs tsclust {file.attrs['tsclust_version']}. ", *_WAY_OUT)
            if file.attrs["fingerprint"] not in (fingerprint, before_refine if version == 1 else fingerprint):
                raise UserError(f"{path} comes from other data or settings. ", *_WAY_OUT)
            text = bytes(file["progress"][()])
            arrays = [file["arrays"][str(index)][...] for index in range(len(file["arrays"]))]
            if file.attrs["checksum"] == _checksum(text, arrays):
                stored = json.loads(text)
                return _restored(_from_version_1(stored) if version == 1 else stored, kind, arrays)
    except UserError:
        raise
    except (OSError, RuntimeError, LookupError, TypeError, ValueError):
        pass
    raise UserError(f"{path} is damaged, or is no checkpoint of this tsclust. ", *_WAY_OUT)


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Return today's form of a progress that names one running fit, and the winners of the stages before."""
    stages = [{"begun": MOST_RESTARTS, "best": winner} for winner in stored["winners"]]
    latest = {"position": len(stages), "restart": stored["restart"], "state": stored["state"]}
    stages.append({"begun": stored["restart"] + 1, "running": [latest], "best": stored["best"]})
    return {"stages": stages, "latest": latest}


def _checksum(text: bytes, arrays: list[Array]) -> str:
    hashed = hashlib.sha256(text)
    for array in arrays:
        hashed.update(array.tobytes())
    return hashed.hexdigest()


def _plain(value: Any, arrays: dict[int, tuple[int, Array]]) -> Any:
    """Return the value as JSON can hold it.

    Each array enters `arrays` once, by `id`, and leaves its index.
    """
    if isinstance(value, np.ndarray):
        index, _ = arrays.setdefault(id(value), (len(arrays), value))
        return {"$array": index}
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name), arrays) for field in dataclasses.fields(value)}
    if hasattr(value, "_fields"):
        return {name: _plain(item, arrays) for name, item in value._asdict().items()}
    if isinstance(value, tuple):
        return [_plain(item, arrays) for item in value]
    if isinstance(value, list | dict):
        raise TypeError("a checkpoint holds records, tuples, arrays and scalars")
    return value.item() if isinstance(value, np.generic) else value


def _restored(stored: Any, kind: Any, arrays: list[Array]) -> Any:
    if not isinstance(stored, list | dict):
        return stored
    if isinstance(stored, dict) and "$array" in stored:
        return arrays[stored["$array"]]
    if get_origin(kind) in (Union, UnionType):
        (kind,) = (choice for choice in get_args(kind) if choice is not type(None))
    if isinstance(stored, list):
        kinds = get_args(kind)
        kinds = kinds[:1] * len(stored) if kinds[-1] is ... else kinds
        return tuple(_restored(item, own, arrays) for item, own in zip(stored, kinds, strict=True))
    fields = get_type_hints(kind)
    stored = {RENAMED_FIELDS.get(name, name): item for name, item in stored.items()}
    return kind(**{name: _restored(item, fields[name], arrays) for name, item in stored.items()})
