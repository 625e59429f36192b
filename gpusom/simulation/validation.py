"""Check all that a plan reads, before any work."""

from collections.abc import Iterable, Iterator, Sequence

from gpusom.agents.population.networks import edges_of
from gpusom.agents.population.start import given_of
from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.games.declarations import Parameter
from gpusom.games.distractors import check_min_distance
from gpusom.games.game import Game
from gpusom.games.steps import is_committed
from gpusom.io.held_data import is_held
from gpusom.io.plugins import digest_of
from gpusom.kernels.compiler.source import named_by_users
from gpusom.measures.catalogue import ask_the_survey, check_names
from gpusom.measures.colour import check_survey
from gpusom.runtime.declared import declared_by, size_of
from gpusom.settings import Experiment, Population
from gpusom.settings.registry import NETWORKS
from gpusom.simulation.generations import check_chain
from gpusom.simulation.unread import refuse_unread
from gpusom.stimuli import stimulus_set_of


def warnings_for(points: Sequence[Experiment]) -> Iterator[str]:
    """Settings that are allowed, but are probably not what was meant."""
    if points[0].population.degree and not any(p.population.network_kind.degree for p in points):
        readers = [name for name, network in NETWORKS.items() if network.degree]
        yield f"population.degree is read only with population.network={' or '.join(readers)}."
    if all(game_of(p).games_of(p) == Experiment.specs()["games"].default < 40 * p.population.size for p in points):
        yield "The default number of games is few for so many agents. Try 1,000 for each agent."


def check_inputs(points: Iterable[Experiment]) -> list[str]:
    """Returns digests of the users' files that were read."""
    points = list(points)
    refuse_unread(points)
    files = set[str]()
    digests = {stimulus_set_of(stimuli).digest for stimuli in {point.stimuli for point in points}}
    for population in {point.population for point in points if point.population.edges}:
        if population.network_kind.reads_edges:
            edges_of(population, 0)
            files |= {str(population.edges)} if population.network_kind.reads_file else set()
    for point in {
        (point.population, point.stimuli): point for point in points if point.population.starts_with_words
    }.values():
        given_of(point)
        if point.population.lexicon and not is_held(point.population.lexicon):
            files.add(point.population.lexicon)
    for measures, stimuli in {(point.measures, point.stimuli) for point in points}:
        if ask_the_survey((*measures.final, *measures.curves)):
            if not stimuli.source.is_survey or stimuli.domains:
                raise GpusomError("the wcs_* measures need stimuli=wcs; for other agents, use Simulation.take_survey")
            check_survey(measures, str(stimuli.path))
    for point in {(point.task, point.game.kind, point.game.rule, point.measures): point for point in points}.values():
        names = (*point.measures.final, *point.measures.curves)
        check_names(names, game_of(point))
        files |= {name.rpartition(":")[0] for name in names} - {""}
        files |= set(point.game.files)
    _check_games(points)
    return sorted((digests | set(map(digest_of, files))) - {""})


def own_shaping(points: Iterable[Experiment]) -> list[str]:
    """The names under `game.own` that size an array of a user's game."""
    games = {game_of(point) for point in points if point.game.files}
    axes = [axis for game in games for axis in declared_by(game).sizing]
    read = [*axes, *named_by_users(axis.read for axis in axes)]
    return sorted({each.own for each in read if isinstance(each, Parameter)} - {""})


def _check_games(points: Sequence[Experiment]) -> None:
    read = set()
    for point in points:
        game = game_of(point)
        game.check(point)
        check_chain(point, game)
        if game.rule:
            check_min_distance(point)
        if point.game.stop_at_consensus and game.play and not game.has_consensus:
            raise GpusomError("game.stop_at_consensus needs frozen maps, or a game that declares `consensus`")
        if game.play and game.choose is None:
            _check_without_names(point.population, game)
        if point.game.rule != Experiment.specs()["game.rule"].default and game.play and game.rule is None:
            raise GpusomError(f"game.rule is read only by the naming game, not by game.kind={point.game.kind}")
        declared = declared_by(game)
        read |= {parameter.own for parameter in declared.own_settings if parameter.read(point) is not None}
        for axis in declared.sizing:
            size_of(axis, game.as_played(point))
    if unread := {name for point in points for name in point.game.own} - read:
        raise GpusomError(f"game.own.{unread.pop()} is read by no rule or game here")


def _check_without_names(population: Population, game: Game) -> None:
    """Words are given at BMUs, which such a game may not have."""
    if population.languages or population.lexicon or population.wcs_language:
        raise GpusomError("words given at the start need a game with `choose`")
    if population.committed and not any(function is is_committed for function in declared_by(game).functions):
        raise GpusomError("population.committed needs a game that asks `is_committed`")
