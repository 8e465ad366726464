"""Tries the choice of k, and the verdict on groups, on generated data with and without planted groups.

    python benchmarks/choosing_k.py [tuning | held-out] [--sets 40] [--seed 0] [--wild 0.01] [--verbose]

The rules were tuned on the first family of generators only. A planted set counts as well grouped if the fit
with the planted k finds the groups with an adjusted Rand index of at least 0.9. `--wild` replaces that share
of each planted table's rows by far ones.
"""

import argparse
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from tsclust import KMeans
from tsclust.scores.scoring import Scores
from tsclust.workloads import generate

WELL_GROUPED = 0.9


class Case(NamedTuple):
    samples: np.ndarray
    options: dict
    truth: np.ndarray | None = None


def table_shape(random):
    return random.choice([45, 120, 400, 3000]), random.choice([1, 2, 3, 6, 20, 100])


def series_shape(random):
    return random.choice([45, 120, 300]), random.choice([24, 48])


def centres(random, k, width, gap):
    """Return random centres, of which the nearest two are `gap` apart."""
    points = random.normal(size=(k, width))
    if width < 4:  # Random points in few dimensions have very uneven gaps.
        points = np.array(np.unravel_index(random.choice(12, k, replace=False), (4, 3, 1)[:width])).T
        points = points + random.uniform(-0.15, 0.15, points.shape)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return points * gap / distances[np.triu_indices(k, 1)].min()


def planted_shape(random):
    count = random.choice([45, 120, 400, 3000])
    return count, random.choice([2, 3, 6, 20, 60]), random.integers(2, 4 if count == 45 else 9)


def mixed(random, samples):
    return samples @ random.normal(size=(samples.shape[1],) * 2)


