"""Registers the metrics: the name that `cluster.metric` takes, and the words that its help gives it.

The metric NAME is the module `tsclust.metrics.NAME`, which declares its `TRAITS`.
"""

METRICS = {
    "euclidean": "compares them step by step",
    "cosine": "compares their directions, whatever their size",
    "dtw": "lets time stretch, and lengths differ",
    "msm": "does too, but charges for each repeated step",
    "shape": "ignores level, size and shift",
    "features": "compares the patterns in series, wherever they occur, and lets lengths differ",
    "consensus": "is a vote of several metrics",
}
