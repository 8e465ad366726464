"""Follows the tutorials as they are written, on the practice data that they make."""

import json
import re
import shlex
from pathlib import Path

import polars as pl

from jobs import PROJECT


def follow(command, name):
    text = (PROJECT / f"docs/tutorial-{name}.md").read_text()
    (script,), (settings,), commands = (
        re.findall(rf"```{language}\n(.*?)```", text, re.S) for language in ("python", "yaml", "sh")
    )
    exec(script, {})
    Path(re.search(r"Save this as `(.*?)`", text)[1]).write_text(settings)
    for line in commands:
        status, _, error = command(*shlex.split(line)[1:])
        assert (status, error) == (0, ""), line


def labels(folder):
    return dict(
        pl.read_csv(f"{folder}/labels.csv", schema_overrides={"id": pl.String})["id", "cluster"].rows()
    )


def test_patients_are_grouped_by_their_kind_of_curve(command):
    follow(command, "patients")
    found = labels("groups") | labels("new-groups")
    assert sorted(found) == [f"{number:03}" for number in range(54)]
    assert (
        len({(int(patient) % 3, cluster) for patient, cluster in found.items()})
        == len(set(found.values()))
        == 3
    )
    assert json.loads(Path("groups/summary.json").read_text())["preprocess"]["filled_values"] > 100


def test_customers_keep_their_segments_next_month_and_after_a_refit(command):
    follow(command, "customers")
    january = labels("january")
    assert len({(int(customer) % 100, segment) for customer, segment in january.items()}) == 100
    assert len(set(january.values())) == 100 and "0000000007" in january
    assert january == labels("february") == labels("refit")
