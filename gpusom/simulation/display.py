"""A simulation as a reader sees it: in a line, in a notebook, and one agent's words as a table."""

from functools import cache
from typing import TYPE_CHECKING

import pandas as pd

from gpusom.agents.population.start import speller
from gpusom.settings.display import card, settings_html, table_html
from gpusom.settings.fields import Spec

if TYPE_CHECKING:
    from gpusom.simulation.simulation import Simulation

MOST_TIMES = 8


def headline(simulation: "Simulation") -> str:
    """Reads no file and compiles nothing."""
    runs = len(simulation.runs)
    settings = simulation.runs.points[0]
    size = f"{runs:,} run{'s' * (runs != 1)} of {settings.population.size:,} agents"
    cs = f", CS {float(simulation.cs.nanmean()):.3f}" if simulation.played else ""
    where = f"{simulation.engine.name} on {simulation.engine.device}"
    return f"Simulation: {size}, {simulation.played:,} of {settings.games:,} games played{cs} ({where})"


def simulation_html(simulation: "Simulation") -> str:
    """The headline, the runs' mean curves at a few times, and the settings."""
    times = simulation.times.tolist()
    shown = range(len(times) - 1, -1, -max(1, -(-len(times) // MOST_TIMES)))[::-1]
    rows = [["games", *(f"{times[k]:,}" for k in shown)]]
    for name, curve in simulation.curves.items():
        rows.append([f"mean {name}", *(f"{float(curve[:, k].nanmean()):,.3f}" for k in shown)])
    return card(headline(simulation), table_html(rows) if times else "", settings_html(simulation.runs.points[0], {}))


def lexicon_table(simulation: "Simulation", agent: int, run: int) -> pd.DataFrame:
    """By node, and within a node by falling count."""
    lexicon = simulation.lexicon
    run = Spec(int, 0, "", -lexicon.runs, lexicon.runs - 1).check("run", run) % lexicon.runs
    agent = Spec(int, 0, "", -lexicon.agents, lexicon.agents - 1).check("agent", agent) % lexicon.agents
    number = run * lexicon.agents + agent
    row, word, count = (column.cpu().numpy() for column in lexicon.by_row(range(number, number + 1)))
    spell = cache(speller(simulation.runs.settings_of(run)))
    table = pd.DataFrame({"node": row % lexicon.nodes, "word": list(map(spell, word.tolist())), "count": count})
    table["share"] = table["count"] / table.groupby("node")["count"].transform("sum")
    return table.sort_values(["node", "count"], ascending=[True, False], kind="stable", ignore_index=True)
