"""From the settings to each cluster's least and greatest size."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.settings import ClusterSettings, amount_of


class Limits(NamedTuple):
    """Both are (k,) counts of samples."""

    least: Array
    most: Array

    def missed_by(self, sizes: Array) -> int:
        """How many samples would have to move, at least."""
        return int(max((sizes - self.most).clip(0).sum(), (self.least - sizes).clip(0).sum()))


def size_limits(settings: ClusterSettings, k: int, samples: int) -> Limits | None:
    """None if any sizes are allowed. Refuses limits that no assignment can meet."""
    least = amount_of(settings.min_size or 0, samples, math.ceil)
    most = samples if settings.max_size is None else amount_of(settings.max_size, samples)
    if k * least > samples:
        raise UserError(
            f"cluster.min_size is {settings.min_size}, so {k:,} clusters need {k:,} x {least:,} = "
            f"{k * least:,} samples, but there are {samples:,}. "
            f"Choose a min_size of at most {samples // k}, or a smaller k."
        )
    if k * most < samples:
        raise UserError(
            f"cluster.max_size is {settings.max_size}, so {k:,} clusters hold {k:,} x {most:,} = "
            f"{k * most:,} samples, but there are {samples:,}. "
            f"Choose a max_size of at least {-(-samples // k)}, or a larger k."
        )
    if settings.shares is None:
        return Limits(np.full(k, least), np.full(k, min(most, samples))) if least or most < samples else None
    # Through text, so that 0.1 is a tenth.
    shares = (
        [Fraction(1)] * k
        if settings.shares == "equal"
        else [Fraction(str(share)) for share in settings.shares]
    )
    unit = samples / sum(shares)
    sizes = [share * unit for share in shares]
    for cluster, size in enumerate(sizes):
        if not max(least, 1) <= size <= most:
            fault = (
                "over cluster.max_size"
                if size > most
                else "under cluster.min_size"
                if least
                else "less than one"
            )
            raise UserError(
                f"cluster.shares gives cluster {cluster} {float(size / samples):.4%} of {samples:,} samples, "
                f"or {float(size):,.2f}, which is {fault}. Change its share."
            )
    return Limits(
        np.array([math.floor(size) for size in sizes]), np.array([math.ceil(size) for size in sizes])
    )
