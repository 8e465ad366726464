"""MPI ranks, threads, each rank's block of samples, and reproducible sums. Only this imports mpi4py."""
