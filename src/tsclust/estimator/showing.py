"""Shows a fitted estimator in a notebook: as a data frame, a figure or the report."""

import html
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tsclust.errors import UserError
from tsclust.estimator.fitted import Fitted
from tsclust.estimator.saving import write_fitted
from tsclust.io.atomic import scratch_folder
from tsclust.io.output.csv_files import HEADINGS
from tsclust.io.output.result import add_report, columns_of
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.pipeline.report_sampler import ReportSampler
from tsclust.pipeline.summary import findings_of
from tsclust.report.page import check_page, write_page
from tsclust.report.results import report_page


@dataclass(frozen=True, repr=False)
class Report:
    """The page `report.html`. A notebook shows it if it is a cell's last value."""

    page: bytes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page. It replaces an earlier page, and no other file."""
        target = Path(path).expanduser()
        check_page(target)
        write_page(target, self.page)

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{html.escape(self.page.decode())}" sandbox="allow-scripts allow-downloads" '
            'title="tsclust report" style="width: 100%; height: 800px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Report of {len(self.page) / 1e6:.1f} MB: a notebook shows it, and save(path) writes it>"


def frame_of(fitted: Fitted) -> Any:
    """Return the columns of `labels.csv` as a pandas frame, indexed by id."""
    try:
        import pandas as pd
    except ImportError:
        raise UserError("to_frame needs pandas. Install it, or use ids_, labels_ and distances_.") from None
    columns = columns_of(fitted.ids()[:0], fitted.fit.clustering) | dict(fitted.columns_by_sample)
    index = (
        pd.Index(fitted.names) if fitted.index is None and isinstance(fitted.names, range) else fitted.index
    )
    frame = pd.DataFrame(
        {heading: columns[name] for name, heading in HEADINGS.items() if name in columns and name != "ids"},
        pd.Index(fitted.shown_ids()) if index is None else index,
    )
    return frame if any(frame.index.names) or frame.index.nlevels > 1 else frame.rename_axis("id")


def report_of(fitted: Fitted, parameters: Mapping[str, Any]) -> Report:
    with _result_file(fitted, parameters) as path:
        return Report(report_page(path))


def plot_of(fitted: Fitted, parameters: Mapping[str, Any]) -> Any:
    from tsclust.report.figure import figure_of

    with _result_file(fitted, parameters) as path:
        return figure_of(path)


@contextmanager
def _result_file(fitted: Fitted, parameters: Mapping[str, Any]) -> Iterator[Path]:
    """Yield a temporary result with all that a report draws: the page and the figure are made from files."""
    report = None
    if fitted.samples is not None and len(fitted.names) == fitted.fit.description.sample_count:
        sampler, (clustering, description) = _sampler(fitted, parameters), fitted.fit
        report = sampler.finish(clustering), findings_of(fitted.fit, fitted.ids(), 0, Group())
        description = replace(description, profiles=sampler.profiles(clustering))
        fitted = replace(fitted, fit=fitted.fit._replace(description=description))
    with scratch_folder() as folder:
        write_fitted(path := folder / "result.h5", replace(fitted, origin=None), None)
        if report is not None:
            add_report(path, *report)
        yield path


def _sampler(fitted: Fitted, parameters: Mapping[str, Any]) -> ReportSampler:
    samples, (clustering, description) = fitted.samples, fitted.fit
    assert samples is not None
    sampler = ReportSampler(
        source=samples,
        grid=Grid(Group(), threads=1),
        rows=samples.rows,
        ids=fitted.ids(),
        weights=samples.sample_weights,
        preprocessing=description.preprocessing,
    )
    for k in description.sweep.keys() - {len(clustering.counts)}:  # Only the k that won has kept its labels.
        with fitted.of(k).predictor(samples.values, parameters) as predictor:
            sampler.add_sweep_fit(predictor.assign()[0].clustering, len(description.sweep))
    return sampler
