"""Draws the landmarks, the few samples on which an embedding is fitted, and runs that fit on one rank."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.blas import one_blas_thread
from tsclust.parallel.block import Block
from tsclust.parallel.group import Group

CANDIDATES = 16  # This many rows are drawn for each landmark, because copies are passed over.

Fitted = TypeVar("Fitted")


def draw_landmarks(block: Block, hashes: Array, count: int, random: np.random.Generator) -> Array:
    """Return the global rows of up to `count` distinct samples of some weight, in random order. Collective.

    `hashes` has one for each local row. Every rank makes the same draws.
    """
    group = block.grid.sample_group
    eligible = np.arange(block.count) if block.weights is None else np.flatnonzero(block.weights > 0)
    own, total = group.number(len(eligible))
    drawn = random.choice(total, min(total, CANDIDATES * count), replace=False)
    is_held = (drawn >= own.start) & (drawn < own.stop)
    rows = eligible[drawn[is_held] - own.start]
    found = np.zeros((2, len(drawn)), np.int64)
    found[:, is_held] = block.rows.start + rows, hashes[rows].view(np.int64)
    positions, keys = group.allreduce(found)
    _, firsts = np.unique(keys, return_index=True)
    return positions[np.sort(firsts)[:count]]


def on_one_thread(group: Group, fit: Callable[[], Fitted]) -> Fitted:
    """Call `fit` on the root with one BLAS thread, and return its result on every rank. Collective.

    The bits of a BLAS routine depend on its threads and on the CPU, which may differ between ranks.
    """

    def limited() -> Fitted:
        with one_blas_thread():
            return fit()

    return group.on_root(limited)


def with_fixed_signs(vectors: Array) -> Array:
    """Make the largest entry of each column positive, since an eigenvector's sign is arbitrary."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.where(largest < 0, -vectors, vectors)
