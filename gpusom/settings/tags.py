"""What a setting affects. Every setting says so, and `keys` derives from that which points can share their work."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any


class Scope(IntEnum):
    """Each takes in those before it: what affects the maps affects the run too."""

    NOTHING = 0
    RUN = 1
    MAPS = 2
    SHAPE = 3


@dataclass(frozen=True)
class Tag:
    """Its functions take an `Experiment`."""

    scope: Scope
    condition: Callable[[Any], object] | None = None
    derived: Callable[[Any], Hashable] | None = None

    def when(self, condition: Callable[[Any], object]) -> "Tag":
        """Only for the points of which this holds. For others, the setting affects the run."""
        return replace(self, condition=condition)

    def through(self, derived: Callable[[Any], Hashable]) -> "Tag":
        """Only by way of this value, as a share of agents acts by way of their number."""
        return replace(self, derived=derived)


SHAPE = Tag(Scope.SHAPE)  # all runs of a batch have the same value
MAPS = Tag(Scope.MAPS)  # runs of a batch may differ in it, and then have maps and topics of their own
RUN = Tag(Scope.RUN)  # it is read for each run, and runs that differ in it can share their maps
NOTHING = Tag(Scope.NOTHING)  # it says where and how runs are played, and changes no result

Affects = Tag | tuple[Tag, ...]
