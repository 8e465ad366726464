"""`/report` in a result: the members that its page draws, and the run's summary."""

import json
from dataclasses import replace
from typing import Any

import h5py

from tsclust.clustering.portrait import Members, Portrait
from tsclust.storage.models import read_record, write_record


def write_portrait(file: h5py.File, portrait: Portrait, summary: dict[str, Any]) -> None:
    group = file.create_group("report")
    group["summary"] = json.dumps(summary)
    write_record(group.create_group("samples"), replace(portrait, members=None))  # type: ignore[arg-type]
    for k, members in portrait.members.items():
        group.create_group(f"members/{k}").update(members._asdict())


def read_portrait(file: h5py.File) -> tuple[Portrait, dict[str, Any]]:
    """Both are empty for a model that was saved from Python."""
    if "report" not in file:
        return Portrait(), {}
    group = file["report"]
    members = {
        int(k): Members(*(found[name][...] for name in Members._fields))
        for k, found in group.get("members", {}).items()
    }
    return read_record(group["samples"], Portrait, members=members), json.loads(group["summary"][()])
