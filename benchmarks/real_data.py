"""The data of the R workloads: two sets of the UCR archive, and two made-up sets that are as hard.

Each function takes the folder of the UCR sets and a random generator, and returns (samples, length) values.
The folder holds `ElectricDevices.h5` and `FordA.h5`, whose `samples` pool the training and the test series.
"""

import h5py
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(folder, name, length, step):
    """Return windows of a set's series, one every `step` time steps."""
    with h5py.File(folder / f"{name}.h5") as file:
        return sliding_window_view(file["samples"][...], length, axis=1)[:, ::step].reshape(-1, length)


def seasons(_, random):
    """Return 24,000 yearly curves of 46 steps, whose two peaks vary freely in time, width and height."""
    times, peaks = np.linspace(0, 1, 46), (24_000, 2, 1)
    shapes = np.exp(-(((times - random.beta(4, 4, peaks)) / random.uniform(0.06, 0.25, peaks)) ** 2))
    return 0.2 + (random.beta(1.5, 3, peaks) * shapes).sum(axis=1) + random.normal(0, 0.04, (24_000, 46))


def loads(_, random):
    """Return 200,000 noisy daily loads of 48 steps, whose sizes are lognormal."""
    habits = 0.2 + np.exp(-((np.arange(48) - random.uniform(0, 48, (8, 1))) ** 2) / 30)
    shapes = random.dirichlet(np.full(8, 0.5), 200_000) @ habits
    return random.lognormal(0, 0.8, (200_000, 1)) * shapes * random.gamma(2, 0.5, shapes.shape)


UCR_SETS = {
    "device-windows": lambda folder, _: windows(folder, "ElectricDevices", 48, 2),
    "devices": lambda folder, _: windows(folder, "ElectricDevices", 96, 1),
    "engine-windows": lambda folder, _: windows(folder, "FordA", 128, 8),
}
SETS = UCR_SETS | {"seasons": seasons, "loads": loads}


def write_set(path, name, folder, seed):
    """Write a set in float32, with the rows of a random start in `starts`."""
    random = np.random.default_rng(seed)
    samples = SETS[name](folder, random).astype(np.float32)
    with h5py.File(path, "w") as file:
        file.update(samples=samples, starts=samples[random.choice(len(samples), 1000, replace=False)])
