"""The start and the end that `run` and `predict` share: opening the input, and publishing the result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tsclust.arrays import Array
from tsclust.io.input.periods import Periods
from tsclust.io.input.source import Source
from tsclust.io.output.folder import OutputFolder
from tsclust.io.output.outputs import Outputs, Summary, write_outputs
from tsclust.io.output.profiles import beside_fit
from tsclust.io.output.report_sample import ReportSample
from tsclust.io.output.result import Fit
from tsclust.io.output.table_file import check_table
from tsclust.parallel.grid import Grid
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.pipeline.outliers import outlier_counts
from tsclust.pipeline.periods import period_findings
from tsclust.pipeline.report_sampler import ReportSampler
from tsclust.pipeline.representatives import representatives_of
from tsclust.pipeline.summary import findings_of, summary_of
from tsclust.pipeline.tabulation import Tabulation
from tsclust.preprocess import GapCounts, Prepared, Preprocessing
from tsclust.settings import Settings


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """What a fit or a prediction has found. The labels and distances of `fit` are of this rank's input rows.

    `tables` yields runs of those rows with their distances to every centroid, if they are asked for.
    `details` are further entries of the summary.
    """

    fit: Fit
    fingerprint: str
    gap_counts: GapCounts
    tables: Iterator[tuple[Array, Array]]
    details: Summary


@dataclass(frozen=True, eq=False, kw_only=True)
class FileJob:
    """A job that reads a file and writes a folder. Every method is collective.

    `make_page` turns a result file into its report.
    """

    settings: Settings
    grid: Grid
    source: Source
    folder: OutputFolder
    stopwatch: Stopwatch
    make_page: Callable[[Path], bytes]

    def check_folder(self, k: int, other_inputs: Sequence[Path]) -> None:
        """Refuse, before the work, an output that would replace an input or fill the disk."""
        inputs = [*self.source.files, *other_inputs]
        self.folder.expect(self.source)
        self.folder.check_spares(inputs)
        self.grid.world.on_root(lambda: check_table(self.settings, self.source, self.folder.path, inputs))
        self.folder.check_room(self.source.sample_count, k)

    def sampler(
        self, rows: range, preprocessing: Preprocessing, prepared: Prepared | None = None
    ) -> ReportSampler:
        """Read the ids of this rank's rows, and return the sampler that `publish` needs."""
        with self.grid.world.agreed():
            ids = self.source.ids(rows)
            weights = self.source.weights(rows)
        return ReportSampler(
            source=self.source,
            grid=self.grid,
            rows=rows,
            ids=ids,
            weights=weights,
            preprocessing=preprocessing,
            prepared=prepared,
        )

    def publish(self, outcome: Outcome, sampler: ReportSampler) -> Summary:
        """Write the output folder, and return the summary."""
        description = replace(
            outcome.fit.description,
            config=self.settings.as_yaml(),
            fingerprint=outcome.fingerprint,
            profiles=beside_fit(sampler.profiles(outcome.fit.clustering), outcome.fit.description.profiles),
        )
        fit = outcome.fit._replace(description=description)
        findings = findings_of(fit, sampler.ids, sampler.rows.start, self.grid.sample_group)
        self.stopwatch.start("write")
        summary = summary_of(fit, outcome.gap_counts, self.grid) | {"input": self.source.notes}
        set_aside = None if sampler.prepared is None else sampler.prepared.set_aside
        summary["outliers"] = outlier_counts(fit.clustering, set_aside, self.grid.sample_group)
        if isinstance(self.source, Periods):
            labels, k = fit.clustering.labels, len(fit.clustering.counts)
            summary["periods"] = period_findings(self.source, labels, sampler.rows, k, self.grid.sample_group)
        tabulation = Tabulation(
            labels=fit.clustering.labels,
            weights=sampler.weights,
            k=len(fit.clustering.counts),
            group=self.grid.sample_group,
        )
        findings |= tabulation.findings(self.source, sampler.rows, self.settings)
        representatives = None
        if self.settings.output.csv:
            representatives = representatives_of(
                fit.clustering, self.source, sampler.rows, sampler.ids, self.grid
            )
        outputs = Outputs(
            rows=sampler.rows,
            ids=sampler.ids,
            fit=fit,
            tables=outcome.tables,
            report_sample=sampler.finish(fit.clustering) if self.settings.output.report else ReportSample(),
            representatives=representatives,
            summary=summary | findings | outcome.details,
            make_page=self.make_page,
            source=self.source,
        )
        return write_outputs(outputs, self.settings, self.folder, self.grid, self.stopwatch)
