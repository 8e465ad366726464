"""Chooses a rank's GPU, divides its memory, and launches Triton kernels on it."""

import os
import socket
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.parallel.grid import Device

INTERPRETED = triton.knobs.runtime.interpret  # TRITON_INTERPRET=1: NumPy runs the kernels, for tests
OLDEST = (8, 0)  # Triton needs this compute capability.
# Shares of the memory that was free at the start. The reserve has room for the piece that crossed into
# it, two pieces being streamed, and a batch within a batch.
PIECE_SHARE, BATCH_SHARE, RESERVE_SHARE = 0.09, 0.04, 0.4

# Triton compiles anew where a number is 1, or a number or address is a multiple of 16. These gain nothing.
_SIZES = ("count", "k", "stride", "steps", "below", "band", "longest", "radius", "run")
_ARRAYS = ("rows", "clusters", "groups", "factors", "before", "after")
kernel = triton.jit(do_not_specialize=[*_SIZES, *_ARRAYS])
_LAUNCHING = threading.Lock()  # neither Triton's compiler nor its interpreter is safe on threads


def launch(function: Any, count: int, tile: int, *arguments: Any, programs: int = 0, **options: Any) -> None:
    """Run a kernel on this rank's GPU, by default with one program for each `tile` of `count` items.

    No multiplication is fused with an addition, so every operation rounds as it does on the CPU.
    """
    if count:
        with _LAUNCHING, torch.cuda.device_of(arguments[0]):
            grid = (programs or -(-count // tile),)
            function[grid](*arguments, count=count, TILE=tile, enable_fp_fusion=False, **options)


@triton.jit
def list_places(length, is_listed):
    """Lengthen a list that all programs share by the marked lanes, and return their places in it."""
    marks = is_listed.to(tl.int32)
    return tl.atomic_add(length, tl.sum(marks), sem="relaxed") + tl.cumsum(marks) - 1


def download(tensor: Tensor, target: Array) -> None:
    """Copy a tensor into an array on the host."""
    torch.from_numpy(target).copy_(tensor)


def to_host(tensor: Tensor) -> Array:
    """Return a tensor's values as an array on the host."""
    return tensor.cpu().numpy()


@dataclass(frozen=True)
class Card:
    """A rank's GPU, and its budgets of memory.

    A *piece* is a run of samples on the GPU. A *batch* is as much work as has room for its arrays.
    """

    name: str
    device: torch.device
    piece_bytes: int
    batch_bytes: int
    reserve_bytes: int
    multiprocessors: int

    @property
    def has_room(self) -> bool:
        """Return whether more may be kept, beside all that this and other processes hold."""
        if self.device.type == "cpu":
            return not self.reserve_bytes
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return torch.cuda.mem_get_info(self.device)[0] + cached > self.reserve_bytes

    def batches(self, count: int, item_bytes: int) -> Iterator[slice]:
        """Yield runs of `count` items, each within the memory of one batch."""
        step = max(1, self.batch_bytes // item_bytes)
        return (slice(start, min(start + step, count)) for start in range(0, count, step))

    def upload(self, array: Array) -> Tensor:
        """Return a contiguous copy of an array on the GPU."""
        return torch.tensor(np.ascontiguousarray(array), device=self.device)

    def upload_for_indexing(self, array: Array) -> Tensor:
        """Do as `upload`, but widen int32 to the int64 with which PyTorch indexes."""
        uploaded = self.upload(array)
        return uploaded.long() if uploaded.dtype == torch.int32 else uploaded

    def numbers(self, run: slice) -> Tensor:
        """Return the integers of a slice, on the GPU."""
        return torch.arange(run.start, run.stop, device=self.device)


def card_identity(place: Device) -> str:
    """Return what tells this rank's GPU from the node's others. Its number may not: Slurm renumbers them."""
    return "" if INTERPRETED else str(torch.cuda.get_device_properties(_chosen_gpu(place)).uuid)


def keep_kernels_apart(place: Device) -> None:
    """Give this rank its own folder in Triton's cache, unless the user has named a folder.

    On a shared file system, a rank can crash if another replaces a kernel's file while it is being loaded.
    """
    if "TRITON_CACHE_DIR" not in os.environ:
        own = Path(triton.knobs.cache.dir, f"{socket.gethostname()}-{place.node_rank}")
        os.environ["TRITON_CACHE_DIR"] = str(own)


@cache
def open_card(place: Device) -> Card:
    """Return this rank's GPU. The ranks that share one divide its memory evenly."""
    if INTERPRETED:
        return Card(
            name="Triton's interpreter",
            device=torch.device("cpu"),
            piece_bytes=2**28,
            batch_bytes=2**27,
            reserve_bytes=0,
            multiprocessors=1,
        )
    device = _chosen_gpu(place)
    torch.cuda.set_device(device)  # Otherwise every rank would also open the first GPU.
    free = torch.cuda.mem_get_info(device)[0]
    return Card(
        name=torch.cuda.get_device_name(device),
        device=device,
        piece_bytes=int(free / place.card_ranks * PIECE_SHARE),
        batch_bytes=int(free / place.card_ranks * BATCH_SHARE),
        reserve_bytes=int(free * RESERVE_SHARE),
        multiprocessors=torch.cuda.get_device_properties(device).multi_processor_count,
    )


def _chosen_gpu(place: Device) -> torch.device:
    """Return this rank's GPU, or refuse if it has none. A node's ranks take the visible GPUs in turn."""
    if not (torch.version.cuda and torch.cuda.is_available()):
        cause = "finds no NVIDIA GPU" if torch.version.cuda else "was built without CUDA"
        raise UserError(
            Key("parallel.device"),
            f" is gpu, but PyTorch {torch.__version__} on {socket.gethostname()} {cause}. "
            "Run a CUDA build on a machine with a GPU and its driver, or set ",
            Remedy({"parallel.device": "cpu"}),
            ".",
        )
    device = torch.device("cuda", place.node_rank % torch.cuda.device_count())
    name = torch.cuda.get_device_name(device)
    if torch.cuda.get_device_capability(device) < OLDEST:
        raise UserError(
            Key("parallel.device"),
            f" is gpu, which needs compute capability {OLDEST[0]}.{OLDEST[1]} (Ampere) or later, "
            f"but the {name} is older. Use a newer GPU, or set ",
            Remedy({"parallel.device": "cpu"}),
            ".",
        )
    return device
