"""The names of what comes with gpusom, and where each is defined. It is imported only when it is used."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """A source of stimuli."""

    make: str  # a function from the `stimuli` settings to a `StimulusSet`
    features: int | None = 3  # None if only its file tells
    is_generated: bool = False  # or else it is read from `stimuli.path`
    is_tabular: bool = False


SOURCES = {
    "corners": Source("gpusom.stimuli.cube:corners", is_generated=True),
    "uniform": Source("gpusom.stimuli.cube:uniform", is_generated=True),
    "size": Source("gpusom.stimuli.cube:size", features=1, is_generated=True),
    "image": Source("gpusom.stimuli.pictures:image"),
    "table": Source("gpusom.stimuli.tables:table", features=None, is_tabular=True),
    "wcs": Source("gpusom.stimuli.chips:wcs", is_tabular=True),
}

# Each is a `Game`, or a function from the settings to one.
GAMES = {"naming": "gpusom.games.catalogue:by_its_rule"}
RULES = {
    "likelihood": "gpusom.games.rules.likelihood:rule",
    "posterior": "gpusom.games.rules.posterior:rule",
    "association": "gpusom.games.rules.inhibition:association",
    "inhibition": "gpusom.games.rules.inhibition:rule",
    "minimal": "gpusom.games.rules.minimal:rule",
    "learning": "gpusom.games.rules.learning:rule",
}
# Procedures in which no game is played.
TASKS = {"interval": "gpusom.games.interval:game", "learners": "gpusom.games.learners:game"}
