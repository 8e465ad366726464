"""Every setting, declared once with its default and help, and read from YAML and overrides."""

from tsclust.settings.cluster import ClusterSettings
from tsclust.settings.fields import amount_of
from tsclust.settings.input import InputSettings
from tsclust.settings.job import CheckpointSettings, OutputSettings, ParallelSettings
from tsclust.settings.preprocess import PreprocessSettings
from tsclust.settings.reading import load_settings, read_sections
from tsclust.settings.schema import Settings, declarations, settings_of, validate_section

__all__ = [
    "CheckpointSettings",
    "ClusterSettings",
    "InputSettings",
    "OutputSettings",
    "ParallelSettings",
    "PreprocessSettings",
    "Settings",
    "amount_of",
    "declarations",
    "load_settings",
    "read_sections",
    "settings_of",
    "validate_section",
]
