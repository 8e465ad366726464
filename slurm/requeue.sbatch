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

# srun must speak the MPI library's protocol. This sets SLURM_MPI_TYPE, unless you or your site have.
eval "$(python -m tsclust.parallel.pmi)"

requeue() {
    if ((${SLURM_RESTART_COUNT:-0} < most_requeues)); then
        scontrol requeue "$SLURM_JOB_ID"
    else
        echo "Not requeued again (MOST_REQUEUES=$most_requeues). Submit the same command to go on." >&2
    fi
}

# Slurm sends this script SIGTERM when it ends the job: on scancel, at the time limit, and on preemption
# without a grace time. The job is queued again at once, while the ranks save, unless it was cancelled.
on_sigterm() {
    trap '' TERM
    if scontrol show job "$SLURM_JOB_ID" | grep -qE ' PreemptTime=[0-9]| Reason=TimeLimit'; then
        requeue
    fi
    wait
    exit 75
}
trap on_sigterm TERM

# tsclust asks Slurm for the time limit and stops ahead of it. Preemption sends it SIGTERM.
# --wait ends the job 30 s after a rank has died. --kill-on-bad-exit would too, but can mask the status.
# srun runs in the background, because a trap would wait for a command in the foreground.
srun --wait=30 python -m tsclust run "${@:-configs/run.yaml}" &
wait $!
status=$?

# 75 means "stopped early". On scancel, the trap has ended this script by now.
if ((status == 75)); then
    trap '' TERM
    requeue
fi
exit $status
