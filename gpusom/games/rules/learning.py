"""Agents with partial conceptual autonomy: their maps go on learning from what they see, hear, and from whom.

Words are read off the map's expression channel. The lexicon only records what was met at which node.
"""

from gpusom.agents.lexicon.rows import add, count_of, row_of, totals_of, word_at
from gpusom.errors import GpusomError
from gpusom.games.choice import no_choice, prefer
from gpusom.games.declarations import Parameter, parameter
from gpusom.games.learning_maps import LEARNING_MAPS, NOBODY, search, strength_of, strongest_at, train
from gpusom.games.rule import Rule
from gpusom.games.world import NO_WORD, Agent, World, setting
from gpusom.kernels.channels import UNIT
from gpusom.settings import Experiment

MOST_NODES = 4096  # the neighbourhood is a table of node by node
TAILORS = parameter("channels.tailor")
ALLOWS = parameter("channels.allow")
FAINT = Parameter(lambda point: int(0.01 * UNIT * point.channels.word_width**0.5))  # a strength of 1%


def choose(world: World, agent: Agent) -> int:
    """The known word that is strongest at the BMU for the topic and, if it is heeded, the partner."""
    node = search(world, agent, NO_WORD, heeded(world, agent)).node if world.playing else agent.node
    known = totals_of(world.lexicon, agent.number)
    strongest = strongest_at(world, agent.number, node, known)
    if strongest.strength <= setting(world, FAINT):
        return NO_WORD
    if strongest.first == strongest.last:
        return word_at(world.lexicon, known, strongest.first)
    best = no_choice(agent)  # there is a tie
    for place in range(strongest.first, strongest.last + 1):
        word = word_at(world.lexicon, known, place)
        best = prefer(world, agent, best, word, strength_of(world, word))
    return best.word


def score(world: World, agent: Agent, word: int) -> float:
    """The nearer some node is to the thing and the word together, the better."""
    if count_of(world.lexicon, totals_of(world.lexicon, agent.number), word) == 0:
        return 0
    return 1 / (1 + int(search(world, agent, word, heeded(world, agent)).distance * UNIT))


def heeded(world: World, agent: Agent) -> int:
    heeds = setting(world, TAILORS) if agent.speaking else setting(world, ALLOWS)
    return agent.partner if heeds else NOBODY


def coin(world: World, speaker: Agent, word: int) -> None:
    add(world.lexicon, row_of(world.lexicon, speaker.number, train(world, speaker, word, speaker.number)), word, 1)


def learn_from_partner(world: World, agent: Agent, word: int) -> None:
    add(world.lexicon, row_of(world.lexicon, agent.number, train(world, agent, word, agent.partner)), word, 1)


def only_see(world: World, speaker: Agent, word: int) -> None:
    train(world, speaker, NO_WORD, NOBODY)


def check(point: Experiment) -> None:
    if point.game.success == "any" or point.population.starts_with_words:
        raise GpusomError("game.rule=learning takes neither game.success=any nor words given at the start")
    if point.map.rows * point.map.cols * point.stimuli.domain_count > MOST_NODES:
        raise GpusomError(f"with game.rule=learning, an agent's maps have at most {MOST_NODES:,} nodes")


rule = Rule(
    choose,
    coin,
    succeed=learn_from_partner,
    hearer_fails=learn_from_partner,
    speaker_fails=only_see,
    learn_example=learn_from_partner,
    score=score,
    concepts=LEARNING_MAPS,
    totals=True,
    stores=3,
    step=2,
    cost=40,
    check=check,
)
