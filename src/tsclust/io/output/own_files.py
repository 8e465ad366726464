"""Names the files of an output folder, and tells those that its last run wrote from a user's own."""

import json
import re
from contextlib import suppress
from pathlib import Path

from tsclust.errors import Key, UserError
from tsclust.io.input.sample_file import read_mark
from tsclust.io.output.csv_files import HEADINGS
from tsclust.io.output.result import open_result, read_fingerprint
from tsclust.settings.schema import read_stored

SUMMARY, LABELS, CENTROIDS, RESULT = "summary.json", "labels.csv", "centroids.csv", "result.h5"
CHECKPOINT = "checkpoint.h5"
REPORT, MODEL, REPRESENTATIVES = "report.html", "model.h5", "representatives.csv"
MIXES, MAP = "mixes.csv", "labels.nc"
# The files appear in this order.
OUTPUTS = (SUMMARY, LABELS, CENTROIDS, REPRESENTATIVES, MIXES, MAP, REPORT, MODEL, RESULT)
UNDER_CSV = (LABELS, CENTROIDS, REPRESENTATIVES)  # the files that `output.csv` asks for

# How each text file begins, within its first 200 bytes.
_BEGINNINGS = {
    LABELS: rf"id,cluster,distance(,({'|'.join(HEADINGS.values())}))*\n",
    CENTROIDS: "cluster,size,",
    REPRESENTATIVES: "cluster,id,size,",
    MIXES: r"id,share_0[,\n]",
    REPORT: '(?s).*<meta name="generator" content="tsclust',
}


def own_files(folder: Path) -> set[str]:
    """Return the names of the outputs in a folder that have tsclust's form, and that its result allows."""
    unwritten = _unwritten(folder / RESULT)
    return {name for name in OUTPUTS if name not in unwritten and _has_own_form(folder, name)}


def fingerprint_in(folder: Path) -> str | None:
    """Return the fingerprint of the job whose result a folder holds."""
    # A job that died amid its renames has left the summary, which comes first.
    return read_fingerprint(folder / RESULT) or _summary_fingerprint(folder / SUMMARY)


def begins_as(path: Path, name: str) -> bool:
    """Return whether a file begins as the text file of this name does in an output folder."""
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(_BEGINNINGS[name].encode(), file.read(200)))
    return False


def _has_own_form(folder: Path, name: str) -> bool:
    path = folder / name
    if not path.is_file():
        return False
    if name in _BEGINNINGS:
        return begins_as(path, name)
    if name == SUMMARY:
        return _summary_fingerprint(path) is not None
    if name == MAP:
        return "tsclust" in str(read_mark(path, "source"))
    fingerprint = read_fingerprint(path)
    # A user may have saved a model of their own under the name of the run's.
    return fingerprint is not None and (name == RESULT or fingerprint == fingerprint_in(folder))


def _unwritten(result: Path) -> set[str]:
    """Return the outputs that the run of a result did not write. `tsclust report` may add the page later."""
    with suppress(UserError), open_result(result, Key("output.dir")) as file:
        has_csv = read_stored(file.attrs["config"]).get("output", {}).get("csv", True)
        names = {name for name, group in ((MIXES, "periods"), (MAP, "map")) if group not in file}
        return names if has_csv else names | set(UNDER_CSV)
    return set()


def _summary_fingerprint(path: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads(path.read_bytes())["fingerprint"]
    return None
