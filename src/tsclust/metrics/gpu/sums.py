"""Adds rows to the reproducible fixed-point sums of `GroupSums` on the GPU, with the CPU's bits."""

# Registers are tuples that grow as Triton unrolls the loops, which mypy cannot follow.
# mypy: disable-error-code="assignment, misc"

import math
from typing import Any, NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from tsclust.arrays import Array
from tsclust.metrics.gpu.card import INTERPRETED, Card, kernel, launch, to_host
from tsclust.parallel import exact

# A warp adds up a run of entries in its registers, and makes one atomic addition for each group in the run.
RUNS = 256 if INTERPRETED else 1  # of a program
COLUMNS = 128
LONGEST_RUN = 64
FEWEST_RUNS = 64 if INTERPRETED else 8192  # that keep the card busy
# So few values are added one by one in less time than it takes to sort their rows by group.
FEW_VALUES = 2**10 if INTERPRETED else 2**23
ROUNDER, ROUNDER_BITS = tl.constexpr(exact.ROUNDER), tl.constexpr(exact.ROUNDER_BITS)


class Entries(NamedTuple):
    """Rows to be added, each times a float64 factor, to the sums of a group, or to none if that is -1.

    Rounding is symmetric about zero, so a negative factor takes a row out exactly.
    """

    rows: Tensor
    groups: Tensor
    factors: Tensor


class Reader(NamedTuple):
    """A Triton function like `_stored_values`, which makes rows of so many `columns` from its `source`."""

    function: Any
    source: tuple
    columns: int


@triton.jit
def _stored_values(source, row, column, columns, is_inside):
    return tl.load(source[0] + row * columns + column, is_inside, 0)


@kernel
def _add_rows(
    digits, scales, rows, groups, factors, source, columns, stride, limb, run, count,
    READ: tl.constexpr, LIMBS: tl.constexpr, COLUMNS: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    blocks = tl.cdiv(columns, COLUMNS)
    column = tl.program_id(0) % blocks * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    entry = ((tl.program_id(0) // blocks).to(tl.int64) * TILE + tl.arange(0, TILE)[:, None]) * run
    end = tl.minimum(entry + run, count)
    scale, sums = tl.load(scales + column, column < columns, 0), ()
    for _ in tl.static_range(LIMBS):
        sums += (tl.zeros((TILE, COLUMNS), tl.int64),)
    row, group = tl.load(rows + entry, entry < end, 0), tl.load(groups + entry, entry < end, -1)
    for _ in range(run):
        factor = tl.load(factors + entry, entry < end, 0)
        entry += 1
        next_row, next_group = tl.load(rows + entry, entry < end, 0), tl.load(groups + entry, entry < end, -1)
        is_inside = (group >= 0) & (column < columns)
        rest = READ(source, row.to(tl.int64), column, columns, is_inside).to(tl.float64) * factor * scale
        added = ()
        for place in tl.static_range(LIMBS):
            rounded = rest + ROUNDER
            rest = (rest - (rounded - ROUNDER)) * limb
            added += (sums[place] + (rounded.to(tl.int64, bitcast=True) - ROUNDER_BITS),)
        sums, is_last = added, next_group != group
        if tl.max(is_last.to(tl.int32)):
            target, kept = digits + group.to(tl.int64) * LIMBS * stride + column, ()
            for place in tl.static_range(LIMBS):
                is_added = is_last & is_inside & (added[place] != 0)
                tl.atomic_add(target + place * stride, added[place], is_added, "relaxed")
                kept += (tl.where(is_last, 0, added[place]),)
            sums = kept
        row, group = next_row, next_group


def add_rows(card: Card, sums: exact.GroupSums, values: Tensor, entries: Entries) -> None:
    """Add some rows of `values` to the sums."""
    add_read_rows(card, sums, Reader(_stored_values, (values,), values.shape[1]), entries)


def add_read_rows(card: Card, sums: exact.GroupSums, reader: Reader, entries: Entries) -> None:
    """Add some of the rows that a reader makes to the sums."""
    digits = torch.zeros(sums.digits.shape, dtype=torch.int64, device=card.device)
    (_, limbs, stride), count, run = digits.shape, len(entries.rows), 1
    if count * reader.columns > FEW_VALUES:
        groups, order = entries.groups.sort()
        entries = Entries(rows=entries.rows[order], groups=groups, factors=entries.factors[order])
        run = min(1 + count // FEWEST_RUNS, LONGEST_RUN)
    block = min(COLUMNS, max(32, 1 << (reader.columns - 1).bit_length()))
    programs = math.ceil(count / (run * RUNS)) * math.ceil(reader.columns / block)
    arrays = digits, card.upload(sums.scales), *entries, reader.source
    sizes = reader.columns, stride, sums.limb, run
    constants = {"READ": reader.function, "LIMBS": limbs, "COLUMNS": block}
    launch(_add_rows, count, RUNS, *arrays, *sizes, **constants, programs=programs, num_warps=1)
    sums.digits += to_host(digits)


def exact_terms(values: Tensor) -> Array:
    """Return a few numbers with exactly the same sum as the finite float64 values.

    Each is a sum of the values' leading bits, so few that it is not rounded in any order. This is the
    error-free extraction of Rump, Ogita and Oishi, "Accurate floating-point summation" (2008).
    """
    terms = []
    while len(values) and (largest := float(values.abs().max())):
        rounder = math.ldexp(1, math.frexp(largest)[1] + len(values).bit_length() + 1)
        leading = (values + rounder) - rounder
        terms.append(float(leading.sum()))
        values = values - leading
    return np.array(terms)
