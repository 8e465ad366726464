"""Tries the choice of k, and the verdict on groups, on generated data with and without planted groups.

    python benchmarks/choosing_k.py [tuning | held-out] [--sets 40] [--seed 0] [--wild 0.01] [--verbose]

No rule was tuned on the second family of generators. A planted set counts as well grouped if the fit
with the planted k finds the groups with an adjusted Rand index of at least 0.9. `--wild` replaces that share
of each planted set's samples by ones that are multiplied, scattered or spiked.
"""

import argparse

import choosing_k_held_out
import choosing_k_sets
import numpy as np
from outliers import multiplied, scattered, spiked
from sklearn.metrics import adjusted_rand_score

from tsclust import KMeans
from tsclust.scores.scoring import Scores

FAMILIES = {"tuning": choosing_k_sets, "held-out": choosing_k_held_out}
WELL_GROUPED = 0.9


def with_wild_rows(random, case, share):
    samples = case.samples.copy()
    rows = random.choice(len(samples), int(share * len(samples)), replace=False)
    fault = random.choice([multiplied, scattered, spiked])
    samples[rows] = fault(random, samples[rows], np.nanstd(samples, axis=0))
    truth = case.truth.copy()
    truth[rows] = -1
    return case._replace(samples=samples, truth=truth)


def swept(case, **more):
    options = {name: str(value) for name, value in case.options.items()}
    most = 6 if len(case.samples) < 100 else 10 if len(case.samples) < 300 else 14
    return KMeans(range(2, most + 1), **options, **more).fit(case.samples)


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
    family = FAMILIES[arguments.family]
    say = print if arguments.verbose else lambda *_, **__: None

    found = []
    for name, case in cases(family.PLANTED, arguments):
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
        named = cases(family.STRUCTURELESS, arguments)
        grouped = [name for name, case in named if shows_groups(swept(case, stability=0))]
        say(*grouped, sep="\n")
        print(f"Of {arguments.sets} structureless sets: {len(grouped)} called grouped")


if __name__ == "__main__":
    main()
