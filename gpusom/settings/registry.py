"""What comes with gpusom: the name of each part, its properties, and where it is defined.

Other code asks a part's record for a property, and never for its name. A definition is imported only when it is used.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """A source of stimuli."""

    make: str  # a function from the `stimuli` settings to a `StimulusSet`
    features: int | None = 3  # None for a table of the user's, where only the file tells
    space: str | None = "rgb"  # what stimuli.space=auto stands for; None if it never gives colours
    is_generated: bool = False  # or else it is read from `stimuli.path`
    is_tabular: bool = False  # whether that holds rows and columns
    is_survey: bool = False  # whether the World Color Survey's answers lie there too
    holds_out: bool = True  # whether topics are kept from training, if it has a limited number of stimuli
    can_split: bool = False  # whether agents or communities can each have a part of it


SOURCES = {
    "corners": Source("gpusom.stimuli.cube:corners", is_generated=True),
    "uniform": Source("gpusom.stimuli.cube:uniform", is_generated=True),
    "size": Source("gpusom.stimuli.cube:size", features=1, space=None, is_generated=True),
    "image": Source("gpusom.stimuli.pictures:image", can_split=True),
    "table": Source("gpusom.stimuli.tables:table", features=None, is_tabular=True),
    "wcs": Source("gpusom.stimuli.chips:wcs", space="lab", is_tabular=True, is_survey=True, holds_out=False),
}


@dataclass(frozen=True)
class Network:
    """A way to decide who talks to whom."""

    build: str | None = None  # a function from the `population` settings and a seed to an `Adjacency`, if it needs one
    count: str | None = None  # from the settings to its number of directed edges; or else it is built to count them
    degree: int | None = None  # the default of `population.degree`, if it reads that
    # Of all agents together. Random networks are drawn an edge at a time, which takes a minute or so at this limit.
    most_neighbours: int = 100_000_000
    is_random: bool = False  # whether each repetition draws its own
    is_square: bool = False  # whether the agents stand on a square grid
    has_hubs: bool = False  # whether a few agents may be in many of the games
    has_communities: bool = False
    reads_edges: bool = False  # `population.edges`
    reads_file: bool = False  # whether that is a path

    @property
    def has_lists(self) -> bool:
        """Of each agent's neighbours. Without them, anybody can talk to anybody."""
        return self.build is not None


_REGULAR = "gpusom.agents.population.regular_networks:"
_RANDOM = "gpusom.agents.population.random_networks:"
_OWN = "gpusom.agents.population.own_networks:"
NETWORKS = {
    "complete": Network(),
    "ring": Network(_REGULAR + "ring", _REGULAR + "ring_edges", degree=2, most_neighbours=2_000_000_000),
    "lattice": Network(_REGULAR + "lattice", _REGULAR + "lattice_edges", is_square=True),
    "small_world": Network(_RANDOM + "small_world", _REGULAR + "ring_edges", degree=4, is_random=True),
    "scale_free": Network(
        _RANDOM + "scale_free", _RANDOM + "scale_free_edges", degree=4, is_random=True, has_hubs=True
    ),
    "communities": Network(has_communities=True),
    "file": Network(_OWN + "file", has_hubs=True, reads_edges=True, reads_file=True),
    "given": Network(_OWN + "given", has_hubs=True, reads_edges=True),
}


@dataclass(frozen=True)
class MapKind:
    """A kind of map that agents can have."""

    fit: str  # a function that does, in place, those steps of training that need all of a map's samples at once
    fitting_bytes: str  # from the `map` settings and the samples' bytes to the peak of that; 0 if there is no such step
    can_train_online: bool = False
    can_be_torus: bool = False


MAP_KINDS = {
    "som": MapKind(
        "gpusom.maps.fitting:som_from_samples",
        "gpusom.maps.fitting:som_bytes",
        can_train_online=True,
        can_be_torus=True,
    ),
    "gtm": MapKind("gpusom.maps.fitting:gtm_from_samples", "gpusom.maps.fitting:gtm_bytes"),
}

# Each is a `Game`, or a function from the settings to one. A `Game` and a `Rule` carry their own properties.
GAMES = {
    "naming": "gpusom.games.catalogue:by_its_rule",
    "category": "gpusom.games.category:game",
    "adaptive": "gpusom.games.adaptive:game",
    "objects": "gpusom.games.objects:game",
}
RULES = {
    "likelihood": "gpusom.games.rules.likelihood:rule",
    "posterior": "gpusom.games.rules.posterior:rule",
    "association": "gpusom.games.rules.inhibition:association",
    "inhibition": "gpusom.games.rules.inhibition:rule",
    "minimal": "gpusom.games.rules.minimal:rule",
    "memory": "gpusom.games.rules.memory:rule",
    "learning": "gpusom.games.rules.learning:rule",
}
# Procedures in which no game is played.
TASKS = {"interval": "gpusom.games.interval:game", "learners": "gpusom.games.learners:game"}
