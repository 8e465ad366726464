"""Random mixes of settings give the serial, resident, unbroken result, or are refused with a reason."""

import argparse
import itertools
import json
import os
import random
import re

import pytest
from random_jobs import drawn_job, picked

from tsclust.clustering import schedule, teams
from tsclust.commands import run
from tsclust.commands.checkpoints import STOPPED, Checkpoints
from tsclust.errors import UserError
from tsclust.parallel import memory
from tsclust.parallel.group import Group
from tsclust.settings.schema import SECTIONS

from jobs import read_result, treat_as_large, world

pytestmark = pytest.mark.mpi
# For each rank count: a number of seeds, or `start:stop`.
SEEDS = range(*map(int, os.environ.get("TSCLUST_TEST_DRAWS", "4").split(":")))


# What the drawn data can make impossible.
REFUSALS = "distinct sample|cluster.(m.._size|shares)|a gap at the start"


def drawn_layout(draw, job, size):
    """Return the settings that say how a job runs on `size` ranks, and must not change its result."""
    is_splittable = job["cluster.metric"] == "euclidean" and job["cluster.method"] != "spectral"
    split = draw.choice([split for split in (1, 2, size) if size % split == 0]) if is_splittable else 1
    shares = [draw.randint(1, 9) for _ in range(size // split)]
    parallel = picked(
        draw,
        "parallel",
        attribute_split=[split],
        rank_shares=["even", "measured", *[shares] * 4],
        threads=[1, 3],
        teams=[True, True, False],
        memory=["auto", "200MB"],
    )
    checkpoint = picked(draw, "checkpoint", every=["60s", "0s"], time_limit=["auto", "90m"])
    return parallel | checkpoint | picked(draw, "cluster", prune=[True, True, False])


def words_of(settings):
    return [
        f"{key}={'null' if value is None else str(value).lower() if isinstance(value, bool) else value}"
        for key, value in settings.items()
    ]


def outcome(words, folder, group, resumed_alone=None):
    """If the job stops, it goes on as it was, or on one rank with the words `resumed_alone`."""
    targets = words_of({"output.dir": folder, "output.table": folder / "table.csv"})

    def status(words, group):
        return run.main(argparse.Namespace(settings=[*words, *targets]), group)

    try:
        if status(words, group) == STOPPED:
            if resumed_alone:
                assert group.on_root(lambda: status(resumed_alone, Group())) == 0
            else:
                assert status(words, group) == 0
    except UserError as error:
        return str(error).replace(str(folder), "")

    def read():
        summary, result = json.loads((folder / "summary.json").read_text()), read_result(folder)
        names = "labels", "distances", "centroids", "history", "all_distances", "outliers", "second", "margin"
        arrays = [result[name].tobytes() for name in names if name in result]
        tables = {path.name: path.read_bytes() for path in folder.glob("*.csv")}
        return arrays, tables, [summary.get(key) for key in ("scores", "clusters", "categories", "described")]

    return group.on_root(read)


def test_the_mixes_draw_every_setting(tmp_path):
    drawn = {
        "output.dir",
        "output.table",
        "parallel.device",
    }  # Each job has the first two; a GPU has its own tests.
    for draw in map(random.Random, range(60)):
        job, _ = drawn_job(draw, tmp_path)
        drawn |= {*job, *drawn_layout(draw, job, 4)}
    assert drawn == {f"{name}.{key}" for name, section in SECTIONS.items() for key in section.model_fields}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_mix(seed, tmp_path, monkeypatch):
    ranks = world()
    draw, folder = random.Random(f"{seed} on {ranks.size}"), ranks.broadcast_object(tmp_path)
    settings, write_input = drawn_job(draw, folder)
    ranks.on_root(write_input)
    job = words_of(settings)
    serial = ranks.on_root(lambda: outcome(job, folder / "serial", Group()))
    assert not isinstance(serial, str) or re.search(REFUSALS, serial), " ".join([serial, *job])

    resumed_alone = draw.choice([None, list(job)])
    job += words_of(drawn_layout(draw, settings, ranks.size))
    if draw.random() < 0.5:  # streamed, a few rows at a time
        monkeypatch.setattr(memory.MemoryEstimate, "fit_in", lambda *_: False)
        monkeypatch.setattr(memory, "LARGEST_WINDOW", 1500)
    if draw.random() < 0.5:  # stopped once, and resumed
        steps, stop = itertools.count(), draw.randrange(9)
        monkeypatch.setattr(Checkpoints, "_agreed_cause", lambda _: 10 * (next(steps) == stop))
    if draw.random() < 0.6:  # side by side, where the rows are whole and in memory, meeting at every step
        monkeypatch.setattr(teams, "MOST_BYTES", 2**20)
        monkeypatch.setattr(schedule, "LONGEST_SECONDS", 0)
        monkeypatch.setattr(schedule, "FIRST_SECONDS", 0)
        monkeypatch.setattr(schedule, "FEWEST_STEPS", 0)
    if draw.random() < 0.75:
        treat_as_large(monkeypatch)
    assert outcome(job, folder / "mixed", ranks, resumed_alone) == serial, " ".join(job)
