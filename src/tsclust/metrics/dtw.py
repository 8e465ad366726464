"""Dynamic time warping: the least sum of squared differences along one path that all channels share."""

from tsclust.metrics.elastic.metric import Elastic


class Dtw(Elastic):
    pass
