"""Reads the text and cell arrays of a MATLAB 7.3 file, which is an HDF5 file with transposed arrays."""

import re

import h5py
import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.variables import Variable, Vector, flattened, text_attribute


def is_matlab_non_number(variable: Variable) -> bool:
    """Return whether MATLAB stored something else than numbers, such as text, as an array of numbers."""
    kind = text_attribute(variable, "MATLAB_class")
    return not re.fullmatch(r"|double|single|logical|u?int\d+", kind) or "MATLAB_empty" in variable.attrs


def matlab_vector(dataset: h5py.Dataset) -> Vector:
    """Return the entries of a MATLAB array: its numbers, its rows of text, or its cells as text."""
    kind = text_attribute(dataset, "MATLAB_class")

    def read_rows(part: slice) -> Array:
        return np.array([_text(codes).rstrip() for codes in dataset[..., part].T], str)

    if kind == "char" and dataset.shape:
        return Vector(dataset.shape[-1], read_rows)
    entries = flattened(dataset, is_transposed=True)
    if kind == "cell":
        return entries.mapped(lambda cells: np.array([_cell_text(dataset, cell) for cell in cells], str))
    return entries


def _text(codes: Array) -> str:
    return codes.astype("<u2").tobytes().decode("utf-16-le", "replace")


def _cell_text(dataset: h5py.Dataset, reference: h5py.Reference) -> str:
    cell = h5py.Dataset(h5py.h5r.dereference(reference, dataset.id))
    if "MATLAB_empty" in cell.attrs:  # its values are then its shape
        return ""
    if text_attribute(cell, "MATLAB_class") == "char":
        return _text(cell[()])
    return f"{cell[()].flat[0]:.17g}"
