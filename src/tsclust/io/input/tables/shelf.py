"""Keeps the former name of `SpillBuffer` importable."""

from tsclust.io.input.tables.spill_buffer import SpillBuffer as Shelf

__all__ = ["Shelf"]
