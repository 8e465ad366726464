"""Rebuild `report.html` from a result alone: the data is not needed.

tsclust report results/result.h5
"""

import argparse
from pathlib import Path

from tsclust.commands.arguments import add_result, result_path
from tsclust.io.output.folder import REPORT
from tsclust.parallel.group import Group
from tsclust.report.page import check_page, write_page
from tsclust.report.results import report_page


def configure(parser: argparse.ArgumentParser) -> None:
    add_result(parser)
    parser.add_argument("--html", metavar="PAGE", help="the page to write; by default beside the result")


def main(arguments: argparse.Namespace, world: Group) -> int:
    def rebuild() -> None:
        result = result_path(arguments.result)
        content = report_page(result)
        target = Path(arguments.html).expanduser() if arguments.html else result.with_name(REPORT)
        check_page(target)
        write_page(target, content)
        print(f"Wrote {target}")

    world.on_root(rebuild)
    return 0
