"""Collects all of a job's errors in one message, by applying each one's remedy and checking the job again."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tsclust.errors import Part, Remedy, UserError
from tsclust.io.input.opening import open_samples
from tsclust.io.output.result import read_start
from tsclust.parallel.group import Group
from tsclust.parallel.stopwatch import Stopwatch
from tsclust.pipeline.fit import Fitting
from tsclust.pipeline.loading import read_block
from tsclust.pipeline.runnable import check_runnable, started_grid
from tsclust.settings import Settings, settings_of

MOST_NEEDS = 8
ON_ONE_RANK = {"parallel.attribute_split": None, "parallel.rank_shares": None}
# Advice on any other section, such as to overwrite, is not followed.
SHAPING_SECTIONS = ("input", "preprocess", "cluster")

Sections = Mapping[str, Mapping[str, Any]]


class SeveralNeeds(UserError):
    """The mistakes that a job would meet in turn. Its last part is the one remedy for all of them."""

    @property
    def remedies(self) -> list[Mapping[str, Any]]:
        return super().remedies[-1:]


def rehearse(settings: Settings, folder: Path) -> str:
    """Take a job, on this rank alone, through every check before its first fit, and return its fingerprint.

    A table is converted into `folder`.
    """
    with started_grid(settings, Group()) as grid:
        start = None if settings.cluster.is_seeded else read_start(Path(settings.cluster.init).expanduser())
        source = open_samples(settings.input, folder, grid.world, say=lambda _: None, output=settings.output)
        check_runnable(settings, 1, source)
        block = read_block(source, grid, settings, folder)
        return Fitting(block, source, settings, start, Stopwatch()).fingerprint()


def with_further_needs(first: UserError, sections: Sections, folder: Path, seconds: float) -> UserError:
    """Return one mistake that names `first` and those behind it, or `first` if its advice is enough.

    `sections` are the values that the user gave. No further rehearsal begins after that many `seconds`.
    """
    deadline = time.monotonic() + seconds
    needs: list[UserError] = [first.with_traceback(None)]  # Its frames would keep the samples in memory.
    changes: dict[str, Any] = {}
    while len(needs) <= MOST_NEEDS and (remedy := _advice_to_follow(needs[-1], changes)):
        changes |= remedy
        if time.monotonic() > deadline:
            break
        try:
            rehearse(settings_of(with_changes(sections, changes | ON_ONE_RANK)), folder)
            break
        except UserError as mistake:
            if mistake.key is not None and not mistake.key.startswith(SHAPING_SECTIONS):
                break  # It may come from rehearsing on one rank.
            needs.append(mistake.with_traceback(None))
    if len(needs) == 1:
        return first
    parts: list[Part] = [f"This job needs {len(needs)} things settled."]
    for number, need in enumerate(needs, 1):
        parts += [f"\n{number}. ", *need.args]
    own = [key for key in changes if key.partition(".")[2] in sections[key.partition(".")[0]]]
    instead = f", in place of your own {' and '.join(own)}" if own else ""
    return SeveralNeeds(*parts, f"\nTo take the first choice in each, add{instead}:\n", Remedy(changes))


def _advice_to_follow(mistake: UserError, changes: Mapping[str, Any]) -> Mapping[str, Any] | None:
    remedy = next(iter(mistake.remedies), {})
    is_new = any(key not in changes or changes[key] != value for key, value in remedy.items())
    return remedy if is_new and all(key.startswith(SHAPING_SECTIONS) for key in remedy) else None


def with_changes(sections: Sections, changes: Mapping[str, Any]) -> Sections:
    """Return the sections with some values changed, by `section.key`. None removes a key."""
    changed = {name: dict(values) for name, values in sections.items()}
    for key, value in changes.items():
        name, _, field = key.partition(".")
        changed[name].pop(field, None)
        if value is not None:
            changed[name][field] = value
    return changed
