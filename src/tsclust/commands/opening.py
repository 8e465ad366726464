"""Opens any input as samples that every rank can read by hyperslab."""

from collections.abc import Callable
from pathlib import Path

from tsclust.parallel.group import Group
from tsclust.settings import InputSettings
from tsclust.storage.source import Source


def open_samples(
    settings: InputSettings, folder: Path, world: Group, say: Callable[[str], None], resuming: bool = False
) -> Source:
    """Collective."""
    with world.agreed():
        source = Source(settings)
    return source
