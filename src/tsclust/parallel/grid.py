"""Arranges the ranks as a process grid of samples x attributes. A serial run is the 1 x 1 grid."""

from typing import NamedTuple

from tsclust.parallel.group import Group
from tsclust.parallel.threads import ThreadPool, fair_thread_count


def even_part(count: int, group: Group) -> range:
    """Return this rank's part of `range(count)`. Parts differ by at most one, and may be empty."""
    return range(count * group.rank // group.size, count * (group.rank + 1) // group.size)


class Device(NamedTuple):
    """Where a rank computes distances. The ranks of a node take its GPUs in turn."""

    kind: str  # "cpu" or "gpu"
    node_rank: int
    card_ranks: int = 1  # This many ranks share its GPU.


class Grid:
    """A rank's place in the process grid, with its groups, threads and device.

    `sample_group` joins the ranks that hold the same columns, `attribute_group` those that hold the same
    rows, and `node` those on the same machine.
    """

    def __init__(
        self,
        world: Group,
        attribute_split: int = 1,
        threads: int | str = "auto",
        device: str = "cpu",
        allows_teams: bool = True,
    ) -> None:
        """Split the world into the groups. Collective."""
        if world.size % attribute_split:
            raise ValueError(f"an attribute split of {attribute_split} does not divide {world.size} ranks")
        self.world = world
        self.allows_teams = allows_teams
        # Neighbours share rows: their partial distances are the heavy traffic, best kept within a node.
        self.attribute_group = world.split(world.rank // attribute_split)
        self.sample_group = world.split(world.rank % attribute_split)
        self.node = world.node()
        self.pool = ThreadPool(threads if isinstance(threads, int) else fair_thread_count(self.node))
        self.device = Device(kind=device, node_rank=self.node.rank)

    def alone(self, threads: int) -> "Grid":
        """Return a grid of this rank only, on the same device."""
        grid = Grid(Group(), threads=threads)
        grid.device = self.device
        return grid
