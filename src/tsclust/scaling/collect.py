"""Turns a study's finished runs into its CSV, table and plot."""

from pathlib import Path

from tsclust.errors import UserError, listing
from tsclust.io.atomic import staged
from tsclust.scaling.plot import draw
from tsclust.scaling.points import differing_runs, finished_runs, measured, projected
from tsclust.scaling.study import Study
from tsclust.scaling.tabulate import table, write_csv

FILES = ("scaling.csv", "scaling.md", "scaling.png")


def collect(folder: Path) -> bool:
    """Write and print the results of the study in a folder.

    Return whether every point has finished and, in a strong study, with the same centroids.
    """
    study = Study.load(folder)
    runs = {size: finished_runs(study, folder, size) for size in study.sizes}
    points = [measured(size, finished) for size, finished in runs.items() if finished]
    if not points:
        raise UserError(f"No run of the study in {folder} has finished. Wait, or read the logs there.")
    notes = []
    if missing := [size for size in runs if not runs[size]]:
        notes.append(f"Not finished: {listing(missing)} {study.unit}.")
    differing = []
    if study.kind == "strong":
        differing = differing_runs([run for finished in runs.values() for run in finished])
        notes.append(
            f"The centroids DIFFER from the first run's in {listing(run.name for run in differing)}. "
            "Did the data or settings change, or are the nodes of different types?"
            if differing
            else "All runs gave the same centroids, to the bit."
        )
    if further := projected(study, points):
        notes.append(
            "Projected rows are a model, not a measurement. They extend the measured compute and messages "
            f"over a network of {study.latency * 1e6:g} microseconds and {study.bandwidth / 1e9:g} GB/s."
        )
    points += further
    text = "\n\n".join([table(study, points), *notes]) + "\n"
    with staged(*(folder / name for name in FILES)) as (csv_path, table_path, plot_path):
        write_csv(csv_path, study, points)
        table_path.write_text(text, encoding="utf-8")
        draw(plot_path, study, points)
    print(f"{text}\nWrote {listing(FILES)} in {folder}")
    return not missing and not differing
