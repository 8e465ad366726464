"""Measures how near a default fit comes to the optimum, and what its refinement costs.

python benchmarks/refinement.py even uneven [--sets 20] [--rows 100000]
    python benchmarks/refinement.py samples.h5 -k 100 [--peer /path/to/python]

`even` and `uneven` are families of planted groups; the rules were not tuned on the second. A fit is compared
with the fit from the true centres. For an HDF5 file, --peer names a Python that has bkmeans and h5py. Times
are CPU seconds on one thread.
"""

import argparse
import os
import subprocess
import time

import h5py
import numpy as np

from tsclust import KMeans

NEAR = 0.005
PEER = """
import sys, time, bkmeans, h5py
samples = h5py.File(sys.argv[1])["samples"][...]
started = time.process_time()
model = bkmeans.BKMeans(n_clusters=int(sys.argv[2]), random_state=int(sys.argv[3])).fit(samples)
print(model.inertia_, time.process_time() - started)
"""


def even(random, k, rows):
    """Return round groups of one size and spread, and their centres."""
    width = random.choice([8, 24, 64])
    centres = random.normal(size=(k, width)) * random.uniform(1.5, 4)
    labels = random.integers(k, size=rows or 100 * k)
    return centres[labels] + random.normal(size=(len(labels), width)), centres


def uneven(random, k, rows):
    """Return stretched groups, whose sizes differ up to 30 times and spreads up to 4 times."""
    width = random.choice([2, 5, 16, 48, 100])
    centres = random.uniform(size=(k, width)) * random.uniform(8, 16) * k ** (1 / width)
    shares = 30 ** random.uniform(size=k)
    labels = random.choice(k, rows or random.integers(40, 200) * k, p=shares / shares.sum())
    spreads = 4 ** random.uniform(-0.5, 0.5, (k, 1)) * random.uniform(0.5, 1.5, (k, width))
    return centres[labels] + random.normal(size=(len(labels), width)) * spreads[labels], centres


FAMILIES = {"even": even, "uneven": uneven}


def timed(samples, k, **settings):
    """Return a fit's inertia and seconds."""
    started = time.process_time()
    inertia = KMeans(k, threads=1, **settings).fit(samples).inertia_
    return inertia, time.process_time() - started


def planted(name, options):
    print(f"{name}: inertia over that from the true centres, and seconds, without and with refinement")
    near = np.zeros(2, int)
    for seed in range(options.seed, options.seed + options.sets):
        random = np.random.default_rng(seed)
        k = int(20 * 10 ** random.uniform())
        samples, centres = FAMILIES[name](random, k, options.rows)
        samples = samples.astype(np.float32)
        optimum, _ = timed(samples, k, init=centres)
        fits = [
            timed(samples, k, refine=refine, n_init=options.restarts or "auto") for refine in (False, True)
        ]
        near += [inertia <= optimum * (1 + NEAR) for inertia, _ in fits]
        figures = "".join(f"{inertia / optimum - 1:+9.2%}{seconds:7.2f}" for inertia, seconds in fits)
        print(f"{len(samples):>9,} x {samples.shape[1]:<4}k={k:<4}{figures}", flush=True)
    print(f"Within {NEAR:.1%}: {near[0]} and {near[1]} of {options.sets}")


def real(path, options):
    print(f"{path}: inertia and seconds, without and with refinement, and of bkmeans")
    with h5py.File(path) as file:
        samples = file["samples"][...]
    timed(samples[:: len(samples) // (20 * options.k) or 1], options.k)  # loads the kernels
    for seed in range(options.seed, options.seed + min(options.sets, 3)):
        fits = [timed(samples, options.k, refine=refine, random_state=seed) for refine in (False, True)]
        if options.peer:
            command = [options.peer, "-c", PEER, path, str(options.k), str(seed)]
            one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            fits.append(tuple(map(float, subprocess.check_output(command, env=one_thread).split())))
        print("".join(f"{inertia:14.7g}{seconds:7.2f}" for inertia, seconds in fits), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="+", help="even, uneven, or an HDF5 file with /samples")
    parser.add_argument("--sets", type=int, default=20, help="of a family; a file gets at most three seeds")
    parser.add_argument("--seed", type=int, default=0, help="of the first set")
    parser.add_argument("--rows", type=int, help="of a planted set; by default 40 to 200 for each group")
    parser.add_argument("--restarts", type=int, help="for the planted sets")
    parser.add_argument("-k", type=int, default=100, help="for a file")
    parser.add_argument("--peer", help="a Python that has bkmeans")
    options = parser.parse_args()
    for name in options.names:
        (planted if name in FAMILIES else real)(name, options)


if __name__ == "__main__":
    main()
