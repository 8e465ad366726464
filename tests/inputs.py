"""Opens an input as `run` does, for the tests of reading."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsclust.io.input.opening import open_samples
from tsclust.io.input.sample_file import CONVERTED
from tsclust.io.input.source import Source
from tsclust.parallel.group import Group
from tsclust.pipeline.matching import match
from tsclust.pipeline.preparing import attributes_of
from tsclust.settings import InputSettings, validate_section

NAN = np.nan


@dataclass
class Opened:
    source: Source
    said: str

    @property
    def ids(self):
        return [name.decode() for name in self.source.ids(range(self.source.sample_count))]

    @cached_property
    def values(self):
        source = self.source
        flat = source.read(range(source.sample_count), range(source.length))
        return flat.reshape((-1, source.length, source.channels)[: 2 + source.has_channel_axis])

    def holds(self, expected):
        """The samples are these, by id and in this order."""
        assert self.ids == list(expected)
        np.testing.assert_array_equal(self.values, np.array(list(expected.values()), float), strict=False)
        assert self.values.shape == np.shape(list(expected.values()))


def opened(path, folder=None, *, resuming=False, fitted=(None, None), **keys):
    settings = validate_section(InputSettings, {"path": str(path), **keys})
    lines = []
    folder = folder or path.parent / "results"
    source = open_samples(settings, folder, Group(), lines.append, resuming=resuming, wanted=fitted)
    if fitted != (None, None):
        wanted = replace(attributes_of(source), names=fitted[0], channel_names=fitted[1])
        steps, channels = match(wanted, attributes_of(source), path)
        source = source.narrowed(steps or range(source.length), channels or range(source.channels))
    found = Opened(source, "\n".join(lines))
    if source.path.name == CONVERTED:
        _ = found.values  # The next conversion replaces that file.
    return found
