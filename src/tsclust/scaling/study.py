"""The stored plan of a scaling study, and the commands of its runs."""

import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from tsclust.errors import Key, UserError
from tsclust.io.output.own_files import RESULT

PLAN = "study.json"


class Study(BaseModel):
    """The plan of a study. Each size is a number of ranks or nodes. A later job loads it to collect."""

    kind: Literal["strong", "weak"]
    unit: Literal["ranks", "nodes"]
    sizes: list[int]
    repeats: int
    samples: int  # of a weak study's largest point
    projected: list[int]
    latency: float  # The projection assumes these seconds a message,
    bandwidth: float  # and these bytes a second.

    @classmethod
    def load(cls, folder: Path) -> "Study":
        try:
            return cls.model_validate_json((folder / PLAN).read_bytes())
        except (OSError, ValidationError):
            raise UserError(
                f"{folder} holds no scaling study. Name the ", Key("output.dir"), " of one."
            ) from None

    def run_folders(self, folder: Path, size: int) -> list[Path]:
        """Return the output folder of each repeat of one size."""
        return [folder / "runs" / f"{size}-{self.unit}-{repeat + 1}" for repeat in range(self.repeats)]

    def results(self, folder: Path) -> list[Path]:
        """Return the result files that the runs have written so far."""
        runs = [run for size in self.sizes for run in self.run_folders(folder, size)]
        return [run / RESULT for run in runs if (run / RESULT).exists()]

    def jobs(self, folder: Path, words: list[str], takes_start: bool) -> list[tuple[int, list[list[str]]]]:
        """Return each job's size, and its commands without a launcher. `words` are the common settings.

        The first job is not timed: it compiles the kernels. The points of a strong study seed alike. Those
        of a weak one hold different samples, so they start from the first job's centroids.
        """
        start = folder / "runs" / "start"

        def command(size: int, target: Path, *overrides: str) -> list[str]:
            if self.kind == "weak":
                overrides += (f"input.rows=0:{self.samples * size // self.sizes[-1]}",)
            settings = overridden(words, f"output.dir={_quoted(target)}", "output.overwrite=true", *overrides)
            return [sys.executable, "-m", "tsclust", "run", *settings]

        shares_start = self.kind == "weak" and takes_start
        given = [f"cluster.init={_quoted(start / RESULT)}"] if shares_start else []
        jobs = [(self.sizes[0], [command(self.sizes[0], start, "cluster.max_iter=2")])]
        for size in self.sizes:
            jobs.append((size, [command(size, target, *given) for target in self.run_folders(folder, size)]))
        return jobs


def overridden(words: list[str], *overrides: str) -> list[str]:
    """Return the settings with some keys set anew, since a command line may not give a key twice."""
    keys = {override.partition("=")[0] for override in overrides}
    return [word for word in words if word.partition("=")[0].strip() not in keys] + list(overrides)


def _quoted(path: Path) -> str:
    """Quote a path as YAML text, whatever characters it holds."""
    return "'" + str(path).replace("'", "''") + "'"
