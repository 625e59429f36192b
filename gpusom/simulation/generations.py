"""Chains of generations: all agents are replaced at once, and the newcomers learn from examples of the old language."""

import torch

from gpusom.agents.concepts import maps_of_generation
from gpusom.errors import GpusomError
from gpusom.games.declarations import OwnArray
from gpusom.games.game import Game
from gpusom.games.rule import Rule, count_at_bmu
from gpusom.kernels import cap, memory
from gpusom.kernels.compiler.source import is_users, reached
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import Purpose, mix
from gpusom.runtime.batch import Games
from gpusom.runtime.teaching import Examples, give_examples, learn_examples
from gpusom.settings import Experiment


def check_chain(point: Experiment, game: Game) -> None:
    population = point.population
    if game.rule is None and (population.generations > 1 or population.communication != "all"):
        name = "generations" if population.generations > 1 else "communication"
        played = f"game.kind={point.game.kind}" if game.play else f"task={point.task}"
        raise GpusomError(f"population.{name} is for the naming game, not for {played}")
    if game.rule and population.generations > 1 and game.rule.learn_example is count_at_bmu and _has_scores(game.rule):
        raise GpusomError(
            "this rule chooses words by arrays of its own, so for population.generations it needs `learn_example`"
        )
    if population.communication == "none" and not population.starts_with_words and not is_users(game.start):
        raise GpusomError(
            "with population.communication=none nobody would ever have a word: "
            "give some with population.languages or population.lexicon, or use population.communication=founders"
        )


def _has_scores(rule: Rule) -> bool:
    return any(isinstance(value, OwnArray) and not value.is_scratch for value in reached([rule.choose]))


def replace_generation(games: Games, generation: int) -> None:
    """The slow steps come first and change nothing, so that they can be interrupted."""
    concepts = games.concepts
    # A frozen map that all agents share is handed on as it is.
    frozen = games.game.concept_model.frozen
    renewed = ~concepts.sets.each(lambda point: frozen and point.population.maps == "shared", torch.bool)
    fresh = maps_of_generation(concepts.sets[renewed], generation, games.engine) if renewed.any() else None
    examples = _examples_for(games, generation)
    games.engine.launch(give_examples, examples, games.lexicon.pools)

    if fresh is not None:
        concepts.weights[renewed] = fresh
        concepts.search_again()
    games.lexicon.restore(torch.empty(0, 5, dtype=torch.int64))
    games.arrays.forget_everybody()
    games.start_agents()
    while not torch.equal(*examples.shares.tensor.unbind(1)):
        games.launcher.make_room(games.played, games.played)
        games.change(learn_examples, examples._replace(batch=games.launcher.batch()), games.lexicon.pools)
    games.refresh_concepts()


def _examples_for(games: Games, generation: int) -> Examples:
    """Still without their words. Each lane has a block of newcomers, whose words go to its own pool."""
    device = games.engine.device
    agents = games.lexicon.agents
    lanes = games.lexicon.lanes
    bottlenecks = games.runs.each(lambda point: point.population.bottleneck)
    counts = agents * bottlenecks  # [run]
    edges = torch.arange(lanes + 1) * agents // lanes * bottlenecks[:, None]  # [run, lane + 1]
    cap.require(8 * int(counts.sum()), device, "the examples of population.bottleneck")
    games.launcher.make_room(games.played, games.played)
    return Examples(
        batch=games.launcher.batch(playing=False),
        played=games.played,
        lanes=lanes,
        keys=Array(mix(games.runs.keys(Purpose.EXAMPLES), generation).to(device)),
        bottlenecks=Array(bottlenecks.to(device)),
        firsts=Array((counts.cumsum(0) - counts).to(device)),
        words=Array(memory.empty((max(1, int(counts.sum())),), torch.int64, device)),
        shares=Array(torch.stack([edges[:, :-1], edges[:, 1:]], 2).flatten(0, 1).to(device), 1),
    )
