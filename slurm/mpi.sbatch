#!/bin/bash
# One rank for each core. With tsclust's environment active:
#
#   sbatch --account=ACCOUNT --partition=PARTITION slurm/mpi.sbatch configs/run.yaml cluster.k=12
#
# Options before the script's name override the lines below. Set --ntasks-per-node to a node's cores.
#SBATCH --job-name=tsclust
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --time=01:00:00

# srun must speak the MPI library's protocol. SLURM_MPI_TYPE names another, such as cray_shasta.
case $(python -m mpi4py --mpi-lib-version) in "Open MPI"*) mpi=pmix ;; *) mpi=pmi2 ;; esac

# --wait ends the job 30 s after a rank has died, where the others would wait for it forever.
srun --mpi="${SLURM_MPI_TYPE:-$mpi}" --wait=30 python -m tsclust run "${@:-configs/run.yaml}"
