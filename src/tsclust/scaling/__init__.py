"""Scaling studies: the same job on ever more ranks, as a table and a plot."""
