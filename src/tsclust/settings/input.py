"""The `input` section: where the samples are and how to read them."""

from tsclust.settings.fields import Section, Text, setting


class InputSettings(Section):
    path: Text = setting(..., "a path", "The HDF5 file with the samples.")
    values: Text | None = setting(
        None, "a name", "The dataset with the samples; by default `samples`, else the only candidate."
    )
    id: Text | None = setting(None, "a name", "The dataset that names the samples; by default `ids`.")
    weight: Text | None = setting(None, "a name", "The dataset of sample weights.")
