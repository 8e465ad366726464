"""The means and standard deviations of a table's attributes by cluster, and their group `/profiles`."""

from dataclasses import dataclass, replace

import h5py

from tsclust.arrays import Array
from tsclust.io.output.models import read_record, write_record


@dataclass(frozen=True, eq=False)
class Profile:
    """Weighted moments of the values that are no gaps, in the input's units. Without any, they are NaN.

    `means` and `deviations` are (first clusters, attributes). The overall ones are (attributes,), and cover
    the samples of every cluster.
    """

    means: Array
    overall_means: Array
    overall_deviations: Array
    deviations: Array | None = None


# By k, and then by the samples that count: `all`, or the `inliers` if any is flagged as an outlier. A
# prediction has those of its fit as well, as `fit_all` and `fit_inliers`.
Profiles = dict[int, dict[str, Profile]]


def beside_fit(new: Profiles, fitted: Profiles) -> Profiles:
    """Return the profiles of a prediction together with those of its fit."""
    return {
        k: own | {f"fit_{name}": fitted[k][name] for name in ("all", "inliers") if name in fitted.get(k, ())}
        for k, own in new.items()
    }


def shareable(profiles: Profiles) -> Profiles:
    """Return only the means of all samples. A small cluster's other figures would give its samples away."""
    return {k: {"all": replace(own["all"], deviations=None)} for k, own in profiles.items()}


def write_profiles(file: h5py.File, profiles: Profiles) -> None:
    """Write the profiles in place of any that the file has."""
    file.pop("profiles", None)
    for k, own in profiles.items():
        for name, profile in own.items():
            write_record(file.create_group(f"profiles/{k}/{name}"), profile)


def read_profiles(file: h5py.File) -> Profiles:
    return {
        int(k): {name: read_record(group, Profile) for name, group in own.items()}
        for k, own in file.get("profiles", {}).items()
    }
