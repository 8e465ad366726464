"""Move-split-merge: moving a value costs the difference, and splitting or merging one a fixed price.

Each channel is edited by itself, and the costs add.
"""

from tsclust.metrics.elastic.metric import Elastic


class Msm(Elastic):
    @property
    def penalty(self) -> float:
        return self.parameters.penalty
