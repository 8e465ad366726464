"""The sections that say how a job runs and where it writes. None of them changes the result."""

from typing import Annotated, Literal

from pydantic import Field

from tsclust.settings.fields import Positive, Section, Text, setting

MOST_THREADS = 1024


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


class OutputSettings(Section):
    dir: Text = setting("results", "a path", "The folder that receives the result files.")
    csv: bool = setting(True, "`true` or `false`", "Write `labels.csv` and `centroids.csv`.")
    overwrite: bool = setting(
        False,
        "`true` or `false`",
        "Needed to replace a result of other data, or of other `input` or `cluster` settings.",
    )
