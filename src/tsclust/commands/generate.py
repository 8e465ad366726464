"""Write seeded synthetic samples, with their true groups in /classes.

kinds:
  profiles  160 overlapping groups of uneven size, each a mix of cosines
  sines     sines of whole half-periods times noise, scaled to 0..1
  warped    10 random walks under smooth time warps, for DTW
  noise     uniform values
"""

import argparse
import shutil
from pathlib import Path

import numpy as np

from tsclust.errors import UserError
from tsclust.io.atomic import check_target
from tsclust.io.input.sample_file import sample_writer
from tsclust.parallel.group import Group
from tsclust.workloads import KINDS, generate

LONGEST = 2_000_000
MOST_GROUPS = 100_000
MOST_PROTOTYPE_VALUES = 10**8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=KINDS, metavar="KIND")
    parser.add_argument("path", type=Path, metavar="OUT.h5")
    parser.add_argument("--samples", type=int, required=True, metavar="N")
    parser.add_argument("--length", type=int, required=True, metavar="L")
    parser.add_argument("--groups", type=int, metavar="G", help="of profiles or warped")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dtype", choices=("float32", "float64"), help="float64 for sines, else float32")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


def main(arguments: argparse.Namespace, world: Group) -> int:
    world.on_root(lambda: _write(arguments))
    return 0


def _write(arguments: argparse.Namespace) -> None:
    path = arguments.path.expanduser()
    samples, length = arguments.samples, arguments.length
    most_groups = min(MOST_GROUPS, MOST_PROTOTYPE_VALUES // max(length, 1))
    limits = {
        "samples": (1, 2**48),
        "length": (1, LONGEST),
        "groups": (1, most_groups),
        "seed": (0, 2**63 - 1),
    }
    for name, (lowest, highest) in limits.items():
        if (value := getattr(arguments, name)) is not None and not lowest <= value <= highest:
            raise UserError(f"--{name} takes a whole number from {lowest} to {highest:,}, not {value}.")
    if arguments.groups and arguments.kind not in ("profiles", "warped"):
        raise UserError(f"--groups does not apply to {arguments.kind}. Leave it out.")
    check_target(path, arguments.overwrite)
    dtype = arguments.dtype or KINDS[arguments.kind].dtype
    size = samples * (length * np.dtype(dtype).itemsize + 4)
    free = shutil.disk_usage(path.parent).free
    if size > free:
        raise UserError(f"{path} would take {size / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB are free there.")
    with sample_writer(path, samples) as writer:
        writer.describe(kind=arguments.kind, seed=arguments.seed)
        start = 0
        for values, classes in generate(
            arguments.kind, samples, length, arguments.seed, arguments.groups, dtype
        ):
            writer.write_rows("samples", start, values)
            writer.write_rows("classes", start, classes)
            start += len(values)
    print(f"Wrote {path}: {samples:,} samples x {length:,} time steps, {dtype}")
