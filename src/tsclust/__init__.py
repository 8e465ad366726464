"""MPI-parallel clustering of time series and wide sample tables."""

__version__ = "0.1.0"
