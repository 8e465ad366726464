"""Turns the settings into each cluster's least and greatest size, and refuses limits that cannot be met."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Part, Remedy, UserError
from tsclust.settings import ClusterSettings, amount_of


class Limits(NamedTuple):
    """The least and the greatest size of each cluster, both (k,) counts of samples."""

    least: Array
    most: Array

    def missed_by(self, sizes: Array) -> int:
        """Return how many samples would have to move, at least, for these sizes to meet the limits."""
        return int(max((sizes - self.most).clip(0).sum(), (self.least - sizes).clip(0).sum()))

    def scaled(self, part: int, whole: int) -> "Limits":
        """Return the limits for `part` of `whole` samples, rounded outwards so that they can be met."""
        return Limits(least=self.least * part // whole, most=-(-self.most * part // whole))

    def remaining(self, sizes: Array) -> "Limits":
        """Return the limits on further samples, for clusters that already have these sizes."""
        return Limits(least=(self.least - sizes).clip(0), most=self.most - sizes)


def size_limits(settings: ClusterSettings, k: int, sample_count: int) -> Limits | None:
    """Return the limits for k clusters, or None if any sizes are allowed."""
    least = amount_of(settings.min_size or 0, sample_count, math.ceil)
    most = sample_count if settings.max_size is None else amount_of(settings.max_size, sample_count)
    # Each remedy suits every k of a sweep.
    if k * least > sample_count:
        raise UserError(
            Key("cluster.min_size"),
            f" is {settings.min_size}, so {k:,} clusters need {k:,} x {least:,} = {k * least:,} samples, "
            f"but there are {sample_count:,}. Set at most ",
            Remedy({"cluster.min_size": sample_count // max(k, *settings.ks) or None}),
            ", or choose fewer clusters.",
        )
    if k * most < sample_count:
        raise UserError(
            Key("cluster.max_size"),
            f" is {settings.max_size}, so {k:,} clusters hold {k:,} x {most:,} = {k * most:,} samples, "
            f"but there are {sample_count:,}. Set at least ",
            Remedy({"cluster.max_size": -(-sample_count // min(k, *settings.ks))}),
            ", or choose more clusters.",
        )
    if settings.shares is not None:
        return _limits_of_shares(settings, k, sample_count, least, most)
    if least or most < sample_count:
        return Limits(least=np.full(k, least), most=np.full(k, min(most, sample_count)))
    return None


def _limits_of_shares(settings: ClusterSettings, k: int, sample_count: int, least: int, most: int) -> Limits:
    """Return limits that meet the shares to within one sample, if those lie between `least` and `most`."""
    if isinstance(settings.shares, list):
        # A share is read through its text, so that 0.1 is exactly a tenth.
        shares = [Fraction(str(share)) for share in settings.shares]
        unit = sample_count / sum(shares)
        sizes = [share * unit for share in shares]
    else:
        sizes = [Fraction(sample_count, k)]  # one size stands for all
    fault: tuple[Part, ...]
    if min(sizes) < 1:
        size = min(sizes)
        fault = ("less than one. Raise its share, or set ", Remedy({"cluster.shares": None}))
    elif min(sizes) < least:
        size = min(sizes)
        remedy = Remedy({"cluster.min_size": math.floor(size)})
        fault = ("under ", Key("cluster.min_size"), ". Raise its share, or set ", remedy)
    elif max(sizes) > most:
        size = max(sizes)
        remedy = Remedy({"cluster.max_size": math.ceil(size)})
        fault = ("over ", Key("cluster.max_size"), ". Lower its share, or set ", remedy)
    else:
        return Limits(
            least=np.full(k, [math.floor(size) for size in sizes]),
            most=np.full(k, [math.ceil(size) for size in sizes]),
        )
    raise UserError(
        Key("cluster.shares"),
        f" gives cluster {sizes.index(size)} {float(size / sample_count):.4%} of {sample_count:,} samples, "
        f"or {float(size):,.2f}, which is ",
        *fault,
        ".",
    )
