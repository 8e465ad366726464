"""Adds rows to the reproducible fixed-point sums of `GroupSums` on the GPU, with the CPU's bits."""

import torch
import triton.language as tl
from torch import Tensor

from tsclust.metrics.gpu.card import INTERPRETED, Card, kernel, launch, to_host
from tsclust.parallel import exact

ROWS = 256 if INTERPRETED else 32
COLUMNS = tl.constexpr(32)
ROUNDER = tl.constexpr(exact.ROUNDER)


@kernel
def _add_rows(
    values, rows, groups, factors, scales, digits, columns, stride, limb, count,
    LIMBS: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    entry = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    group = tl.load(groups + tl.minimum(entry, count - 1)).to(tl.int64)
    is_live = (entry < count) & (group >= 0)
    row = tl.load(rows + entry, is_live, 0).to(tl.int64)
    factor = tl.load(factors + entry, is_live, 0)
    lowest, highest = tl.min(group), tl.max(group)
    for first in range(0, columns, COLUMNS):
        column = first + tl.arange(0, COLUMNS)
        inside = is_live[:, None] & (column < columns)
        value = tl.load(values + row[:, None] * columns + column, inside, 0).to(tl.float64)
        rest = value * factor[:, None] * tl.load(scales + column, column < columns, 0)
        for place in tl.static_range(LIMBS):
            whole = (rest + ROUNDER) - ROUNDER
            rest = (rest - whole) * limb
            digit, target = whole.to(tl.int64), digits + place * stride + column
            if (lowest == highest) & (lowest >= 0):
                tl.atomic_add(target + lowest * LIMBS * stride, tl.sum(digit, 0), column < columns, "relaxed")
            else:
                tl.atomic_add(target + group[:, None] * LIMBS * stride, digit, inside, "relaxed")


def add_rows(
    card: Card, sums: exact.GroupSums, values: Tensor, rows: Tensor, groups: Tensor, factors: Tensor
) -> None:
    """Add `values[rows]`, times the float64 `factors`, to the sums of `groups` (-1 for none).

    Rounding is symmetric about zero, so a negative factor takes a row out exactly.
    """
    digits = torch.zeros(sums.digits.shape, dtype=torch.int64, device=card.device)
    _, limbs, stride = digits.shape
    groups, order = groups.sort()  # most tiles then hold one group, and need one atomic addition a column
    arrays = values, rows[order], groups, factors[order], card.upload(sums.scales), digits
    launch(_add_rows, len(rows), ROWS, *arrays, values.shape[1], stride, sums.limb, LIMBS=limbs)
    sums.digits += to_host(digits)
