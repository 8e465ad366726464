# The main job. From the project's folder:
#
#   python -m tsclust configs/run.yaml                  # one process, all cores
#   mpirun -n 64 python -m tsclust configs/run.yaml     # the same result, to the bit
#
# Any key can be overridden after the file's name, as in cluster.k=12.
# `tsclust run --help` lists them all. Only input.path and cluster.k are required.

input:
  # Made by: tsclust generate profiles configs/profiles.h5 --samples 2000 --length 48 --groups 8
  # Relative paths start at the working directory.
  path: configs/profiles.h5

cluster:
  k: 8
  init: k-means++       # or random, or a .npy file or earlier result.h5 with the centroids
  restarts: auto        # 10 on small data, 1 on large; the lowest inertia wins
  seed: 0
  max_iter: 300
  stop_reassigned: 0    # stable once at most this many samples move; 0.1% stops large jobs sooner

parallel:
  attribute_split: 1    # ranks that share one sample's attributes; must divide the rank count
  threads: auto         # per rank; auto divides a node's cores among its ranks
  rank_shares: even     # measured gives faster ranks more samples
  memory: auto          # per rank, such as 4GB; data beyond it is streamed

checkpoint:
  every: 60s            # also on a signal and before Slurm's time limit; the same command resumes

output:
  dir: results
  overwrite: false      # true replaces a result of other data or settings
