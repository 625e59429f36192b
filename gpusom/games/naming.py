"""The naming game."""

from typing import NamedTuple

from gpusom.games.choice import has_nearby
from gpusom.games.rule import choose, coin, fail, succeed
from gpusom.games.world import Knob, Model, World, look, setting
from gpusom.kernels.lanes import Buffer, Lane, Mask, any_lane, load, store, where
from gpusom.kernels.streams import below, mix
from gpusom.lexicon.rows import Rows, has_room

ANY = Knob(lambda experiment: experiment.game.success == "any")
SPEAKER, HEARER, TOPIC, SPEAKERS_DICE, HEARERS_DICE = range(1, 6)  # a game's draws


def play(world: World, game: Lane, live: Mask) -> Mask:
    """One game, in the paper's seven steps. Returns whether it succeeded."""
    # 1. Two agents and a topic are drawn.
    one = below(draw(world, SPEAKER), world.lexicon.agents)
    other = below(draw(world, HEARER), world.lexicon.agents - 1)
    topic = below(draw(world, TOPIC), world.model.topics)
    # 2. Each finds its BMU.
    speaker = look(world, one, topic, draw(world, SPEAKERS_DICE), live)
    hearer = look(world, where(other < one, other, other + 1), topic, draw(world, HEARERS_DICE), live)
    # 3. The speaker finds its best word, or coins one, which is numbered after this game.
    word = choose(world, speaker, live)
    coined = live & (word < 0)
    word = where(coined, game, word)
    if any_lane(coined):
        coin(world, speaker, word, coined)
    # 4 and 5. The game succeeds if that is the hearer's best word too, or any of its nearby words.
    lenient = setting(world, ANY, live) != 0
    success = has_nearby(world, hearer, word, lenient)
    if any_lane(live & ~lenient):
        success = success | (live & ~lenient & (choose(world, hearer, live & ~lenient) == word))
    # 6. On success both count the word.
    if any_lane(success):
        succeed(world, speaker, word, success)
        succeed(world, hearer, word, success)
    # 7. On failure the hearer may learn it.
    if any_lane(live & ~success):
        fail(world, speaker, hearer, word, live & ~success)
    return success


def draw(world: World, which: int) -> Lane:
    return mix(world.dice, world.run * 0 + which)


class Stretch(NamedTuple):
    """A stretch of games for every run to play."""

    model: Model
    lexicon: Rows
    played: Buffer  # [run]
    span: Buffer  # [2]: the number of its first game, and how many there are
    outcomes: Buffer  # [run, game]
    reserve: int


def play_stretch(stretch: Stretch, run: Lane, live: Mask) -> None:
    """Kernels cannot allocate, so a run stops early if its next game might not fit its pool."""
    first, games = load(stretch.span, run * 0, live), load(stretch.span, run * 0 + 1, live)
    key, game = load(stretch.model.runs, 3 * run, live), load(stretch.played, run, live)
    going = has_room(stretch.lexicon, run, stretch.reserve, live & (game < first + games))
    while any_lane(going):
        success = play(World(stretch.model, stretch.lexicon, run, mix(key, game)), game, going)
        store(stretch.outcomes, run * games + game - first, success, going)
        game = where(going, game + 1, game)
        going = has_room(stretch.lexicon, run, stretch.reserve, going & (game < first + games))
    store(stretch.played, run, game, live)
