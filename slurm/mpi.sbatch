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

# srun must speak the MPI library's protocol. This sets SLURM_MPI_TYPE, unless you or your site have.
eval "$(python -m tsclust.parallel.pmi)"

# --wait ends the job 30 s after a rank has died, where the others would wait for it forever.
srun --wait=30 python -m tsclust run "${@:-configs/run.yaml}"
