"""Draws jobs with random values for every setting that shapes a result, and writes their inputs."""

import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd

from jobs import random_walks, write_samples

STEPS = 14  # of a sample. Each input has one more, which a setting leaves out.
GAP = -9999
METRICS = [*["euclidean"] * 4, "dtw", "dtw", "msm", "shape", "cosine", "features", "consensus"]


def picked(draw, section, **choices):
    return {f"{section}.{key}": draw.choice(values) for key, values in choices.items()}


def drawn_job(draw, folder):
    """Return the settings of a job, and the function that writes its input into the folder."""
    metric = draw.choice(METRICS)
    shortest = draw.choice([None, None, 8]) if metric in ("dtw", "msm", "features") else None
    count, dtype = draw.choice([6, 47, 150]), draw.choice([np.float32, np.float64])
    samples = random_walks(count, STEPS, draw.choice([1, 1, 2]), shortest, dtype, draw.randrange(99))
    samples = samples.round() if draw.random() < 0.3 else samples  # ties
    samples[-1] *= draw.choice([1, 1, 40])  # an outlier
    job = drawn_preprocessing(draw, metric) | drawn_clustering(draw, metric, shortest, folder)
    if job["preprocess.missing"] != "error":
        samples[::5, draw.choice([3, 3, 3, 0]), -1] = np.nan
    samples = abs(samples) if job["preprocess.transform"] == "log1p" else samples
    forms = [drawn_array, drawn_array, drawn_long_table]
    if samples.shape[2] == 1:
        forms.append(drawn_wide_table)
    keys, write_input = draw.choice(forms)(draw, samples, folder, job)
    job |= keys | picked(
        draw, "input", dtype=[None, None, "float32"], rows=[None, None, "1:"], weight=["none", "weights"]
    )
    job |= picked(
        draw,
        "output",
        all_distances=[True],
        confidence=[False, True],
        csv=[True, False],
        report=[True, False],
        describe=[None, "age"],
        overwrite=[False, True],
    )

    def write():
        write_input()
        if job["cluster.init"] == folder / "start.npy":
            start = random_walks(job["cluster.k"], job["preprocess.length"] or STEPS, samples.shape[2])
            np.save(folder / "start.npy", start)

    return job, write


def drawn_preprocessing(draw, metric):
    length = draw.choice([None, None, 9, 20])
    by_attribute = [] if length else ["{0: asinh}"]
    weights = [] if metric in ("dtw", "msm", "features") else ["{1: 0, 7: 9}"]
    return picked(
        draw,
        "preprocess",
        missing=["error", "error", "interpolate", "mean", "median", "drop"],
        edges=["auto", "hold"],
        max_missing=[None, None, None, "5%"],
        length=[length],
        transform=["none", "none", "derivative", "log1p", "asinh", *by_attribute],
        clip=[None, None, "5%"],
        scale=["none", "zscore", "standard", "minmax", "robust", "global"],
        attribute_weights=["{}", "{0: 2.5}", *weights],
    )


def drawn_clustering(draw, metric, shortest, folder):
    k = draw.choice([1, 3, 3, 5, "2..3"])
    method = draw.choice(
        ["auto", "kmeans"] if metric == "consensus" else ["auto", "auto", "kmeans", "spectral"]
    )
    takes_start = isinstance(k, int) and metric not in ("consensus", "features") and method != "spectral"
    means = ["mean"] if metric == "dtw" and not shortest else []
    least, most = {"cluster.min_size": "15%"}, {"cluster.max_size": "60%"}
    shares = [draw.randint(1, 3) for _ in range(k)] if isinstance(k, int) else "equal"
    limits = least, most, least | most, {"cluster.shares": "equal"}, {"cluster.shares": shares}
    return draw.choice([{}, {}, {}, *limits]) | picked(
        draw,
        "cluster",
        k=[k],
        metric=[metric],
        method=[method],
        init=["k-means++", "random", *([folder / "start.npy"] if takes_start else [])],
        window=["20%", 0, 5, "100%"],
        centroid=["auto", "auto", "medoid", *means],
        msm_cost=[1, 0.1],
        restarts=[1, 2],
        refine=["auto", True, False],
        seed=[0, 7],
        max_iter=[2] if metric == "consensus" else [0, 6],
        stop_reassigned=[0, 0, "10%"],
        tolerance=[0.0001, 0.05],
        outliers=["auto", "auto", "none", "5%"],
        stability=[0, 3],
    )


