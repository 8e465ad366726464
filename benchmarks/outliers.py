"""Measures what `cluster.outliers=auto` finds, and what it leaves alone.

python benchmarks/outliers.py tuning     # the family of generated data on which the rules were chosen
python benchmarks/outliers.py held-out   # another family
python benchmarks/outliers.py clean      # data without wild rows: Gaussian, skewed and heavy-tailed
python benchmarks/outliers.py labelled --folder DIR   # HDF5 files with /samples and /classes
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from sklearn.metrics import adjusted_rand_score

import tsclust
from tsclust.arrays import Array

Random = np.random.Generator


def blobs(random: Random, labels: Array) -> Array:
    width = random.choice([3, 10, 50])
    centres = np.linalg.qr(random.normal(size=(max(width, 6),) * 2))[0][:, :width] * 25
    return centres[labels] + random.normal(size=(len(labels), width)) * 0.5


def daily_loads(random: Random, labels: Array) -> Array:
    peaks = (3 + 3.5 * labels)[:, None]
    curves = 0.3 + 2 * np.exp(-((np.arange(48) / 2 - peaks) ** 2) / 4)
    return curves * random.lognormal(0, 0.1, (len(labels), 1)) + random.gamma(2, 0.05, curves.shape)


def customers(random: Random, labels: Array) -> Array:
    levels = np.where(np.arange(24) % 6 == labels[:, None], 4.0, 1.0) * 10 ** random.uniform(0, 4, 24)
    return levels * random.lognormal(0, 0.2, levels.shape)


def multiplied(random: Random, rows: Array, spreads: Array) -> Array:
    return rows * 10 ** random.uniform(2, 3, (len(rows), 1))


def scattered(random: Random, rows: Array, spreads: Array) -> Array:
    return rows + random.normal(size=rows.shape) * spreads * 50


def spiked(random: Random, rows: Array, spreads: Array) -> Array:
    columns = random.integers(rows.shape[1], size=len(rows))
    rows[np.arange(len(rows)), columns] += spreads[columns] * 10 ** random.uniform(2, 4, len(rows))
    return rows


def wrong_unit(random: Random, rows: Array, spreads: Array) -> Array:
    rows[:, 1] *= 1000
    return rows


def coded(random: Random, rows: Array, spreads: Array) -> Array:
    rows[:, 0] = -9_999_999
    return rows


FAMILIES = {
    "tuning": ([(blobs, None), (blobs, "standard")], [multiplied, scattered, spiked]),
    "held-out": (
        [(daily_loads, None), (customers, "standard"), (customers, "minmax")],
        [multiplied, scattered, spiked, wrong_unit, coded],
    ),
}
NOISES: dict[str, Callable[[Random, tuple[int, int]], Array]] = {
    "Gaussian": lambda random, shape: random.normal(size=shape),
    "exponential": lambda random, shape: random.exponential(size=shape),
    "log-normal, 1": lambda random, shape: random.lognormal(0, 1, shape),
    "log-normal, 2": lambda random, shape: random.lognormal(0, 2, shape),
    "Student, 3": lambda random, shape: random.standard_t(3, shape),
    "mostly zeros": lambda random, shape: random.lognormal(0, 1, shape) * (random.random(shape) < 0.1),
    "counts": lambda random, shape: random.poisson(0.5, shape).astype(float),
}


def both_fits(samples: Array, k: int, **parameters: object) -> list[tsclust.KMeans]:
    """Return the fits under `auto` and under `none`."""
    return [tsclust.KMeans(k, outliers=way, threads=1, **parameters).fit(samples) for way in ("auto", "none")]


def planted(family: str, sets: int) -> None:
    print("groups, scale, fault: least and mean ARI (under none), wild rows flagged, others flagged")
    kinds, faults = FAMILIES[family]
    for make, scale in kinds:
        for fault in faults:
            figures = []
            for seed in range(sets):
                random = np.random.default_rng(seed)
                count, k = random.choice([300, 1000, 5000]), int(random.integers(3, 7))
                labels = random.integers(k, size=count)
                samples = make(random, labels)
                is_wild = random.permutation(count) < max(1, int(count * random.uniform(0.002, 0.0101)))
                samples[is_wild] = fault(random, samples[is_wild], samples.std(axis=0))
                fits = both_fits(samples, k, scale=scale)
                aris = [adjusted_rand_score(labels[~is_wild], fit.labels_[~is_wild]) for fit in fits]
                figures.append([*aris, fits[0].outliers_[is_wild].mean(), fits[0].outliers_[~is_wild].mean()])
            ari, plain, found, others = np.mean(figures, axis=0)
            print(
                f"{make.__name__}, {scale}, {fault.__name__}: {np.min(figures, axis=0)[0]:.3f} {ari:.3f} "
                f"({plain:.3f}), {found:.1%}, {others:.2%}"
            )


def clean(sets: int) -> None:
    print("noise: sets whose centroids change, mean ARI (under none), rows flagged")
    for name, noise in NOISES.items():
        figures = []
        for seed in range(sets):
            random = np.random.default_rng(seed)
            count, width = random.choice([100, 500, 3000]), random.choice([2, 10, 50])
            labels = random.integers(3, size=count)
            samples = noise(random, (count, width)) * random.lognormal(0, 0.7, (3, width))[labels]
            figures.append(compared(samples, labels, n_init=1))
        print(f"{name}: {in_words(figures)}")


def labelled(folder: Path) -> None:
    for scale in (None, "zscore"):
        figures = []
        for path in sorted(folder.glob("*.h5")):
            with h5py.File(path) as file:
                figures.append(compared(file["samples"][...], file["classes"][...], scale=scale))
        print(f"scale {scale}: {in_words(figures)}")


def compared(samples: Array, labels: Array, **parameters: object) -> list[float]:
    """Return whether `auto` changes the centroids, the ARI under `auto` and `none`, and the flags' share."""
    auto, plain = both_fits(samples, len(np.unique(labels)), **parameters)
    is_changed = not np.array_equal(auto.cluster_centers_, plain.cluster_centers_)
    aris = [adjusted_rand_score(labels, fit.labels_) for fit in (auto, plain)]
    return [is_changed, *aris, auto.outliers_.mean()]


def in_words(figures: list[list[float]]) -> str:
    changed, ari, plain, flagged = np.mean(figures, axis=0)
    return f"{changed * len(figures):.0f} of {len(figures)}, {ari:.4f} ({plain:.4f}), {flagged:.2%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=[*FAMILIES, "clean", "labelled"])
    parser.add_argument("--sets", type=int, default=20, help="generated sets for each line")
    parser.add_argument("--folder", type=Path, default=Path())
    arguments = parser.parse_args()
    if arguments.trial in FAMILIES:
        planted(arguments.trial, arguments.sets)
    elif arguments.trial == "clean":
        clean(arguments.sets)
    else:
        labelled(arguments.folder)


if __name__ == "__main__":
    main()
