"""What every kernel of a batch is given, and one run's world within it."""

from typing import Any, NamedTuple

from gpusom.agents.lexicon import rows
from gpusom.games.declarations import OwnArray, Parameter, Table
from gpusom.games.game import Game
from gpusom.games.meetings import Meeting
from gpusom.games.world import Model, World, is_agent, is_topic
from gpusom.kernels.compiler.primitives import is_constant, require, restricted
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import mix

KEY, MAP_SET, RADIUS, GRAPH, FIRST_WORD, WIDTH = range(6)  # of a run


class Room(NamedTuple):
    """Along a growing axis."""

    used: OwnArray
    most: int  # that can be in use when a game starts


class Batch(NamedTuple):
    runs: Array  # [run, 6]
    weights: Array  # [map set, agent, node, feature]
    bmus: Array  # [map set, agent, topic]
    views: Array  # [map set, view, topic, feature]
    near: Array  # [radius, node, k]
    percepts: Array  # [pool, feature]
    first_neighbours: Array  # [graph, agent + 1]
    neighbours: Array
    lexicon: rows.Rows
    reserve: int  # rows of the greatest length that a game might need
    rooms: tuple[Room, ...]
    settings: dict[Parameter, Any]
    arrays: dict[OwnArray, Array]
    tables: dict[Table, tuple[Array, Array]]
    # Fixed at compile time.
    definition: Game
    all_default: bool  # of the settings that the game reads
    playing: bool
    block: Any  # an array in which games are drawn ahead of play, or None
    prefetches: bool


def world_of(batch: Batch, run: int, pool: int) -> World:
    """Its key is the run's own, until `at_game` takes it to a game."""
    own = batch.runs[run]
    bmus = batch.bmus[own[MAP_SET]]
    near = batch.near[own[RADIUS]]
    percept = batch.percepts[pool]
    model = Model(
        agents=len(bmus),
        nodes=batch.lexicon.nodes,
        topics=len(bmus[0]),
        features=len(percept),
        width=len(near[0]) if is_constant(len(near[0])) else own[WIDTH],
        weights=batch.weights[own[MAP_SET]],
        bmus=bmus,
        near=near,
        views=batch.views[own[MAP_SET]],
        percept=percept,
        first_neighbours=batch.first_neighbours[own[GRAPH]],
        neighbours=batch.neighbours,
        first_word=own[FIRST_WORD],
    )
    return World(
        model=model,
        lexicon=rows.of_run(batch.lexicon, run, pool),
        game=0,
        key=own[KEY],
        run=run,
        drawn=None,
        definition=batch.definition,
        rule=batch.definition.rule,  # type: ignore[arg-type]
        playing=batch.playing,
        in_game=False,
        is_listed=False,
        settings=batch.settings,
        arrays=batch.arrays,
        tables=batch.tables,
    )


def at_game(run_world: World, game: int) -> World:
    return run_world._replace(game=game, key=mix(run_world.key, game))


def meeting_of(world: World) -> Meeting:
    """By the game's `meet`. That is asked ahead of play and after it, and so is shown no state."""
    if world.drawn is not None:
        return Meeting(world.drawn.speaker.number, world.drawn.hearer.number, world.drawn.speaker.topic)
    meet = world.definition.meet
    speaker, hearer, topic = meet(among(world, ()))  # type: ignore[misc]
    are_ints = isinstance(speaker, int) and isinstance(hearer, int) and isinstance(topic, int)
    require(meet, are_ints, "must give three ints")
    exist = is_agent(world, speaker) & is_agent(world, hearer) & is_topic(world, topic)
    require(meet, exist & (speaker != hearer), "must give two different agents and a topic that exist")
    return Meeting(speaker, hearer, topic)


def among(world: World, players: tuple[int, ...]) -> World:
    """In which a user's code can touch only these agents."""
    return world._replace(lexicon=world.lexicon._replace(players=players))


def for_play(world: World) -> World:
    """Waves and the watch for consensus rely on a game with `meet` touching nobody else."""
    if world.definition.meet is not None:
        speaker, hearer, _ = meeting_of(world)
        world = among(world, (speaker, hearer))
    return world._replace(in_game=True)


def read_only(world: World) -> World:
    model = world.model._replace(weights=restricted(world.model.weights, False))
    return world._replace(model=model, lexicon=world.lexicon._replace(writable=False), playing=False)


def has_room(batch: Batch, world: World) -> bool:
    """Kernels cannot allocate, so a run stops before a game that might not fit."""
    fits = rows.has_room(world.lexicon, batch.reserve)
    for room in batch.rooms:
        fits &= world.arrays[room.used][world.run, 0] <= room.most
    return fits
