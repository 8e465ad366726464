#!/bin/bash
# One rank for each node, with a thread for each of its cores. With tsclust's environment active:
#
#   sbatch --account=ACCOUNT --partition=PARTITION slurm/threads.sbatch configs/run.yaml cluster.k=12
#
# Options before the script's name override the lines below.
#SBATCH --job-name=tsclust
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=01:00:00

# srun must speak the MPI library's protocol. This sets SLURM_MPI_TYPE, unless you or your site have.
eval "$(python -m tsclust.parallel.pmi)"

# Unbound, a rank may use its whole node, and parallel.threads=auto does.
# --wait ends the job 30 s after a rank has died, where the others would wait for it forever.
srun --cpu-bind=none --wait=30 python -m tsclust run "${@:-configs/run.yaml}"
