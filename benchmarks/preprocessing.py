"""Times each preprocessing step beside one pass over the data, and beside scikit-learn, SciPy or NumPy.

    python benchmarks/preprocessing.py [INPUT ...] [--repeats 3]

It prints a Markdown table. tsclust's time for a step is what it adds to the screening that every run makes,
which has its own row. A pass multiplies every value in place, on all cores. Peers work in place where they
can. Gaps are in one sample of ten. Figures are medians; a peer that takes over half a second runs once.
"""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid, even_part
from tsclust.parallel.group import Group
from tsclust.parallel.mapped_rows import MappedRows
from tsclust.parallel.memory import Allowance
from tsclust.preprocess import InputNames, Preprocessing, prepare
from tsclust.settings import PreprocessSettings

CHAIN = "mean + log1p + standard"
STEPS = {
    "screening": {},
    "check of spreads": {},
    "attribute_weights": {},
    **{missing: {"missing": missing} for missing in ("interpolate", "mean", "drop")},
    "length": {},
    **{transform: {"transform": transform} for transform in ("log1p", "derivative")},
    **{scale: {"scale": scale} for scale in ("zscore", "standard", "minmax", "global", "robust")},
    CHAIN: {"missing": "mean", "transform": "log1p", "scale": "standard"},
}
MEASURED = ("standard", "robust")


class Input(NamedTuple):
    shape: tuple[int, int, int]  # samples, steps, channels
    steps: tuple[str, ...] = MEASURED
    dtype: str = "float32"
    ranks: int = 1
    split: int = 1


INPUTS = {
    "usual": Input((300_000, 300, 1), tuple(STEPS)),
    "tenfold": Input((3_000_000, 300, 1), ("minmax", *MEASURED)),
    "tiny": Input((45, 12, 1), ("mean", *MEASURED), "float64"),
    "float64": Input((150_000, 300, 1), ("zscore", *MEASURED), "float64"),
    "narrow": Input((20_000_000, 2, 1), ("screening", "drop", *MEASURED)),
    "wide": Input((3000, 20_000, 1), ("screening", "zscore", *MEASURED)),
    "channels": Input((300_000, 100, 3), ("interpolate", "length", "zscore")),
    "heavy tails": Input((300_000, 300, 1)),
    "duplicates": Input((300_000, 300, 1)),
    "sorted": Input((300_000, 300, 1)),
    "streamed": Input((300_000, 300, 1)),
    "2 ranks": Input((300_000, 300, 1), ranks=2),
    "attribute split": Input((300_000, 300, 1), ranks=2, split=2),
}
PEER_VALUES = 10**8  # the peers are not timed on more


def samples_for(name: str, shape: tuple[int, int], dtype: str) -> np.ndarray:
    values = np.random.default_rng(0).random(shape, dtype)
    if name == "heavy tails":
        values = 1 / (1 - values) ** 2
    if name == "duplicates":
        values = np.floor(values**4 * 5)
    if name == "sorted":
        values += np.arange(len(values), dtype=dtype)[:, None]
    return values


def interpolate(series: np.ndarray) -> None:
    steps, is_known = np.arange(series.shape[1]), ~np.isnan(series)
    for row, channel in np.argwhere(~is_known.all(axis=1)):
        known = is_known[row, :, channel]
        series[row, :, channel] = np.interp(steps, steps[known], series[row, known, channel])