def drawn_series(draw, samples):
    """Return settings, and (series, time, channel) values in which each series has one sample or two."""
    periods = draw.choice([1, 1, 2])
    series = samples[: len(samples) // periods * periods].reshape(-1, periods * STEPS, samples.shape[2])
    last = periods * STEPS
    keys = draw.choice([{"input.attributes": f'"0:{last}"'}, {"input.exclude": last}])
    if periods > 1:
        keys |= picked(draw, "input", period=[STEPS], zero_periods=["drop", "keep"])
    return keys, np.concatenate([series, np.ones_like(series[:, :1])], axis=1)


def columns_by_series(count):
    numbers = np.arange(count)
    return {"name": np.strings.mod("é%03d", numbers), "weights": numbers % 4 / 3, "age": numbers % 7 + 20.5}


def drawn_array(draw, samples, folder, _):
    keys, series = drawn_series(draw, samples)
    columns = columns_by_series(len(series))
    columns |= {
        "name": np.strings.encode(columns["name"]),
        "day": np.arange(series.shape[1]) ** draw.choice([1, 2]),
    }
    keys |= {
        "input.path": folder / "data.h5",
        "input.values": "samples",
        "input.id": "name",
        "input.time": "day",
    }
    if draw.random() < 0.3:
        series = np.nan_to_num(series, nan=GAP).transpose(1, 0, 2)
        keys |= {"input.axes": "[time, sample, channel]", "input.gap_values": [GAP]}
    return keys, partial(write_samples, keys["input.path"], series, **columns)


def drawn_long_table(draw, samples, folder, _):
    """The times cross the hour that a clock change repeats, and some readings come twice."""
    keys, series = drawn_series(draw, samples)
    count, length, channels = series.shape
    times = pd.date_range("2024-10-26 20:00", periods=length, freq="h").strftime("%d/%m/%Y %H:%M")
    names = ["load", "heat"][:channels]
    has_every_step = np.isfinite(series).any(axis=(0, 2)).all()
    frame = pd.DataFrame({name: column.repeat(length) for name, column in columns_by_series(count).items()})
    frame["when"] = np.tile(times, count)
    frame[names] = series.reshape(-1, channels)
    duplicates = draw.choice(["error", "mean", "sum", "first", "last"])
    repeated = frame[frame["when"].str.endswith("02:00" if duplicates == "error" else ("02:00", "05:00"))]
    repeated = repeated[repeated["when"].str.startswith("27")]
    frame = pd.concat([frame, repeated.assign(load=repeated["load"] + 1)])
    keys |= picked(
        draw,
        "input",
        layout=["auto", "long"],
        id=["name"],
        time=["when"],
        values=[names],
        dates=["day-first"],
        timezone=["Europe/Berlin"],
        step=[None, "1h", "observed" if has_every_step else None],
        align=["time", "time", "first"],
        duplicates=[duplicates],
    )
    storage, write = drawn_storage(draw, frame, folder)
    return keys | storage, write


def drawn_wide_table(draw, samples, folder, job):
    names = [f"wk{step + 1}" for step in range(STEPS)]
    frame = pd.DataFrame(columns_by_series(len(samples)))
    frame[names] = samples[:, :, 0]
    frame["plan"] = np.resize(["basic", "plus", "plus"], len(frame))
    keys = {"input.id": "name", "input.attributes": f"wk1..wk{STEPS}"}
    along_series = {"interpolate", "derivative", "zscore", folder / "start.npy"}
    is_plain = not any(value in list(along_series) for value in job.values()) and not job["preprocess.length"]
    if is_plain and job["cluster.metric"] == "euclidean":
        keys["input.categories"] = "plan"
    storage, write = drawn_storage(draw, frame, folder)
    return keys | storage, write


def drawn_storage(draw, frame, folder):
    """Return the settings that read a table in some format, and the function that writes it."""
    path = folder / draw.choice(["data.csv", "data.csv", "data.db", "data.xlsx"])

    def write_database():
        with closing(sqlite3.connect(path)) as connection:
            frame.to_sql("readings", connection, index=False)

    if path.suffix == ".db":
        return {"input.path": path, "input.query": "readings"}, write_database
    if path.suffix == ".xlsx":
        return {"input.path": path, "input.sheet": "readings"}, partial(
            frame.to_excel, path, sheet_name="readings", index=False
        )
    keys = picked(
        draw,
        "input",
        path=[path],
        encoding=["cp1252"],
        separator=["semicolon"],
        decimal=["comma"],
        header=[1],
        text_cells=["gap"],
    )
    return keys, partial(
        frame.to_csv, path, sep=";", decimal=",", encoding="cp1252", na_rep="lost", index=False
    )
