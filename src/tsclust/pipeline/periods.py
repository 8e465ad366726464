"""Adds the checks, defaults and summary of jobs whose samples are periods of series or points of a map."""

from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.periods import Periods
from tsclust.io.input.placement import likely_period
from tsclust.io.input.source import Source
from tsclust.io.output.mixes import SeriesCounts
from tsclust.parallel.group import Group
from tsclust.pipeline.samples import Samples
from tsclust.settings import PreprocessSettings, Settings

NAMED_SERIES = 10  # of those without a mix


def without_masked_points(settings: Settings, samples: Samples) -> PreprocessSettings:
    """Return the preprocessing. On a map, it drops the points that have no value at all, such as the sea."""
    preprocess = settings.preprocess
    is_map = (
        samples.is_map if isinstance(samples, Source) else (settings.input.axes or []).count("sample") > 1
    )
    if is_map and preprocess.max_missing is None and preprocess.missing != "drop":
        return preprocess.model_copy(update={"max_missing": 1.0})
    return preprocess


def check_enough_series(settings: Settings, samples: Samples) -> None:
    """Refuse more clusters than there are series, if cutting them into periods is the likely remedy."""
    k, count = settings.cluster.ks[-1], samples.sample_count
    if count >= k or not isinstance(samples, Source) or settings.input.period or not samples.is_time_axis:
        return
    period = likely_period(samples, max(-(-settings.cluster.ks[0] // count), 2))
    if period is not None and (count == 1 or isinstance(period, str)):
        raise UserError(
            Key("cluster.k"),
            f" asks for {k:,} clusters, but {samples.label} holds only {count:,} series of "
            f"{samples.length:,} ",
            "steps. To cluster its periods, such as days or weeks, set ",
            Remedy({"input.period": period}),
            *([", or else set ", Remedy({"cluster.k": count})] if count > 1 else []),
            ".",
        )


def period_findings(source: Periods, labels: Array, rows: range, k: int, group: Group) -> dict[str, Any]:
    """Return the summary's `periods`: why some have no label, and which series have no mix. Collective.

    `labels` are those of this rank's `rows`.
    """
    dropped = rows.start + np.flatnonzero(labels < 0)
    unused = SeriesCounts(labels, rows, source.period_count, k, group).without_periods()
    with group.agreed():
        blank = source.count_blank(dropped)
        ids = [source.series.ids(range(row, row + 1))[0] for row in unused[:NAMED_SERIES].tolist()]
    own = [blank.empty, blank.all_zero, len(dropped) - sum(blank), len(unused)]
    empty, all_zero, incomplete, without_mix = group.allreduce(np.array(own)).tolist()
    ids = group.allreduce_object(ids, lambda earlier, later: (earlier + later)[:NAMED_SERIES])
    return {
        "series": source.series_count,
        "periods_per_series": source.period_count,
        "without_readings": empty,
        "all_zero": all_zero,
        "too_many_gaps": incomplete,
        "series_without_mix": without_mix,
        "first_without_mix": [name.decode(errors="backslashreplace") for name in ids],
    }


def period_lines(periods: dict[str, Any]) -> list[str]:
    """Return the lines that tell the summary's `periods`."""
    kinds = {
        "without a reading": periods["without_readings"],
        "of only zeros": periods["all_zero"],
        "with too many gaps": periods["too_many_gaps"],
    }
    lines = []
    if shown := [f"{count:,} {kind}" for kind, count in kinds.items() if count]:
        lines.append(f"Periods with the label -1: {', '.join(shown)}")
    if count := periods["series_without_mix"]:
        names = ["".join(filter(str.isprintable, name)) for name in periods["first_without_mix"]]
        more = ", ..." if count > len(names) else ""
        lines.append(
            f"Left out of mixes.csv, with no clustered period: {count:,} series ({', '.join(names)}{more})"
        )
    return lines
