"""Follow one run, and draw it."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from gpusom.maps.training import lattice_of
from gpusom.reports.run_plots import animation, network_figure, shares_figure
from gpusom.settings import Experiment
from gpusom.simulation.simulation import Simulation
from gpusom.sweeps.traces import frames_of, network_of, shares_of


def word_shares(experiment: Experiment) -> Figure:
    """Each word's share of all that the agents would say, over the experiment's first run."""
    return shares_figure(shares_of(experiment), experiment.measures.spacing)


def who_says_what(simulation: Simulation, run: int = 0, topics: Sequence[int] | None = None) -> Figure:
    """The network, with each agent coloured by its word for a topic; by default, for three categories."""
    return network_figure(network_of(simulation, run, topics))


def maps_animation(experiment: Experiment) -> bytes:
    """A GIF of two agents' maps in the experiment's first run, at logarithmic times."""
    return animation(frames_of(experiment), lattice_of(experiment.map))
