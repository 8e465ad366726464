"""Rebuild `report.html`, or draw a figure, from a result alone: the data is not needed.

tsclust report results/result.h5
tsclust report results --figure clusters.pdf
"""

import argparse
from pathlib import Path

from tsclust.commands.arguments import add_result, result_path
from tsclust.errors import UserError
from tsclust.io.atomic import check_target, staged
from tsclust.io.output.own_files import REPORT
from tsclust.parallel.group import Group
from tsclust.report.page import check_page, write_page
from tsclust.report.results import report_page


def configure(parser: argparse.ArgumentParser) -> None:
    add_result(parser)
    parser.add_argument("--html", metavar="PAGE", help="the page to write; by default beside the result")
    parser.add_argument("--figure", metavar="FILE", help="write a figure for a paper: .svg, .pdf or .png")


def main(arguments: argparse.Namespace, world: Group) -> int:
    def rebuild() -> None:
        result = result_path(arguments.result)
        if arguments.figure:
            _write_figure(result, Path(arguments.figure).expanduser())
        if arguments.html or not arguments.figure:
            _write_report(
                result, Path(arguments.html).expanduser() if arguments.html else result.with_name(REPORT)
            )

    world.on_root(rebuild)
    return 0


def _write_report(result: Path, target: Path) -> None:
    content = report_page(result)
    check_page(target)
    write_page(target, content)
    print(f"Wrote {target}")


def _write_figure(result: Path, target: Path) -> None:
    if (kind := target.suffix.lower().lstrip(".")) not in ("svg", "pdf", "png"):
        raise UserError(f"--figure takes a name that ends in .svg, .pdf or .png, not {target.name}.")
    from tsclust.report.figure import figure_of, save_figure

    figure = figure_of(result)
    check_target(target, overwrite=True)
    with staged(target) as (temporary,):
        save_figure(figure, temporary, kind)
    print(f"Wrote {target}")
