"""What happens between games at set times: newcomers arrive, and measures are taken."""

from gpusom.runtime.batch import Games
from gpusom.simulation.history import History


def next_pause(games: Games, history: History, end: int) -> int:
    """How many games will have been played at the next event, or at the end if that comes first."""
    pauses = [end]
    if every := games.runs.points[0].population.turnover:
        pauses.append((games.played // every + 1) * every)
    if history.needs_pauses:
        pauses += history.times[history.times > games.played][:1].tolist()
    return min(pauses)


def newcomers_are_due(games: Games) -> bool:
    """They arrive just before a game, so that a measure at the same time is still of those who leave."""
    every = games.runs.points[0].population.turnover
    return bool(every and games.played and games.played % every == 0)


def admit_newcomers(games: Games) -> None:
    """In each run, one takes the place of the oldest agent."""
    newcomer = games.played // games.runs.points[0].population.turnover - 1
    games.concepts.replace_agent(newcomer)
    games.start_agents(newcomer % games.runs.each(lambda point: point.population.free))
