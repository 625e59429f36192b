"""From a trial's values to the experiment that is played."""

from collections.abc import Callable, Sequence
from functools import cache

from gpusom.api.fitting.space import Values
from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.measures.catalogue import GROUPS, LABELS, column_of, expand
from gpusom.settings import Experiment
from gpusom.settings.plan import Plan
from gpusom.simulation.unread import refuse_unread, settings_read
from gpusom.simulation.validation import check_inputs

Build = Callable[[Values], Experiment]  # it refuses values that do not go together


def candidate(point: Experiment, measure: str | None) -> Experiment:
    """With the measure that is fitted, and without the settings that only other trials read."""
    read = settings_read(point)
    changes = {key: default for key, default in _defaults().items() if key not in read and point[key] != default}
    if point.stimuli.path and point.stimuli.source.is_generated:
        changes["stimuli.path"] = None
    if point.population.edges and not point.population.network_kind.reads_edges:
        changes |= {"population.edges": None, "population.size": point.population.size}
    if point.out is not None:
        changes["out"] = None
    if measure and column_of(measure) not in map(column_of, _measured(point)):
        changes["measures.final"] = [*point.measures.final, measure]
    return point.replace(changes) if changes else point


def check_measure(measure: str | None) -> None:
    if measure in (*LABELS, *GROUPS):
        raise GpusomError(f"{measure} is not one measure with a mean, so it cannot be fitted")


def typical_points(build: Build, sample: Sequence[Values], measure: str | None) -> list[Experiment]:
    """Of a random sample, one for each set of files that is read. A fault that all have in common is refused."""
    points = []
    faults = []
    for values in sample:
        try:
            points.append(build(values))
        except GpusomError as error:
            faults.append(error)
    if not points:
        raise faults[0]
    refuse_unread(points)
    Plan(points)
    by_files: dict[tuple[object, ...], Experiment] = {}
    for point in points:
        if _files_of(point) not in by_files:
            try:
                check_inputs([candidate(point, measure)])
                by_files[_files_of(point)] = point
            except GpusomError as error:
                fault = error
    if not by_files:
        raise fault
    return list(by_files.values())


def _files_of(point: Experiment) -> tuple[object, ...]:
    return (point.stimuli.kind, point.stimuli.path, point.population.edges, point.population.lexicon, *point.game.files)


def _measured(point: Experiment) -> list[str]:
    return expand((*point.measures.curves, *point.measures.final), game_of(point))


@cache
def _defaults() -> dict[str, object]:
    return {key: spec.default for key, spec in Experiment.specs().items()}
