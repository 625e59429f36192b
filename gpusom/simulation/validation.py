"""Check all that a plan reads, before any work."""

from collections.abc import Iterable, Iterator, Sequence

from gpusom.agents.population.networks import edges_of
from gpusom.agents.population.start import given_of
from gpusom.errors import GpusomError
from gpusom.games.rules import RULES, rule_of
from gpusom.io.held_data import is_held
from gpusom.io.plugins import digest_of
from gpusom.measures.catalogue import BUILT_IN, expand, users_measure
from gpusom.measures.colour import WCS_MEASURES
from gpusom.runtime.loop import play_stretch
from gpusom.runtime.specialising import knobs_of
from gpusom.settings import Experiment
from gpusom.stimuli import stimulus_set_of
from gpusom.stimuli.wcs.archive import read_languages

WITH_DEGREE = ("ring", "small_world", "scale_free")


def warnings_for(points: Sequence[Experiment]) -> Iterator[str]:
    """Settings that are allowed, but are probably not what was meant."""
    if points[0].population.degree and not any(p.population.network in WITH_DEGREE for p in points):
        yield f"population.degree is read only with population.network={' or '.join(WITH_DEGREE)}."
    if all(
        p.task == "game" and p.games == Experiment.specs()["games"].default < 40 * p.population.size for p in points
    ):
        yield "The default number of games is few for so many agents. Try 1,000 for each agent."


def check_inputs(points: Iterable[Experiment]) -> list[str]:
    """Returns digests of the users' files that were read."""
    points = list(points)
    files = set[str]()
    digests = {stimulus_set_of(stimuli).digest for stimuli in {point.stimuli for point in points}}
    for population in {point.population for point in points if point.population.edges}:
        if population.network in ("file", "given"):
            edges_of(population, 0)
            files |= {str(population.edges)} if population.network == "file" else set()
    for point in {
        (point.population, point.stimuli): point for point in points if point.population.starts_with_words
    }.values():
        given_of(point)
        if point.population.lexicon and not is_held(point.population.lexicon):
            files.add(point.population.lexicon)
    for measures, stimuli in {(point.measures, point.stimuli) for point in points}:
        if set(expand((*measures.final, *measures.curves))) & set(WCS_MEASURES):
            if stimuli.kind != "wcs" or stimuli.domains:
                raise GpusomError("the wcs_* measures need stimuli=wcs; for other agents, use Simulation.take_survey")
            read_languages(str(stimuli.path))
    for measures in {point.measures for point in points}:
        for name in set(expand((*measures.final, *measures.curves))) - {"cs", *BUILT_IN}:
            users_measure(name)
            files |= {name.rpartition(":")[0]} - {""}
    games = {(point.game.rule, point.game.own): point for point in points}
    read = set[str]()
    for (rule, _), point in games.items():
        own = [knob for knob in knobs_of(rule_of(rule), play_stretch) if knob.own]
        read |= {knob.own for knob in own if knob.read(point) is not None}
        files |= {rule} - set(RULES)
    if unread := {name for _, own in games for name in own} - read:
        raise GpusomError(f"game.own.{unread.pop()} is read by no rule here")
    return sorted((digests | set(map(digest_of, files))) - {""})
