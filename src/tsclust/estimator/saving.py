"""Saves a fitted estimator as a result file, and loads one."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.estimator.fitted import Fitted
from tsclust.estimator.parameters import checked
from tsclust.estimator.ranks import ranks_of
from tsclust.io.atomic import make_writable_folder, staged
from tsclust.io.output.folder import result_in
from tsclust.io.output.result import (
    Fit,
    columns_of,
    lay_out_result,
    read_columns,
    read_fingerprint,
    read_fit,
)
from tsclust.io.output.row_files import shared_file, write_columns
from tsclust.io.output.run_parts import add_parts, read_period_names, read_small_parts
from tsclust.parallel.group import Group
from tsclust.settings.schema import read_stored


def read_fitted(path: str | os.PathLike[str]) -> Fitted:
    file = result_in(Path(path).expanduser())
    fit = read_fit(file, "load")
    columns = read_columns(file, "load")
    ids = columns.pop("ids")
    clustering = replace(fit.clustering, **columns)  # type: ignore[arg-type]
    stored = read_stored(fit.description.config)
    stored["parallel"] = {}  # How a job ran stays with that job.
    return Fitted(
        fit=fit._replace(clustering=clustering),
        settings=checked(stored),
        names=ids,
        columns_by_sample=_id_parts(ids, read_period_names(file)),
        origin=file.resolve(),
        small_parts=read_small_parts(file),
    )


def _id_parts(ids: Array, periods: list[str]) -> dict[str, Array]:
    """Return each sample's series and period, if the samples are periods."""
    if not periods:
        return {}
    firsts = np.strings.decode(ids[:: len(periods)], errors="replace").tolist()
    series = np.array([first.removesuffix(f" / {periods[0]}") for first in firsts])
    return {"series": series.repeat(len(periods)), "period": np.tile(periods, len(series))}


def write_fitted(path: str | os.PathLike[str], fitted: Fitted, comm: Any) -> None:
    """Write all ranks' labels through the root. Collective."""
    with ranks_of(comm) as world:
        with world.agreed():
            own = columns_of(fitted.ids(), fitted.fit.clustering)
        pieces = list(world.stream_to_root([own]))
        world.on_root(lambda: _write(Path(path).expanduser(), fitted, pieces))


def _write(path: Path, fitted: Fitted, pieces: list[dict[str, Array]]) -> None:
    clustering, description = fitted.fit
    config = fitted.settings.as_yaml()
    if fitted.origin:  # Every rank has loaded all the labels.
        pieces = pieces[:1]
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    if len(columns["ids"]) != description.sample_count:  # One rank's labels would pass for all.
        columns = {name: column[:0] for name, column in columns.items()}
    stamp = hashlib.sha256(config.encode() + np.ascontiguousarray(clustering.model.targets).tobytes())
    description = replace(
        description,
        sample_count=len(columns["ids"]),
        config=description.config or config,
        fingerprint=description.fingerprint or stamp.hexdigest()[:32],
    )
    make_writable_folder(path.parent, "The folder")
    if path.exists() and path.stat().st_size and read_fingerprint(path) is None:
        raise UserError(f"{path} exists, and is no result file that could be replaced. Choose another name.")
    # The raw samples that a report draws stay in their file, and reach no other that may be passed on.
    has_report = fitted.origin is None or fitted.origin == path.resolve()
    try:
        with staged(path) as (aside,):
            offsets = lay_out_result(aside, Fit(clustering, description), columns, has_all_distances=False)
            with shared_file(aside, Group()) as file:
                write_columns(file, offsets, columns, 0)
            add_parts(aside, fitted.small_parts, fitted.origin, has_report)
    except OSError as error:  # as a mistake, it reaches every rank
        raise UserError(f"{path} cannot be written: {error.strerror}.") from error