def resample(series: np.ndarray) -> np.ndarray:
    places = np.linspace(0, series.shape[1] - 1, series.shape[1] * 2 // 3)
    before = places.astype(int).clip(max=series.shape[1] - 2)
    left = series.take(before, axis=1)
    return left + (series.take(before + 1, axis=1) - left) * (places - before).astype(series.dtype)[:, None]


def peer_for(step: str, values: np.ndarray, channels: int) -> tuple[str, Callable[[], object]]:
    from scipy.stats import zscore
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

    series, factors = values.reshape(len(values), -1, channels), np.full_like(values[0], 1.5)
    fill, standardise = SimpleImputer(copy=False).fit_transform, StandardScaler(copy=False).fit_transform

    def to_unit_range() -> None:
        least, greatest = values.min(), values.max()
        np.divide(np.subtract(values, least, out=values), greatest - least, out=values)

    return {
        "screening": ("NumPy", lambda: np.isfinite(values).all()),
        "check of spreads": ("NumPy", lambda: values.std(axis=0)),
        "attribute_weights": ("NumPy", lambda: np.multiply(values, factors, out=values)),
        "interpolate": ("NumPy", lambda: interpolate(series)),
        "mean": ("scikit-learn", lambda: fill(values)),
        "drop": ("NumPy", lambda: values[~np.isnan(values).any(axis=1)]),
        "length": ("NumPy", lambda: resample(series)),
        "log1p": ("NumPy", lambda: np.log1p(values, out=values)),
        "derivative": ("NumPy", lambda: np.gradient(series, axis=1)),
        "zscore": ("SciPy", lambda: zscore(series, axis=1)),
        "standard": ("scikit-learn", lambda: standardise(values)),
        "minmax": ("scikit-learn", lambda: MinMaxScaler(copy=False).fit_transform(values)),
        "global": ("NumPy", to_unit_range),
        "robust": ("scikit-learn", lambda: RobustScaler(copy=False).fit_transform(values)),
        CHAIN: ("scikit-learn", lambda: standardise(np.log1p(fill(values), out=values))),
    }[step]


def in_words(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def streamed(block: Block, given: np.ndarray) -> Block:
    """Return the block with the given values in a scratch file, and a quarter of their size as its memory."""
    allowance = Allowance(copy_bytes=given.nbytes / 4, folder=Path(tempfile.gettempdir()))
    window = allowance.window_rows(given[0].nbytes)
    mapped = MappedRows.scratch(allowance.folder, given.shape, given.dtype, window)
    mapped[0 : len(given)] = given
    return replace(block, values=mapped, allowance=allowance)


def refill(values: np.ndarray, given: np.ndarray, with_gaps: bool) -> None:
    """Overwrite the values, which a step has changed, with copies of the given ones."""
    for start in range(0, len(values), len(given)):
        values[start : start + len(given)] = given[: len(values) - start]
    if with_gaps:
        values[::10, values.shape[1] // 2] = np.nan


def time_input(name: str, world: Group, repeats: int) -> None:
    (count, length, channels), steps, dtype, ranks, split = INPUTS[name]
    grid, width = Grid(world, split), length * channels
    rows, columns = even_part(count, grid.sample_group), even_part(width, grid.attribute_group)
    values = np.empty((len(rows), len(columns)), dtype)
    given = samples_for(name, (min(len(rows), math.ceil(PEER_VALUES / width)), len(columns)), dtype)
    block = Block(
        grid=grid,
        sample_count=count,
        length=length,
        channels=channels,
        rows=rows,
        columns=columns,
        values=values,
        owns_values=True,
    )
    if name == "streamed":
        block = streamed(block, given)

    def median_seconds(action: Callable[[], object], step: str, is_peer: bool = False) -> float:
        """The first call, which compiles or imports, is not counted."""
        seconds = []
        while len(seconds) <= repeats:
            refill(values, given, with_gaps="missing" in STEPS[step])
            world.allgather(None)
            started = time.perf_counter()
            action()
            seconds.append(max(world.allgather(time.perf_counter() - started)))
            if is_peer and seconds[0] > 0.5:
                return seconds[0]
        return statistics.median(seconds[1:])

    def own_seconds(step: str) -> float:
        settings = PreprocessSettings(**STEPS[step], length=length * 2 // 3 if step == "length" else None)
        weights = np.full(width, 2.25) if step == "attribute_weights" else None
        plan = replace(Preprocessing.planned(settings, channels), weights=weights)
        names = InputNames(str, attributes=["name"] * length)
        return median_seconds(lambda: prepare(block, plan, names, step == "check of spreads"), step)

    def multiply(_: int, start: int, stop: int) -> None:
        values[start:stop] *= 1.5

    one_pass = median_seconds(lambda: grid.pool.spread(multiply, len(values), width), "screening")
    screening = own_seconds("screening")
    size = " x ".join(f"{each:,}" for each in (count, length, channels) if each > 1)
    for step in steps:
        own, beside = screening if step == "screening" else own_seconds(step) - screening, " | "
        if ranks == 1 and name != "streamed" and values.size <= PEER_VALUES:
            peer, action = peer_for(step, values, channels)
            other = median_seconds(action, step, is_peer=True)
            beside = f"{peer} {in_words(other)} | {other / own:.1f}x"
        if world.is_root:
            times = f"{in_words(one_pass)} | {in_words(own)} | {own / one_pass:.1f}"
            print(f"| {name}, {size} | {step} | {times} | {beside} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", nargs="*", default=INPUTS, help=", ".join(INPUTS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--as-rank", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.as_rank:
        from mpi4py import MPI

        from tsclust.parallel.mpi import MpiGroup

        time_input(*arguments.inputs, MpiGroup(MPI.COMM_WORLD), arguments.repeats)
        return
    print("| Input | Step | One pass | tsclust | Passes | Peer | Speed-up |\n" + "|---" * 7 + "|", flush=True)
    for name in arguments.inputs:
        if (ranks := INPUTS[name].ranks) == 1:
            time_input(name, Group(), arguments.repeats)
        else:
            words = __file__, name, "--as-rank", f"--repeats={arguments.repeats}"
            subprocess.run(["mpirun", "-n", str(ranks), sys.executable, *words], check=True)


if __name__ == "__main__":
    main()
