"""Which results each release has changed, so that runs by two releases are never mixed.

Whatever is stored carries the revision that made it. A change that gives some experiments other results adds a line to
CHANGES, with a test that picks out those experiments and no others.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from gpusom.settings.experiment import Experiment


class Change(NamedTuple):
    revision: int  # the first that has it
    what: str
    affects: Callable[[Experiment], bool]


def _has_unusual_file(point: Experiment) -> bool:
    """Release 0.1.0 read an edge list rightly if it was two plain columns, and a lexicon if it was ASCII."""
    population = point.population
    patterns = {population.lexicon: rb"[\x00-\x7f]*"}
    if population.network_kind.reads_file:
        patterns[population.edges] = rb"(\w{1,18}[ ,;\t]\w{1,18})?\s*"
    for name, pattern in patterns.items():
        if name and (path := Path(name).expanduser()).is_file():
            with path.open("rb") as lines:
                if not all(re.fullmatch(pattern, line) for line in lines):
                    return True
    return False


def _gives_words_to_the_colour_blind(point: Experiment) -> bool:
    return bool(point.blind and (point.population.lexicon or point.population.wcs_language))


FIRST_REVISION = 1  # of release 0.1.0, which stored no number
CHANGES = [
    Change(2, "the chips of stimuli=wcs are taken under illuminant C", lambda point: point.stimuli.source.is_survey),
    Change(2, "a file of edges or words with more than plain columns may be read differently", _has_unusual_file),
    Change(2, "colour-blind agents hold given words at the colours that they see", _gives_words_to_the_colour_blind),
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
