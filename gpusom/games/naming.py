"""The naming game of Lindh-Knuutila, Raitio and Honkela, in the paper's seven steps."""

from dataclasses import fields
from functools import cache, partial
from typing import NamedTuple

from gpusom.agents.lexicon.rows import row_of, totals_of
from gpusom.games.declarations import OwnArray
from gpusom.games.game import Game, Needs
from gpusom.games.meetings import draw_hearer, draw_topic
from gpusom.games.perception import as_hearer, as_speaker, looking_at
from gpusom.games.rule import Rule
from gpusom.games.steps import choose_word, coin_word, draw_meeting, learn, own_word, transmit, understands
from gpusom.games.world import NO_WORD, World, at_node
from gpusom.kernels.compiler.source import named_by_users, reached
from gpusom.settings import Experiment


class Outcome(NamedTuple):
    speaker: int
    hearer: int
    topic: int
    said: int
    heard: int
    hearers_word: int
    success: bool


def naming_game(world: World) -> Outcome:
    rule = world.rule
    # 1. Two agents and a topic are drawn.
    one, other, topic = draw_meeting(world)
    # 2. Each finds its best-matching unit for the topic.
    speaker = as_speaker(world, one, topic, other)
    hearer = as_hearer(world, other, topic, one)
    # 3. The speaker says its likeliest word, or coins one.
    said = choose_word(world, speaker)
    if said == NO_WORD:
        said = coin_word(world, speaker)
    # 4. The hearer receives the word.
    heard = transmit(world, said)
    # 5. It searches its own words, and the game succeeds if it finds that one.
    hearers_word = own_word(world, hearer)
    success = understands(world, hearer, heard)
    if success:
        # 6. Both count the word.
        learn(world, rule.succeed, speaker, said)
        learn(world, rule.succeed, hearer, heard)
    else:
        # 7. The hearer may learn it.
        learn(world, rule.speaker_fails, speaker, said)
        learn(world, rule.hearer_fails, hearer, heard)
    return Outcome(one, other, topic, said, heard, hearers_word, success)


@cache
def naming(rule: Rule) -> Game:
    """The game as it is played by this rule."""
    needs = {field.name: getattr(rule, field.name) for field in fields(Needs)}
    meet = draw_meeting if _concerns_only_the_players(rule) else None
    resolve = partial(_resolve, rule)
    return Game(naming_game, rule.concepts, choose_word, meet=meet, rule=rule, resolve=resolve, **needs)


def _concerns_only_the_players(rule: Rule) -> bool:
    hooks = [rule.choose, rule.coin, rule.succeed, rule.hearer_fails, rule.speaker_fails, rule.score]
    hooks.append(rule.learn_example)
    reach_others = (row_of, totals_of, at_node, looking_at, as_speaker, as_hearer)
    return (
        rule.concepts.frozen
        and (rule.choose_partner, rule.choose_topic) == (draw_hearer, draw_topic)
        and not any(isinstance(value, OwnArray) for value in reached(hooks))
        and not any(value is function for value in named_by_users(hooks) for function in reach_others)
    )


def _resolve(rule: Rule, point: Experiment) -> Experiment:
    success = rule.success if point.game.success == "auto" else point.game.success
    radius = point.game.radius if rule.radius is None else rule.radius
    return point.replace({"game.success": success, "game.radius": radius})
