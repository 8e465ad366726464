"""The sections that say how a job runs and where it writes. None of them is part of the model."""

import math
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ByteSize, Field

from tsclust.settings.fields import Positive, Section, Text, setting
from tsclust.settings.input import NAMES, Names

MOST_THREADS = 1024
_UNITS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def seconds_in(duration: str) -> float:
    """Read `90s`, `5m`, `1.5h`, a bare number of seconds, or Slurm's `[days-][hours:]minutes:seconds`."""
    if duration == "off":
        return math.inf
    if clock := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d\d)", duration):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    amount = re.fullmatch(r"([\d.]+(?:e-?\d+)?) ?([a-z]*)", duration.lower())
    if not amount or amount[2] not in _UNITS:
        raise ValueError(duration)
    return float(amount[1]) * _UNITS[amount[2]]


def _checked_duration(duration: str) -> str:
    seconds_in(duration)
    return duration


Duration = Annotated[str, Field(max_length=40), AfterValidator(_checked_duration)]


class ParallelSettings(Section):
    attribute_split: Positive = setting(
        1,
        "a whole number that divides the rank count",
        "Ranks that share one sample's attributes (Euclidean only).",
    )
    threads: Annotated[int, Field(strict=True, ge=1, le=MOST_THREADS)] | Literal["auto"] = setting(
        "auto",
        f"`auto` or a whole number from 1 to {MOST_THREADS}",
        "Threads per rank. `auto` divides the node's usable cores among its ranks.",
    )
    rank_shares: Literal["even", "measured"] | list[Annotated[float, Field(gt=0)]] = setting(
        "even",
        "`even`, `measured`, or a positive number for each sample block, as in `[2,1]`",
        "Gives faster ranks more samples. `measured` times each rank for a tenth of a second.",
    )
    teams: bool = setting(
        True,
        "`true` or `false`",
        "Lets teams of ranks make fits side by side where the data is small. `false` always divides the "
        "rows.",
    )
    memory: Literal["auto"] | ByteSize = setting(
        "auto",
        "`auto` or a size such as `4GB`",
        "A rank's budget for data and working arrays; data beyond it is streamed. "
        "`auto` is its part of what the node, the cgroup and Slurm allow.",
    )
    device: Literal["cpu", "gpu"] = setting(
        "cpu", "`cpu` or `gpu`", "`gpu` gives each rank one of its node's NVIDIA GPUs (Euclidean and DTW)."
    )


class CheckpointSettings(Section):
    every: Duration = setting(
        "60s",
        "a time such as `60s` or `5m`, or `off`",
        "How often `checkpoint.h5` is written in `output.dir`. The same command resumes from it.",
    )
    time_limit: Literal["auto"] | Duration = setting(
        "auto",
        "`auto`, `off`, or a time such as `90m` or `1:30:00`",
        "Stop with a checkpoint before this much wall time. `auto` is what Slurm has left, else no limit.",
    )

    @property
    def is_on(self) -> bool:
        """Whether to save at all. A time limit asks for a checkpoint, even if the periodic ones are off."""
        return self.every != "off" or self.time_limit not in ("auto", "off")


class OutputSettings(Section):
    dir: Text = setting(
        "results", "a path", "The folder that receives the result files; for `predict`, `predictions`."
    )
    all_distances: bool = setting(
        False, "`true` or `false`", "Also store `/all_distances`, from every sample to every centroid."
    )
    confidence: bool = setting(
        False, "`true` or `false`", "Also give each sample's `second` cluster, and its `margin` over that."
    )
    csv: bool = setting(
        True, "`true` or `false`", "Write `labels.csv`, `centroids.csv` and the other CSV files."
    )
    report: bool = setting(
        True, "`true` or `false`", "Write `report.html`, and keep the samples that it draws in `result.h5`."
    )
    table: Annotated[Text, Field(pattern=r"(?i)\.(csv|parquet|xlsx)$")] | None = setting(
        None,
        "a path that ends in `.csv`, `.parquet` or `.xlsx`",
        "A file with the input's own columns and then those of `labels.csv`. For a long table, it has a row "
        "for each sample, with its ids and described columns.",
    )
    describe: Annotated[Names, Field(min_length=1)] | None = setting(
        None, NAMES, "Columns that are not clustered, but tabulated by cluster in the summary and the report."
    )
    overwrite: bool = setting(
        False,
        "`true` or `false`",
        "Needed to replace a result or checkpoint of other data, "
        "or of other `input`, `preprocess` or `cluster` settings.",
    )

    @property
    def table_path(self) -> Path | None:
        """The file that `table` names."""
        return None if self.table is None else Path(self.table).expanduser()
