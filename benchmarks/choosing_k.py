"""Tries the choice of k, and the verdict on groups, on generated data with and without planted groups.

    python benchmarks/choosing_k.py [tuning | held-out] [--sets 40] [--seed 0] [--wild 0.01] [--verbose]

The rules were tuned on the first family of generators only. A planted set counts as well grouped if the fit
with the planted k finds the groups with an adjusted Rand index of at least 0.9. `--wild` replaces that share
of each planted set's samples by far ones.
"""

import argparse

import numpy as np
from choosing_k_sets import FAMILIES
from sklearn.metrics import adjusted_rand_score

from tsclust import KMeans
from tsclust.scores.scoring import Scores

WELL_GROUPED = 0.9


def with_wild_rows(random, case, share):
    samples = case.samples.copy()
    rows = random.choice(len(samples), int(share * len(samples)), replace=False)
    samples[rows] += random.normal(0, 100 * np.nanstd(samples), samples[rows].shape)
    truth = case.truth.copy()
    truth[rows] = -1
    return case._replace(samples=samples, truth=truth)


def swept(case, **more):
    options = {name: str(value) for name, value in case.options.items()}
    return KMeans(range(2, 7 if len(case.samples) < 100 else 11), **options, **more).fit(case.samples)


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
        # The stability has no part in the verdict, and would take most of the time.
        named = cases(structureless, arguments)
        grouped = [name for name, case in named if shows_groups(swept(case, stability=0))]
        say(*grouped, sep="\n")
        print(f"Of {arguments.sets} structureless sets: {len(grouped)} called grouped")


if __name__ == "__main__":
    main()