def ragged(random, series):
    ends = random.integers(series.shape[1] * 3 // 4, series.shape[1] + 1, (len(series), 1))
    return np.where(np.arange(series.shape[1]) < ends, series, np.nan)


def series_options(random):
    options = [
        {},
        {"metric": "dtw"},
        {"metric": "dtw", "scale": "zscore"},
        {"metric": "msm"},
        {"metric": "shape"},
    ]
    return options[random.integers(len(options))]


def uniform(random):
    return Case(random.random(table_shape(random)), {})


def gaussian(random):
    return Case(random.normal(size=table_shape(random)), {})


def correlated(random):
    return Case(mixed(random, random.normal(size=table_shape(random))), {})


def log_normal(random):
    count, width = table_shape(random)
    logs = random.normal(size=(count, width)) + random.choice([0, 1]) * random.normal(size=(count, 1))
    return Case(np.exp(random.uniform(0.5, 1) * logs), {})


def walks(random):
    return Case(random.normal(size=series_shape(random)).cumsum(axis=1), series_options(random))


def blobs(random):
    count, width, k = planted_shape(random)
    truth = np.arange(count) % k
    noise = random.normal(size=(count, width))
    return Case(centres(random, k, width, random.uniform(4.5, 8))[truth] + noise, {}, truth)


def warped(random):
    k = random.integers(2, 7)
    ((samples, truth),) = generate("warped", 30 * k, 48, seed=random.integers(2**30), groups=k)
    noise = random.normal(0, random.uniform(0, 0.4), samples.shape)
    return Case(samples + noise, {"metric": random.choice(["dtw", "msm"]), "window": "10%"}, truth)


def patients(random):
    """Return the tutorial's three kinds of curve, with up to ten times its noise."""
    days = np.arange(1, 31)
    truth = np.arange(45) % 3
    dips = np.exp(-(((days - random.integers(9, 14, (45, 1))) / 3) ** 2))
    counts = np.choose(truth[:, None], [7 - 5 * dips, 7 + 5 * dips, 7 - days / 6])
    counts += random.normal(0, random.uniform(0.2, 2), counts.shape)
    return Case(ragged(random, counts), {"metric": "dtw", "scale": random.choice(["none", "zscore"])}, truth)


def sheared_uniform(random):
    return Case(mixed(random, random.random(table_shape(random))), {})


def gamma(random):
    count, width = table_shape(random)
    own = random.gamma(random.uniform(0.7, 3), size=(count, width))
    return Case(own + random.exponential(size=(count, 1)), {"scale": random.choice(["none", "standard"])})


def heavy_tailed(random):
    count, width = table_shape(random)
    return Case(random.normal(size=(count, width)) / np.sqrt(random.chisquare(5, (count, 1)) / 5), {})


def spread_spectrum(random):
    count, width = table_shape(random)
    return Case(random.normal(size=(count, width)) / np.arange(1, width + 1), {})


def drifting_walks(random):
    count, length = series_shape(random)
    samples = (random.laplace(size=(count, length)) + random.normal(0, 0.1, (count, 1))).cumsum(axis=1)
    options = series_options(random)
    return Case(ragged(random, samples) if options.get("metric") in ("dtw", "msm") else samples, options)


def smoothed_noise(random):
    count, length = series_shape(random)
    sums = random.normal(size=(count, length + 6)).cumsum(axis=1)
    return Case(sums[:, 6:] - sums[:, :-6], series_options(random))


def uneven_ellipses(random):
    count, width, k = planted_shape(random)
    truth = random.choice(k, count, p=random.dirichlet(np.full(k, 6)))
    noise = random.normal(size=(count, width)) * random.uniform(0.5, 1.3, (k, width))[truth]
    return Case(centres(random, k, width, random.uniform(5, 9))[truth] + noise, {}, truth)


def skewed_groups(random):
    count, width, k = planted_shape(random)
    truth = random.integers(k, size=count)
    noise = random.gamma(4, 0.5, (count, width))
    return Case(centres(random, k, width, random.uniform(5, 9))[truth] + noise, {}, truth)


def profiles(random):
    k = random.integers(3, 9)
    ((samples, truth),) = generate("profiles", 1500, 48, seed=random.integers(2**30), groups=k)
    return Case(samples, {}, truth)


def shifted_events(random):
    """Return series with a plateau, a ramp, a pair of spikes or a burst, at some shift."""
    k = random.integers(2, 5)
    truth = np.arange(k * random.choice([15, 50])) % k
    times = (np.arange(48) - random.integers(12, 20, (len(truth), 1))) / 16
    events = [1 + 0 * times, 3 * times - 1.5, 1.5 * (np.abs(times - 0.5) > 0.35), np.sin(8 * np.pi * times)]
    samples = np.choose(truth[:, None], events) * ((times >= 0) & (times < 1))
    samples += random.normal(0, random.uniform(0.1, 0.3), samples.shape)
    return Case(samples, {"metric": random.choice(["dtw", "msm", "shape"])}, truth)


FAMILIES = {
    "tuning": ([uniform, gaussian, correlated, log_normal, walks, walks], [blobs, blobs, warped, patients]),
    "held-out": (
        [sheared_uniform, gamma, heavy_tailed, spread_spectrum, drifting_walks, smoothed_noise],
        [uneven_ellipses, skewed_groups, profiles, shifted_events],
    ),
}


def with_wild_rows(random, case, share):
    samples = case.samples.copy()
    rows = random.choice(len(samples), int(share * len(samples)), replace=False)
    samples[rows] += random.normal(0, 100 * np.nanstd(samples), samples[rows].shape)
    truth = case.truth.copy()
    truth[rows] = -1
    return case._replace(samples=samples, truth=truth)


def swept(case):
    options = {name: str(value) for name, value in case.options.items()}
    return KMeans(range(2, 7 if len(case.samples) < 100 else 11), **options).fit(case.samples)


def planted_index(model, case):
    """Return the planted k, and the adjusted Rand index of the fit with that k."""
    is_planted = case.truth >= 0
    k = len(np.unique(case.truth[is_planted]))
    labels = model.with_k(k).predict(case.samples)
    return k, adjusted_rand_score(case.truth[is_planted], labels[is_planted])


def shows_groups(model):
    scores = model.scores_[model.n_clusters_]
    return Scores(**{name: score for name, score in scores.items() if name != "inertia"}).shows_groups


def cases(makers, arguments):
    for number in range(arguments.sets):
        random = np.random.default_rng([arguments.seed, number])
        make = makers[number % len(makers)]
        case = make(random)
        if arguments.wild and case.truth is not None:
            case = with_wild_rows(random, case, arguments.wild)
        yield f"{number} {make.__name__} {case.samples.shape} {' '.join(case.options.values())}", case


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("family", nargs="?", choices=FAMILIES, default="held-out")
    parser.add_argument("--sets", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--wild", type=float, default=0.0)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    structureless, planted = FAMILIES[arguments.family]
    say = print if arguments.verbose else lambda *_, **__: None

    found = []
    for name, case in cases(planted, arguments):
        model = swept(case)
        k, index = planted_index(model, case)
        if index >= WELL_GROUPED:
            found.append((model.n_clusters_ == k, not shows_groups(model)))
            if found[-1] != (True, False):
                say(f"{name}: planted {k}, index {index:.2f}, chose {model.n_clusters_}", shows_groups(model))
    right, ungrouped = np.sum(found, axis=0)
    print(f"Of {len(found)} well-grouped sets: k found in {right}, {ungrouped} called ungrouped", flush=True)
    if not arguments.wild:
        grouped = [name for name, case in cases(structureless, arguments) if shows_groups(swept(case))]
        say(*grouped, sep="\n")
        print(f"Of {arguments.sets} structureless sets: {len(grouped)} called grouped")


if __name__ == "__main__":
    main()
