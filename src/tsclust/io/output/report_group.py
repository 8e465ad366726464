"""`/report` in a result: the members that its page draws, and the run's summary."""

import json
from dataclasses import replace
from typing import Any

import h5py

from tsclust.io.output.models import read_record, write_record
from tsclust.io.output.report_sample import Members, ReportSample


def write_report_sample(file: h5py.File, report_sample: ReportSample, summary: dict[str, Any]) -> None:
    group = file.create_group("report")
    group["summary"] = json.dumps(summary)
    write_record(group.create_group("samples"), replace(report_sample, members=None))  # type: ignore[arg-type]
    for k, members in report_sample.members.items():
        group.create_group(f"members/{k}").update(members._asdict())


def read_report_sample(file: h5py.File) -> tuple[ReportSample, dict[str, Any]]:
    """Both are empty for a model that was saved from Python."""
    if "report" not in file:
        return ReportSample(), {}
    group = file["report"]
    members = {
        int(k): Members(*(found[name][...] for name in Members._fields))
        for k, found in group.get("members", {}).items()
    }
    return read_record(group["samples"], ReportSample, members=members), json.loads(group["summary"][()])
