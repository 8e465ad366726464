#!/bin/bash
# A job that outlives its time limit and preemption: it stops with a checkpoint, queues itself again,
# and resumes. With tsclust's environment active:
#
#   sbatch --account=ACCOUNT --partition=PARTITION slurm/requeue.sbatch configs/run.yaml cluster.k=12
#
# Options before the script's name override the lines below. Set --ntasks-per-node to a node's cores.
#SBATCH --job-name=tsclust
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

most_requeues=${MOST_REQUEUES:-10}

# srun must speak the MPI library's protocol. SLURM_MPI_TYPE names another, such as cray_shasta.
case $(python -m mpi4py --mpi-lib-version) in "Open MPI"*) mpi=pmix ;; *) mpi=pmi2 ;; esac

# tsclust asks Slurm for the time limit and stops ahead of it. Preemption sends it SIGTERM.
# --wait ends the job 30 s after a rank has died. --kill-on-bad-exit would too, but can mask the status.
srun --mpi="${SLURM_MPI_TYPE:-$mpi}" --wait=30 python -m tsclust run "${@:-configs/run.yaml}"
status=$?

# 75 means "stopped early". A cancelled job never gets here: scancel ends this script too.
if ((status == 75)); then
    if ((${SLURM_RESTART_COUNT:-0} < most_requeues)); then
        exec scontrol requeue "$SLURM_JOB_ID"
    fi
    echo "Not requeued again (MOST_REQUEUES=$most_requeues). Submit the same command to go on." >&2
fi
exit $status
