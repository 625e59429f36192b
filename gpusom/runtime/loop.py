"""What kernels do with a batch: play a stretch of games, or ask the agents for their words."""

from typing import NamedTuple

from gpusom.agents.lexicon.rows import Rows, edits, gained, has_room, in_pool
from gpusom.games.naming import Played, meet, play
from gpusom.games.rule import choose
from gpusom.games.steps import OPTIONS
from gpusom.games.world import KEY, Knob, Model, Society, World, at_node, of_run, setting, with_dice, world_of
from gpusom.kernels.channels import Mind
from gpusom.kernels.lanes import Buffer, Lane, Mask, any_lane, load, store, where
from gpusom.kernels.streams import mix
from gpusom.runtime.consensus import next_witness
from gpusom.runtime.prefetch import foresee

# A run's status. CONSENSUS is -1 until it is reached. SKIPPED word numbers are left to words that were filled in.
PLAYED, HELD, PEAK, CONSENSUS, WITNESS, SKIPPED = range(6)
FROZEN = Knob(lambda experiment: not experiment.game.plastic)  # consensus needs BMUs that stay put
STOPS = Knob(lambda experiment: experiment.game.stop_at_consensus)


class Stretch(NamedTuple):
    model: Model
    society: Society
    mind: Mind
    lexicon: Rows
    status: Buffer  # [run, 8]
    span: Buffer  # [2]: the number of the first game, and how many there are
    outcomes: Buffer  # [run, game]
    record: Buffer  # [run, game, 5]: the rest of `Played`, if `recording`
    recording: int
    reserve: int


def play_stretch(stretch: Stretch, run: Lane, live: Mask) -> None:
    """Kernels cannot allocate, so a run stops early if its next game might not fit its pool."""
    rows, status, key = in_pool(stretch.lexicon, run), stretch.status, of_run(stretch.model, run, KEY, live)
    first, games = load(stretch.span, run * 0, live), load(stretch.span, run * 0 + 1, live)
    game, peak = load(status, 8 * run + PLAYED, live), load(status, 8 * run + PEAK, live)
    consensus, witness = load(status, 8 * run + CONSENSUS, live), load(status, 8 * run + WITNESS, live)
    held = load(status, 8 * run + HELD, live) - gained(rows, live)
    going, edited, involved, seen, suspect = live, live, live, edits(rows, live), witness
    dice = mix(key, game)
    anywhere = world_of(stretch.model, stretch.society, stretch.mind, rows, run, dice)
    meeting = meet(anywhere, game, live)
    while any_lane(going):
        world = with_dice(anywhere, dice)
        if any_lane(edited):  # nothing below can change unless a word came or went
            peak, seen = where(held + gained(rows, live) > peak, held + gained(rows, live), peak), edits(rows, live)
            in_doubt = setting(world, FROZEN, edited & involved & (consensus < 0)) != 0
            if any_lane(in_doubt):
                witness = next_witness(world, witness, in_doubt)
                consensus, suspect = where(in_doubt & (witness < 0), game, consensus), witness % rows.agents
            stopped = setting(world, STOPS, going & (consensus >= 0)) != 0
            going = has_room(rows, stretch.reserve, going & ~stopped)
        going = going & (game < first + games)
        if any_lane(going):
            dice = mix(key, game + 1)  # the next game is drawn while this one waits for memory
            coming = meet(with_dice(world, dice), game + 1, going)
            foresee(world, key, game + 2, game + 3, game + 4, going)
            played, meeting = play(world, game, meeting, going), coming
            _note(stretch, run * games + game - first, played, going)
            game, edited = where(going, game + 1, game), going & (edits(rows, going) != seen)
            involved = (played.speaker == suspect) | (played.hearer == suspect) | (played.speaker * played.hearer == 0)
    store(status, 8 * run + PLAYED, game, live)
    store(status, 8 * run + HELD, held + gained(rows, live), live)
    store(status, 8 * run + PEAK, peak, live)
    store(status, 8 * run + CONSENSUS, consensus, live)
    store(status, 8 * run + WITNESS, witness, live)


def _note(stretch: Stretch, at: Lane, played: Played, live: Mask) -> None:
    store(stretch.outcomes, at, played.success, live)
    if OPTIONS and stretch.recording != 0:
        store(stretch.record, 5 * at, played.speaker, live)
        store(stretch.record, 5 * at + 1, played.hearer, live)
        store(stretch.record, 5 * at + 2, played.topic, live)
        store(stretch.record, 5 * at + 3, played.said, live)
        store(stretch.record, 5 * at + 4, played.heard, live)


class Poll(NamedTuple):
    model: Model
    society: Society
    mind: Mind
    lexicon: Rows
    keys: Buffer  # [run]: of the draws that settle ties
    asked: Buffer  # [question]: (run * agents + agent) * nodes + node, in order
    starts: Buffer  # [lane + 1]: each one's first question
    answers: Buffer  # [question]
    lanes: int  # per run


def poll(poll: Poll, lane: Lane, live: Mask) -> None:
    """The word that each agent would say with each node as its BMU. Nothing changes."""
    rows, run = in_pool(poll.lexicon, lane), lane // poll.lanes
    question, end = load(poll.starts, lane, live), load(poll.starts, lane + 1, live)
    world = World(poll.model, poll.society, poll.mind, rows, run, load(poll.keys, run, live))
    while any_lane(question < end):
        on = question < end
        place = where(on, load(poll.asked, question, on) - run * rows.agents * rows.nodes, 0)
        agent = at_node(world, place // rows.nodes, place % rows.nodes, mix(world.dice, place), on)
        store(poll.answers, question, choose(world, agent, on), on)
        question = question + 1
