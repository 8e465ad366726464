# Series with the same shapes at slightly different times. From the project's folder:
#
#   python -m tsclust configs/dtw.yaml
#
# docs/metrics.md says when to pick DTW, and which window.

input:
  # Made by: tsclust generate warped configs/warped.h5 --samples 300 --length 96 --groups 4
  path: configs/warped.h5

preprocess:
  scale: zscore         # compare shapes, whatever each series' level and amplitude

cluster:
  k: 4
  metric: dtw
  window: 10%           # the farthest shift in time: whole steps, or a share of the length

output:
  dir: results/dtw
