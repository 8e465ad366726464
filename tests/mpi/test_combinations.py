"""Random mixes of settings give the serial, resident, unbroken result, or are refused with a reason."""

import argparse
import itertools
import json
import os
import random
import re

import numpy as np
import pytest

from tsclust.clustering import schedule, teams
from tsclust.commands import run
from tsclust.commands.checkpoints import STOPPED, Checkpoints
from tsclust.errors import UserError
from tsclust.parallel import memory
from tsclust.parallel.group import Group

from jobs import random_walks, read_result, treat_as_large, world, write_samples

pytestmark = pytest.mark.mpi
# For each rank count: a number of seeds, or `start:stop`.
SEEDS = range(*map(int, os.environ.get("TSCLUST_TEST_DRAWS", "4").split(":")))


def drawn_job(draw, folder):
    """The settings that shape the result. The root writes the data."""
    metric = draw.choice(["euclidean"] * 3 + ["dtw", "dtw", "msm", "shape", "consensus"])
    shortest = draw.choice([None, None, 8]) if metric in ("dtw", "msm") else None
    count, dtype = draw.choice([6, 47, 150]), draw.choice([np.float32, np.float64])
    samples = random_walks(count, 14, draw.choice([1, 1, 2]), shortest, dtype, draw.randrange(99))
    samples = samples.round() if draw.random() < 0.3 else samples  # ties
    missing = draw.choice(["error", "error", "interpolate", "mean", "drop"])
    if missing != "error":
        samples[::5, draw.choice([3, 3, 3, 0]), -1] = np.nan
    transform = draw.choice(["none", "none", "derivative", "log1p"])
    samples = abs(samples) if transform == "log1p" else samples
    k, length = draw.choice([1, 3, 3, 5, "2..3"]), draw.choice([None, None, 9, 20])
    is_single = isinstance(k, int)
    if world().is_root:
        write_samples(folder / "data.h5", samples, weights=np.arange(count) % 4 / 3)
        np.save(folder / "start.npy", random_walks(k if is_single else 1, length or 14, samples.shape[2]))
    choices = {
        "cluster.k": [k],
        "cluster.init": ["k-means++", "random"]
        + [folder / "start.npy"] * (is_single and metric != "consensus"),
        "cluster.window": ["20%", 0, 5, "100%"],
        "cluster.centroid": ["auto"] + ["auto", "mean"] * (metric == "dtw" and not shortest),
        "cluster.stop_reassigned": [0, 0, "10%"],
        "input.dtype": ["null", "null", "float32"],
        "input.rows": ["null", "null", "1:"],
        "cluster.restarts": [1, 2],
        "cluster.refine": ["auto", "true", "false"],
        "cluster.max_iter": [2] if metric == "consensus" else [0, 6],
        "input.weight": ["none", "weights"],
        "preprocess.scale": ["none", "zscore", "standard", "minmax", "robust", "global"],
        "preprocess.transform": [transform],
        "preprocess.length": [length or "null"],
        "preprocess.attribute_weights": ["{}", "{0: 2.5}"]
        + ["{1: 0, 7: 9}"] * (metric not in ("dtw", "msm")),
        "output.all_distances": ["true"],
    }
    least, most = "cluster.min_size=15%", "cluster.max_size=60%"
    shares = [draw.randint(1, 3) for _ in range(k)] if is_single else "equal"
    limits = [least], [most], [least, most], ["cluster.shares=equal"], [f"cluster.shares={shares}"]
    limit = draw.choice([[], [], [], *limits])
    fixed = f"input.path={folder}/data.h5", f"cluster.metric={metric}", f"preprocess.missing={missing}"
    return [*fixed, *limit, *(f"{key}={draw.choice(values)}" for key, values in choices.items())]


def outcome(words, folder, group, resumed_alone=None):
    """If the job stops, it goes on as it was, or on one rank with the words `resumed_alone`."""

    def status(words, group):
        return run.main(argparse.Namespace(settings=[*words, f"output.dir={folder}"]), group)

    try:
        if status(words, group) == STOPPED:
            if resumed_alone:
                assert group.on_root(lambda: status(resumed_alone, Group())) == 0
            else:
                assert status(words, group) == 0
    except UserError as error:
        return str(error)

    def read():
        summary, result = json.loads((folder / "summary.json").read_text()), read_result(folder)
        names = "labels", "distances", "centroids", "history", "all_distances"
        arrays = [result[name].tobytes() for name in names]
        return arrays, summary["scores"], summary["clusters"]

    return group.on_root(read)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_mix(seed, tmp_path, monkeypatch):
    ranks = world()
    draw, folder = random.Random(f"{seed} on {ranks.size}"), ranks.broadcast_object(tmp_path)
    job = drawn_job(draw, folder)
    serial = ranks.on_root(lambda: outcome(job, folder / "serial", Group()))
    assert not isinstance(serial, str) or re.search(
        "distinct sample|cluster.(m.._size|shares)|a gap at the start", serial
    )

    splits = [split for split in (1, 2, ranks.size) if ranks.size % split == 0]
    split = draw.choice(splits) if "cluster.metric=euclidean" in job else 1
    shares = draw.choice(
        ["even", "measured", *[[draw.randint(1, 9) for _ in range(ranks.size // split)]] * 4]
    )
    resumed_alone = draw.choice([None, list(job)])
    job += [f"parallel.attribute_split={split}", f"parallel.rank_shares={shares}"]
    job += [
        f"parallel.threads={draw.choice([1, 3])}",
        f"cluster.prune={draw.choice(['true', 'true', 'false'])}",
    ]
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
