"""Random mixes of settings give the serial, resident, unbroken result, or are refused with a reason."""

import argparse
import itertools
import json
import os
import random
import re

import numpy as np
import pytest

from tsclust.commands import run
from tsclust.commands.checkpoints import STOPPED, Checkpoints
from tsclust.errors import UserError
from tsclust.parallel import memory
from tsclust.parallel.group import Group

from jobs import random_walks, read_result, world, write_samples

pytestmark = pytest.mark.mpi
DRAWS = int(os.environ.get("TSCLUST_TEST_DRAWS", 4))  # for each rank count


def drawn_job(draw, folder):
    """The settings that shape the result. The root writes the data."""
    metric = draw.choice(["euclidean"] * 3 + ["dtw", "dtw", "msm", "shape", "consensus"])
    shortest = draw.choice([None, None, 8]) if metric in ("dtw", "msm") else None
    count, dtype = draw.choice([6, 47, 150]), draw.choice([np.float32, np.float64])
    samples = random_walks(count, 14, draw.choice([1, 1, 2]), shortest, dtype, draw.randrange(99))
    samples = samples.round() if draw.random() < 0.3 else samples  # ties
    missing = draw.choice(["error", "error", "interpolate", "mean", "drop"])
    if missing != "error":
        samples[::5, 3] = np.nan
    if world().is_root:
        write_samples(folder / "data.h5", samples, weights=np.arange(count) % 4 / 3)
    choices = {
        "cluster.k": [1, 3, 3, "2..3"],
        "cluster.init": ["k-means++", "random"],
        "cluster.restarts": [1, 2],
        "cluster.max_iter": [2] if metric == "consensus" else [0, 6],
        "input.weight": ["none", "weights"],
        "preprocess.scale": ["none", "zscore", "standard", "minmax", "robust", "global"],
        "preprocess.transform": ["none", "none", "derivative"],
        "preprocess.length": ["null", "null", 9, 20],
    }
    limit = draw.choice(
        [[], [], ["cluster.shares=equal"], ["cluster.min_size=25%"], ["cluster.max_size=60%"]]
    )
    fixed = f"input.path={folder}/data.h5", f"cluster.metric={metric}", f"preprocess.missing={missing}"
    return [*fixed, *limit, *(f"{key}={draw.choice(values)}" for key, values in choices.items())]


def outcome(words, folder, group):
    try:
        while run.main(argparse.Namespace(settings=[*words, f"output.dir={folder}"]), group) == STOPPED:
            pass
    except UserError as error:
        return str(error)

    def read():
        summary, result = json.loads((folder / "summary.json").read_text()), read_result(folder)
        arrays = [result[name].tobytes() for name in ("labels", "distances", "centroids", "history")]
        return arrays, summary["scores"], summary["clusters"]

    return group.on_root(read)


@pytest.mark.parametrize("seed", range(DRAWS))
def test_a_random_mix(seed, tmp_path, monkeypatch):
    ranks = world()
    draw, folder = random.Random(f"{seed} on {ranks.size}"), ranks.share(tmp_path)
    job = drawn_job(draw, folder)
    serial = ranks.on_root(lambda: outcome(job, folder / "serial", Group()))
    assert not isinstance(serial, str) or re.search("distinct sample|cluster.m.._size", serial)

    splits = [split for split in (1, 2, ranks.size) if ranks.size % split == 0]
    split = draw.choice(splits) if "cluster.metric=euclidean" in job else 1
    shares = draw.choice(["even", [draw.randint(1, 9) for _ in range(ranks.size // split)]])
    job += [f"parallel.attribute_split={split}", f"parallel.rank_shares={shares}"]
    job += [
        f"parallel.threads={draw.choice([1, 3])}",
        f"cluster.prune={draw.choice(['true', 'true', 'false'])}",
    ]
    if draw.random() < 0.5:  # streamed, a few rows at a time
        monkeypatch.setattr(memory.Needs, "fit_in", lambda *_: False)
        monkeypatch.setattr(memory, "LARGEST_WINDOW", 1500)
    if draw.random() < 0.5:  # stopped once, and resumed
        steps, stop = itertools.count(), draw.randrange(9)
        monkeypatch.setattr(Checkpoints, "_agreed_cause", lambda _: 10 * (next(steps) == stop))
    assert outcome(job, folder / "mixed", ranks) == serial, " ".join(job)
