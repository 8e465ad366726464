#!/bin/bash
# One rank for each GPU. With tsclust's environment active, and its extra `gpu` installed:
#
#   sbatch --account=ACCOUNT --partition=PARTITION slurm/gpu.sbatch configs/run.yaml cluster.k=12
#
# Options before the script's name override the lines below. Set --gpus-per-node and --ntasks-per-node
# to a node's GPUs: each rank sees them all, and takes one by its place on the node.
#SBATCH --job-name=tsclust
#SBATCH --nodes=1
#SBATCH --gpus-per-node=4
#SBATCH --ntasks-per-node=4
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=01:00:00

# srun must speak the MPI library's protocol. This sets SLURM_MPI_TYPE, unless you or your site have.
eval "$(python -m tsclust.parallel.pmi)"

# Unbound, the ranks divide the node's cores, which read and preprocess the samples.
# --wait ends the job 30 s after a rank has died, where the others would wait for it forever.
srun --cpu-bind=none --wait=30 python -m tsclust run "${@:-configs/run.yaml}" parallel.device=gpu
