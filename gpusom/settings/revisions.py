"""Which results each release has changed, so that runs by two releases are never mixed.

Whatever is stored carries the revision that made it. A change that gives some experiments other results adds a line to
CHANGES, with a test that picks out those experiments and no others.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpusom.settings.experiment import Experiment


class Change(NamedTuple):
    revision: int  # the first that has it
    what: str
    affects: Callable[[Experiment], bool]


FIRST_REVISION = 1  # of release 0.1.0, which stored no number
CHANGES = [
    Change(2, "the chips of stimuli=wcs are taken under illuminant C", lambda point: point.stimuli.kind == "wcs"),
]
REVISION = max(change.revision for change in CHANGES)


def change_since(revision: int, points: Sequence[Experiment]) -> str | None:
    """Why this release gives these points other results than that revision did; or None if it gives the same."""
    if revision > REVISION:
        return "it is older than the one that began them"
    for change in CHANGES:
        if change.revision > revision and any(map(change.affects, points)):
            return change.what
    return None
