"""Categories, described columns, the table and observed steps are those of one rank, also when streamed."""

import argparse
import json

import numpy as np
import polars as pl
import pytest

from tsclust.commands import predict, run
from tsclust.io.input import opening
from tsclust.io.input.tables import parquet
from tsclust.parallel import memory
from tsclust.parallel.group import Group

from jobs import world

pytestmark = pytest.mark.mpi


def wide(random):
    numbers = np.arange(300)
    table = {"customer_id": [f"{number:04}" for number in numbers], "spend": random.lognormal(size=300)}
    table |= {"visits": random.normal(size=300), "plan": np.array(["a", "b", "late"])[numbers // 140]}
    table |= {"age": random.normal(size=300), "arm": random.choice(["x", "y"], 300)}
    return pl.DataFrame(table), ["input.categories=plan", "preprocess.scale=minmax", "preprocess.clip=1%"]


def long(random):
    patients, days = np.repeat(np.arange(60), 5), np.tile([0, 1, 3, 7, 28], 60)
    table = {"patient": [f"p{number}" for number in patients], "day": days, "count": random.normal(size=300)}
    table |= {"age": patients + days / 365, "arm": np.array(["x", "y"])[patients % 2]}
    words = ["input.step=observed", "preprocess.missing=interpolate", "preprocess.edges=hold"]
    return pl.DataFrame(table).sample(280, shuffle=True, seed=0), words


@pytest.mark.parametrize("make, how", [(wide, "plain"), (wide, "split"), (wide, "streamed"), (long, "plain")])
def test_the_outputs_equal_those_of_one_rank(tmp_path, monkeypatch, make, how):
    ranks = world()
    folder = ranks.broadcast_object(tmp_path)
    table, words = make(np.random.default_rng(0))
    ranks.on_root(lambda: table.write_parquet(folder / "in.parquet"))
    monkeypatch.setattr(opening, "LEAST_DIVIDED_BYTES", 0)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 600)
    if how == "streamed":
        monkeypatch.setattr(memory.MemoryEstimate, "fit_in", lambda *_: False)
        monkeypatch.setattr(memory, "LARGEST_WINDOW", 1500)

    def outputs(name):
        shared = f"input.path={folder}/in.parquet", "output.describe=[age,arm]", "output.report=false"
        return [*shared, f"output.dir={folder / name}", f"output.table={folder / name}/table.csv"]

    def run_on(group, name, *more):
        fit = "cluster.k=3", "cluster.restarts=1", "cluster.stability=0"
        run.main(argparse.Namespace(settings=[*words, *fit, *outputs(name), *more]), group)

    ranks.on_root(lambda: run_on(Group(), "one"))
    split = 2 if how == "split" and ranks.size % 2 == 0 else 1
    run_on(ranks, "all", f"parallel.attribute_split={split}")
    predict.main(argparse.Namespace(result=str(folder / "one"), settings=outputs("new")), ranks)
    ranks.barrier()
    for name in ("table.csv", "centroids.csv", "representatives.csv"):
        assert (folder / "all" / name).read_bytes() == (folder / "one" / name).read_bytes()
    one, *others = (
        json.loads((folder / name / "summary.json").read_text()) for name in ("one", "all", "new")
    )
    for other in others:
        assert (other["described"], other.get("categories")) == (one["described"], one.get("categories"))
