"""What happens between games at set times: newcomers arrive, generations change, and measures are taken."""

from gpusom.runtime.batch import Games
from gpusom.simulation.generations import replace_generation
from gpusom.simulation.history import History


def next_pause(games: Games, history: History, end: int) -> int:
    """How many games will have been played at the next event, or at the end if that comes first."""
    point = games.runs.points[0]
    pauses = [end]
    if point.population.generations > 1:
        pauses.append(point.first_game_of(point.generation_at(games.played) + 1))
    if every := point.population.turnover:
        pauses.append((games.played // every + 1) * every)
    if history.needs_pauses:
        pauses += history.times[history.times > games.played][:1].tolist()
    return min(pauses)


def newcomers_are_due(games: Games) -> bool:
    """They arrive just before a game, so that a measure at the same time is still of those who leave."""
    point = games.runs.points[0]
    if games.played == 0:
        return False
    if every := point.population.turnover:
        return games.played % every == 0
    return point.generation_at(games.played) > point.generation_at(games.played - 1)


def admit_newcomers(games: Games) -> None:
    """Under turnover, one in each run takes the place of the oldest agent. In a chain, all agents are replaced."""
    point = games.runs.points[0]
    if point.population.turnover:
        _replace_oldest(games, games.played // point.population.turnover - 1)
    else:
        replace_generation(games, point.generation_at(games.played))


def _replace_oldest(games: Games, newcomer: int) -> None:
    games.concepts.replace_agent(newcomer)
    games.start_agents(newcomer % games.runs.each(lambda point: point.population.free))
