"""Ranks, threads and the sums that do not depend on them. Only this layer imports mpi4py."""
