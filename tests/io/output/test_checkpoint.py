import math
from dataclasses import dataclass
from typing import NamedTuple

import h5py
import numpy as np
import pytest

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.output.checkpoint import read_checkpoint, write_checkpoint


class Pair(NamedTuple):
    count: int
    amount: float


@dataclass
class Inner:
    values: Array
    pairs: tuple[Pair, ...] = ()
    extra: Array | None = None


@dataclass
class Earlier:
    name: str | None
    finished: tuple[tuple[int, Inner], ...]
    best: Inner | None


@dataclass
class Later(Earlier):
    added: int = 7


def test_records_come_back_to_the_bit_and_new_fields_take_their_defaults(tmp_path):
    values = np.array([[-0.0, np.nan], [1e-320, np.pi]])
    pairs = Pair(np.int64(2**62), 0.1 + 0.2), Pair(0, math.inf)
    inner = Inner(values, pairs, np.empty((0, 3), np.int32))
    write_checkpoint(tmp_path / "c.h5", Earlier("é", ((3, inner),), None), "print")
    later = read_checkpoint(tmp_path / "c.h5", Later, "print")
    ((number, found),) = later.finished
    assert (later.name, later.best, later.added, number) == ("é", None, 7, 3)
    assert found.values.tobytes() == values.tobytes() and found.values.shape == (2, 2)
    assert found.pairs == pairs and found.pairs[0].count == 2**62
    assert (found.extra.shape, found.extra.dtype) == ((0, 3), np.int32)


def test_changed_values_and_other_formats_are_refused(tmp_path):
    path = tmp_path / "c.h5"
    write_checkpoint(path, Inner(np.ones(3)), "print")
    with h5py.File(path, "r+") as file:
        file["arrays/0"][1] = 2
    with pytest.raises(UserError, match="damaged"):
        read_checkpoint(path, Inner, "print")
    with h5py.File(path, "r+") as file:
        file.attrs.update(format_version=99, tsclust_version="9.0")
    with pytest.raises(UserError, match=r"needs tsclust 9\.0"):
        read_checkpoint(path, Inner, "print")
