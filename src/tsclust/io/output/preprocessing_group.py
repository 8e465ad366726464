"""Writes and reads the group `/preprocessing` of a result."""

from dataclasses import fields

import h5py
import numpy as np

from tsclust.preprocess import Preprocessing

ALWAYS_WRITTEN = ("channels", "warps", "missing", "transform", "scale")


def write_preprocessing(group: h5py.Group, preprocessing: Preprocessing) -> None:
    """Write the arrays as datasets and the choices as attributes. Most defaults are left out."""
    for field in fields(preprocessing):
        value = getattr(preprocessing, field.name)
        if isinstance(value, np.ndarray):
            group[field.name] = value
        elif field.name in ALWAYS_WRITTEN or value != field.default:
            group.attrs[field.name] = value


def read_preprocessing(group: h5py.Group) -> Preprocessing:
    """Return the stored preprocessing. Whatever the group lacks has its default."""
    choices = {name: np.asarray(value).item() for name, value in group.attrs.items()}
    return Preprocessing(**choices, **{name: dataset[...] for name, dataset in group.items()})
