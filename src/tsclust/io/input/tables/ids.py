"""Orders and compares the ids of samples that are spread over the ranks, without gathering them."""

import pickle
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.parallel.group import Group

OVERSAMPLING = 64  # Each rank offers this many of its ids as splitters.

Item = TypeVar("Item")


class SampleIds:
    """The ids of this rank's samples, whose numbers are `own`. Creating it is collective.

    `starts` has the number of each rank's first sample, and `count` is that of all samples.
    """

    def __init__(self, ids: pl.Series, world: Group) -> None:
        self.ids = ids
        self.world = world
        counts = world.allgatherv(np.array([len(ids)], np.int64))
        self.starts = np.cumsum(counts) - counts
        self.own = range(int(self.starts[world.rank]), int(self.starts[world.rank]) + len(ids))
        self.count = int(counts.sum())

    def owners(self, samples: Array) -> Array:
        """Return the rank that has each of these samples."""
        owners = np.searchsorted(self.starts, samples, side="right") - 1
        return owners.astype(np.min_scalar_type(self.world.size))

    def name(self, sample: int) -> str:
        """Return the id of any sample. Collective."""
        own = self.ids[sample - self.own.start] if sample in self.own else ""
        return self.world.broadcast_object(own, root=int(self.owners(np.array([sample]))[0]))

    def repeats(self, texts: pl.Series) -> pl.DataFrame:
        """Return the `text` and `sample` of the samples whose text another has too, in order. Collective.

        `texts` has an entry for each of this rank's samples. Each repeated text is returned on one rank.
        """
        world = self.world
        hashes = texts.hash().to_numpy()  # They are far quicker to send and compare than the texts.
        ranks = (hashes >> np.uint64(32)) * np.uint64(world.size) >> np.uint64(32)
        counts = np.bincount(ranks.astype(np.int64), minlength=world.size)
        received = [hashes[:0], *(rows for rows, _ in world.alltoallv(np.sort(hashes), counts))]
        joined = np.sort(np.concatenate(received), kind="stable")  # It merges the sorted runs.
        frame = pl.DataFrame({"text": texts, "sample": np.arange(self.own.start, self.own.stop)})
        if not world.any(bool((joined[1:] == joined[:-1]).any())):
            return frame.clear()
        parts = [frame[rows] for rows in by_rank(ranks, world.size)]
        return pl.concat(exchange(parts, world)).filter(pl.col("text").is_duplicated())


def by_rank(ranks: Array, size: int) -> list[Array]:
    """Return for each of `size` ranks the positions at which `ranks` names it."""
    ranks = ranks.astype(np.min_scalar_type(size), copy=False)
    return np.split(np.argsort(ranks, kind="stable"), np.bincount(ranks, minlength=size).cumsum()[:-1])


def exchange(items: Sequence[Item], world: Group) -> list[Item]:
    """Send `items[rank]` to each rank, and return the item from each. Collective."""
    pickled = [b"" if rank == world.rank else pickle.dumps(item) for rank, item in enumerate(items)]
    received = [bytearray() for _ in items]
    sizes = np.array([len(each) for each in pickled])
    for letters, counts in world.alltoallv(np.frombuffer(b"".join(pickled), np.uint8), sizes):
        for sofar, more in zip(received, np.split(letters, counts.cumsum()[:-1]), strict=True):
            sofar += more.data
    return [pickle.loads(each) if each else items[world.rank] for each in received]


def ordered(written: pl.Series, world: Group) -> tuple[SampleIds, Array]:
    """Return all ranks' distinct ids in order, and the number of each `written` one. Collective.

    P2 comes before P10. This is a sample sort (Frazer and McKellar, 1970).
    """
    met = written.to_frame("id").with_row_index("met").drop_nulls()
    keyed = pl.DataFrame({"key": _sort_keys(met["id"], world), "id": met["id"]})
    positions = by_rank(_ranks_of(keyed, world), world.size)
    received = exchange([keyed if len(own) == len(keyed) else keyed[own] for own in positions], world)
    frame = pl.concat(received).with_row_index("arrival").sort("key", "id")
    samples = frame["id"].rle_id()
    ids = SampleIds(frame["id"].filter(samples.diff().fill_null(1) > 0), world)
    by_arrival = np.empty(len(frame), np.int64)
    by_arrival[frame["arrival"].to_numpy()] = samples.to_numpy()
    answers = np.split(
        by_arrival + ids.own.start, np.cumsum([len(part) for part in received[:-1]], dtype=int)
    )
    numbers = np.zeros(len(written), np.int64)
    numbers[met["met"].to_numpy()[np.concatenate(positions)]] = np.concatenate(exchange(answers, world))
    return ids, numbers


def _sort_keys(ids: pl.Series, world: Group) -> pl.Series:
    """Return keys in which runs of digits compare as numbers: integers if all ids share a stem.

    Collective.
    """
    own = set(ids.str.strip_chars_end("0123456789").unique()[:2])
    stems = world.allreduce_object(own, lambda earlier, later: set(sorted(earlier | later)[:2]))
    keys = ids.str.strip_prefix(min(stems, default="")).cast(pl.Int64, strict=False)
    if world.any(keys.has_nulls()) or len(stems) > 1:
        return ids.str.replace_all(r"\d+", "0" * 20 + "$0").str.replace_all(r"0*(\d{20})", "$1")
    return keys


def _ranks_of(keyed: pl.DataFrame, world: Group) -> Array:
    """Return the rank of each id, such that the ranks get about equal runs of the order. Collective."""
    stride = max(len(keyed) // OVERSAMPLING, 1)
    offered = world.allgather((keyed.gather_every(stride).rows(), stride))
    candidates = sorted((row, weight) for rows, weight in offered for row in rows)
    weights = np.cumsum([weight for _, weight in candidates])
    if world.size == 1 or not len(keyed):
        return np.zeros(len(keyed), np.uint8)
    chosen = np.searchsorted(weights, weights[-1] * np.arange(1, world.size) / world.size, side="right")
    splitters = pl.DataFrame([candidates[at][0] for at in chosen], keyed.schema, orient="row")
    order = pl.concat([splitters, keyed]).with_row_index("at").sort("key", "id", "at")["at"].to_numpy()
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.cumsum(order < len(splitters))
    return ranks[len(splitters) :]
