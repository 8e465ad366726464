"""Saves a fitted estimator as a result file, and loads one."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from tsclust.errors import UserError
from tsclust.estimator.fitted import Fitted
from tsclust.estimator.parameters import checked
from tsclust.estimator.ranks import ranks_of
from tsclust.io.atomic import make_writable_folder, staged
from tsclust.io.output.folder import result_in
from tsclust.io.output.result import Fit, Piece, read_fingerprint, read_fit, read_rows, result_writer


def read_fitted(path: str | os.PathLike[str]) -> Fitted:
    file = result_in(Path(path).expanduser())
    fit = read_fit(file, "load")
    rows = read_rows(file, "load")
    clustering = replace(
        fit.clustering, labels=rows.labels, distances=rows.distances, agreement=rows.agreement
    )
    stored = yaml.safe_load(fit.description.config) | {"parallel": {}}  # how a job ran stays with that job
    return Fitted(fit=fit._replace(clustering=clustering), settings=checked(stored), names=rows.ids)


def write_fitted(path: str | os.PathLike[str], fitted: Fitted, comm: Any) -> None:
    """Write all ranks' labels through the root. Collective."""
    clustering = fitted.fit.clustering
    own = Piece(
        ids=fitted.ids(),
        labels=clustering.labels,
        distances=clustering.distances,
        agreement=clustering.agreement,
    )
    with ranks_of(comm) as world:
        pieces = list(world.stream_to_root([own]))
        world.on_root(lambda: _write(Path(path).expanduser(), fitted, pieces))


def _write(path: Path, fitted: Fitted, pieces: list[Piece]) -> None:
    clustering, description = fitted.fit
    config = fitted.settings.as_yaml()
    samples = sum(len(piece.labels) for piece in pieces)
    if samples != description.sample_count:  # one rank's labels would pass for all
        samples, pieces = 0, []
    stamp = hashlib.sha256(config.encode() + np.ascontiguousarray(clustering.model.targets).tobytes())
    description = replace(
        description,
        sample_count=samples,
        config=description.config or config,
        fingerprint=description.fingerprint or stamp.hexdigest()[:32],
    )
    make_writable_folder(path.parent, "The folder")
    if path.exists() and path.stat().st_size and read_fingerprint(path) is None:
        raise UserError(f"{path} exists, and is no result file that could be replaced. Choose another name.")
    id_width = max((piece.ids.itemsize for piece in pieces), default=1)
    try:
        with staged(path) as (aside,), result_writer(aside, Fit(clustering, description), id_width) as result:
            for piece in pieces:
                result.append(piece)
    except OSError as error:  # as a mistake, it reaches every rank
        raise UserError(f"{path} cannot be written: {error.strerror}.") from error
