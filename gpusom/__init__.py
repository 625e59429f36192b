"""Words emerging among agents whose concepts are self-organizing maps."""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from gpusom.errors import GpusomError as GpusomError
from gpusom.settings import Experiment as Experiment

if TYPE_CHECKING:
    from gpusom.agents.lexicon.spelling import spell as spell
    from gpusom.api.fitting.fit import fit as fit
    from gpusom.api.fitting.fitter import Fit as Fit
    from gpusom.api.fitting.trials import Trial as Trial
    from gpusom.api.functions import list_games as list_games
    from gpusom.api.functions import load as load
    from gpusom.api.functions import run as run
    from gpusom.api.functions import sweep as sweep
    from gpusom.maps.comparison import Comparison as Comparison
    from gpusom.maps.comparison import compare_maps as compare_maps
    from gpusom.maps.gtm import GTM as GTM
    from gpusom.maps.minds.minds import Minds as Minds
    from gpusom.maps.minds.minds import overlap as overlap
    from gpusom.maps.search import bmu as bmu
    from gpusom.maps.som import SOM as SOM
    from gpusom.measures.catalogue import add_measure as add_measure
    from gpusom.simulation.conformance import check_rule as check_rule
    from gpusom.simulation.simulation import Simulation as Simulation
    from gpusom.stimuli.wcs.archive import read_wcs as read_wcs
    from gpusom.stimuli.wcs.yardstick import Yardstick as Yardstick
    from gpusom.sweeps.result import Result as Result

__version__ = "0.2.0"

# These are imported on first use, so that `gpusom --help` does not wait for torch.
_HOMES = {
    "Fit": "api.fitting.fitter",
    "Trial": "api.fitting.trials",
    "fit": "api.fitting.fit",
    "Comparison": "maps.comparison",
    "compare_maps": "maps.comparison",
    "GTM": "maps.gtm",
    "SOM": "maps.som",
    "Minds": "maps.minds.minds",
    "overlap": "maps.minds.minds",
    "Result": "sweeps.result",
    "Simulation": "simulation.simulation",
    "bmu": "maps.search",
    "add_measure": "measures.catalogue",
    "check_rule": "simulation.conformance",
    "list_games": "api.functions",
    "load": "api.functions",
    "read_wcs": "stimuli.wcs.archive",
    "Yardstick": "stimuli.wcs.yardstick",
    "run": "api.functions",
    "spell": "agents.lexicon.spelling",
    "sweep": "api.functions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpusom' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"gpusom.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})


def _use_one_thread() -> None:
    """A forked process lacks the threads of torch's OpenMP pool, and would wait for them for ever."""
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_use_one_thread)
