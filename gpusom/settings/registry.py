"""The names of what comes with gpusom, and where each is defined. It is imported only when it is used."""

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
