"""What a game consists of. The runtime does all that these declarations call for, and knows no game by name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from gpusom.games.meetings import Meeting
from gpusom.games.perception import FROZEN_MAPS, ConceptModel, nothing_to_do
from gpusom.games.world import Agent, World
from gpusom.settings import Experiment

if TYPE_CHECKING:
    from gpusom.games.rule import Rule


@dataclass(frozen=True)
class BatchMeasures:
    """Measures that ordinary Python works out for all runs at once: a [run] for each name, from a `Simulation`."""

    names: tuple[str, ...]
    function: Callable[[Any], dict[str, Any]]
    memory: Callable[[Experiment], int] = lambda point: 0  # bytes that it needs for a run


class Picture(NamedTuple):
    """What some agents have learnt: for each, a row of tiles that are coloured by their words."""

    caption: str
    axis: str  # what the rows run along
    rows: Sequence[Sequence[tuple[float, float, int]]]  # for each agent, tiles as (left, right, word or -1)
    colours: Sequence[Sequence[float]] = ()  # sRGB for a strip above them: the kth is drawn from k to k + 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Needs:
    """What a game declares, and a rule of the naming game too."""

    start: Callable[[World, int], None] = nothing_to_do  # (world, number): each agent at first, and each newcomer
    measures: Sequence[Callable[[World], float] | BatchMeasures] = ()  # each is known by its function's name
    coins: int = 1  # how many new words a game can take from `new_word`
    stores: int = 2  # the most words that a game can store in the lexicons
    step: int | Callable[[Experiment], int] = 1 << 10  # the most that a game can add to an agent's counts
    totals: bool | Callable[[Experiment], bool] = False  # whether it reads `totals_of`
    cost: float = 1  # roughly, in games of the paper's rule; it sizes batches
    check: Callable[[Experiment], None] = lambda point: None  # raises GpusomError for settings that it cannot take


@dataclass(frozen=True, eq=False)
class Game(Needs):
    """`play` plays one game. It gives whether that succeeded, or a record with the field `success`."""

    play: Callable[[World], Any] | None  # None for a procedure that is all in its measures
    concepts: ConceptModel | None = None  # None if agents have no maps
    choose: Callable[[World, Agent], int] | None = None  # the word that an agent would say, for measures of language
    consensus: Callable[[World], bool] | None = None  # by default, whether the lexicons of frozen maps agree
    # If the players and the topic depend on no state, and a game touches no other agent: the function that draws them.
    meet: Callable[[World], Meeting] | None = None
    rule: "Rule | None" = None
    resolve: Callable[[Experiment], Experiment] = lambda point: point  # the settings as it reads them
    # The settings that it reads, beside those of the network and turnover. Others are refused, unless this is None.
    reads: Sequence[str] | Callable[[Experiment], Sequence[str]] | None = None
    # (world, number, stimulus): the word, or -1, of an agent without a map for any stimulus in the data's own units.
    word_for: Callable[[World, int, Any], int] | None = None
    picture: Callable[[Any, int, int], Picture] | None = None  # (simulation, run, agents): of its first so many

    @property
    def concept_model(self) -> ConceptModel:
        return self.concepts or FROZEN_MAPS

    @property
    def compares_lexicons(self) -> bool:
        """Whether consensus is judged by the lexicons, which needs BMUs that stay put."""
        return self.consensus is None and self.choose is not None and self.concept_model.frozen

    @property
    def has_consensus(self) -> bool:
        return self.consensus is not None or self.compares_lexicons

    @property
    def measure_names(self) -> list[str]:
        return [name for each in self.measures for name in getattr(each, "names", None) or [each.__name__]]  # type: ignore[union-attr]

    def games_of(self, point: Experiment) -> int:
        return point.games if self.play else 0

    def as_played(self, point: Experiment) -> Experiment:
        """Agents without maps have a single node, which needs no training."""
        return self.resolve(point if self.concepts else point.replace({"map": NO_MAP, "population.laymen": 0}))

    def functions(self) -> Iterator[Callable[..., Any]]:
        """Those that are compiled."""
        for part in (self, self.concept_model, self.rule) if self.rule else (self, self.concept_model):
            for field in fields(part):  # type: ignore[arg-type]
                if field.name not in ON_THE_HOST and callable(function := getattr(part, field.name)):
                    yield function
        yield from filter(callable, self.measures)


NO_MAP = {"kind": "som", "rows": 1, "cols": 1, "steps": 0, "training": "online", "start": "random", "torus": False}
ON_THE_HOST = ("step", "totals", "check", "resolve", "minds", "reads", "picture")
