"""Two speakers name the points of [0, 1] with the same three words and different boundaries. A third listens."""

import numpy as np
import torch

from gpusom.games.tasks import task
from gpusom.kernels.engine import Engine
from gpusom.kernels.streams import Purpose, uniform
from gpusom.maps.minds.minds import Minds
from gpusom.settings.runs import Runs

BOUNDARIES = np.array([[1 / 3, 2 / 3], [0.5, 0.85]])
PROBES = 1000


def interval(runs: Runs, engine: Engine) -> dict[str, torch.Tensor]:
    """The listener hears `map.steps` examples, once each, and is then tested on an even grid."""
    minds = Minds.for_runs(1, runs, engine)
    examples = max(1, runs.points[0].map.steps)
    minds.words.add([0, 1, 2])
    minds.agents.add([0, 1])
    x, draws = (uniform(runs.keys(purpose), examples).numpy() for purpose in (Purpose.TRAINING, Purpose.GAMES))
    speaker = (draws < 0.5).astype(int)
    minds.learn(x[..., None], _word(x, speaker), speaker)
    probe = np.tile((np.arange(PROBES) + 0.5) / PROBES, 2)
    who = np.arange(2).repeat(PROBES)
    return {
        "naming_accuracy": torch.from_numpy((minds.name_for(probe, who) == _word(probe, who)).mean(1)),
        "speaker_accuracy": torch.from_numpy((minds.who_said(_word(probe, who), probe) == who).mean(1)),
    }


def _word(x: np.ndarray, speaker: np.ndarray) -> np.ndarray:
    return (x[..., None] > BOUNDARIES[speaker]).sum(-1)


game = task(interval, "naming_accuracy", "speaker_accuracy")
