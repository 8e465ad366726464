"""Runs the selected tests of this folder under `mpirun`, and reports each with its own outcome.

A plain `pytest` replaces each of them by a stand-in. The first stand-in launches them all, once for each rank
count in TSCLUST_TEST_RANKS, and every rank records its outcomes in a file. A failure must end its launch, or
the other ranks would wait for ever, so the tests that remain are launched again.
"""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from jobs import python

RANK_COUNTS = [int(count) for count in os.environ.get("TSCLUST_TEST_RANKS", "3,4").split(",")]
LAUNCH_SECONDS = 600
RECORDS_VARIABLE = "TSCLUST_TEST_RECORDS"  # It names a folder, and is set only for the ranks.
PYTEST = ["-m", "mpi4py", "-m", "pytest", "-xq", "--with-mpi", "-pno:cacheprovider", "-pno:hypothesispytest"]


class StandIn(pytest.Item):
    """Passes if the test passed on every rank count on which it was not skipped."""

    def runtest(self):
        tests = tuple(item.nodeid for item in self.session.items if isinstance(item, StandIn))
        outcomes = {
            ranks: outcomes_on(ranks, tests, self.config.rootpath)[self.nodeid] for ranks in RANK_COUNTS
        }
        for ranks, (outcome, text) in outcomes.items():
            if outcome == "failed":
                pytest.fail(f"On {ranks} ranks:\n{text}", pytrace=False)
        if all(outcome == "skipped" for outcome, _ in outcomes.values()):
            pytest.skip(outcomes[RANK_COUNTS[0]][1])

    def reportinfo(self):
        return self.path, 0, self.name


@cache
def outcomes_on(ranks, tests, root):
    """Return each test's outcome, with the text of its failure or the reason for skipping it."""
    outcomes = {}
    while remaining := [test for test in tests if test not in outcomes]:
        records, output = launch(ranks, remaining, root)
        found = {test: outcome for test in remaining if (outcome := outcome_of(records[test], ranks))}
        unfinished = [test for test in remaining if test not in found]
        if unfinished and all(outcome != "failed" for outcome, _ in found.values()):
            blamed = unfinished[:1] if any(records.values()) else unfinished
            found |= dict.fromkeys(blamed, ("failed", f"The ranks crashed or hung.\n{output}"))
        outcomes |= found
    return outcomes


def outcome_of(records, ranks):
    """Merge the ranks' records of one test. Return None if it neither failed nor ended on all ranks."""
    texts = {record["outcome"]: record["text"] for record in records}
    if "failed" in texts:
        return "failed", texts["failed"]
    if sum(record["when"] == "teardown" for record in records) < ranks:
        return None
    return ("skipped", texts["skipped"]) if "skipped" in texts else ("passed", "")


def launch(ranks, tests, root):
    """Run the tests on the ranks. Return each test's records, and the end of the launch's output."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "selected.json").write_text(json.dumps(tests))
        files = dict.fromkeys(test.partition("::")[0] for test in tests)
        options = {"ranks": ranks, "cwd": root, "env": {RECORDS_VARIABLE: folder}, "timeout": LAUNCH_SECONDS}
        try:
            job = python(*PYTEST, *files, **options)
            output = job.stdout[-3000:] + job.stderr[-3000:]
        except subprocess.TimeoutExpired as error:
            output = str(error)
        records = {test: [] for test in tests}
        for path in Path(folder).glob("*.jsonl"):
            for line in path.read_text().split("\n")[:-1]:  # A rank that is killed may leave half a line.
                record = json.loads(line)
                records[record["test"]].append(record)
    return records, output


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if folder := os.environ.get(RECORDS_VARIABLE):
        selected = set(json.loads(Path(folder, "selected.json").read_text()))
        items[:] = [item for item in items if item.nodeid in selected]
    elif not config.getoption("--with-mpi"):
        for index, item in enumerate(items):
            if item.get_closest_marker("mpi"):
                items[index] = StandIn.from_parent(item.parent, name=item.name)


def pytest_runtest_logreport(report):
    if folder := os.environ.get(RECORDS_VARIABLE):
        is_skip = isinstance(report.longrepr, tuple)
        text = report.longrepr[2].removeprefix("Skipped: ") if is_skip else report.longreprtext
        record = {"test": report.nodeid, "when": report.when, "outcome": report.outcome, "text": text}
        with Path(folder, f"{os.getpid()}.jsonl").open("a") as file:
            print(json.dumps(record), file=file)


@pytest.fixture(autouse=True)
def divided_rows(monkeypatch):
    """Leave no room for teams' copies. Data as small as the tests' would else be fitted on single ranks."""
    monkeypatch.setattr("tsclust.clustering.teams.MOST_BYTES", 0)
